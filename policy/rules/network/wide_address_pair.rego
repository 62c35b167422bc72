# METADATA
# title: A port may send from a vast range of addresses
# description: >-
#   The port can pose as any address in the range. The range also counts as a member of the port's groups, so it
#   passes every rule that names one as its remote group. Wide means shorter than /8, or than /32 for IPv6.
# custom:
#   severity: warn
#   fix: Name the addresses, or the subnet, that the port really sends from.
package damper.wide_address_pair

import data.network

warn contains network.at(interface, ["allowed_address_pairs", i, "ip_address"], msg) if {
	some interface in network.interfaces
	some i, pair in interface.settings.allowed_address_pairs
	is_string(pair.ip_address)
	net.cidr_is_valid(pair.ip_address)
	to_number(split(pair.ip_address, "/")[1]) < shortest(pair.ip_address)
	msg := sprintf("the port may send from any address in %s", [pair.ip_address])
}

shortest(cidr) := 32 if contains(cidr, ":")

else := 8
