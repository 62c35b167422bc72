# METADATA
# title: Every port is open to the whole internet
# description: >-
#   A security group that lets anyone reach any port protects nothing. Ranges of ports and of addresses add up,
#   within a group and across the groups of one port.
# custom:
#   severity: deny
#   fix: List the ports that are served, or limit the rule with `remote_ip_prefix` or a remote group.
package damper.open_all_ports

import data.lib
import data.network

deny contains network.advice(exposure, what, "name the ports, or set remote_ip_prefix") if {
	some exposure in input.exposures
	network.every_port(exposure)
	exposure.unknown == []
	what := sprintf("%s open to the whole internet", [all_ports(exposure.protocols)])
}

deferred contains lib.finding(exposure, msg) if {
	some exposure in input.exposures
	network.every_port(exposure)
	exposure.unknown != []
	msg := sprintf("may open every port to the whole internet; judged once these are known: %s", [concat(", ", exposure.unknown)])
}

all_ports(protocols) := "every port of every protocol is" if count(protocols) == 5

else := sprintf("every %s port is", [upper(concat(", ", sort(protocols)))])
