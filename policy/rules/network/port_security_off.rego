# METADATA
# title: Port security is off
# description: >-
#   No security group applies to such a port, and it may send from any address. On a network, it is the default of
#   every port.
# custom:
#   severity: warn
#   fix: >-
#     Leave `port_security_enabled` on. For a virtual address or a router, name what it sends from in
#     `allowed_address_pairs`.
package damper.port_security_off

import data.network

warn contains network.at(interface, path, "port security is off, so no security group applies") if {
	some interface in network.interfaces
	is_object(interface.settings)
	some path in [["port_security_enabled"], ["value_specs", "port_security_enabled"]]
	object.get(interface.settings, path, true) in {false, "false", "False"}
}
