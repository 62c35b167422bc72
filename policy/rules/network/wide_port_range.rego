# METADATA
# title: More than 1,000 ports are open to the whole internet
# description: Whatever starts to listen in the range later is public at once, and nobody will have decided that.
# custom:
#   severity: warn
#   fix: List the ports that are served, or set `remote_ip_prefix`.
package damper.wide_port_range

import data.network

warn contains network.finding(exposure, what) if {
	some exposure in network.certain
	exposure.port_max - exposure.port_min >= 1000
	what := sprintf("%s ports %s are open to the whole internet", [protocols(exposure), range(exposure)])
}

protocols(exposure) := upper(concat(", ", exposure.protocols))

range(exposure) := "in a hidden range" if exposure.secret

else := sprintf("%d-%d", [exposure.port_min, exposure.port_max])
