# METADATA
# title: A security group has the same rule twice
# description: Neutron refuses the second. Removing one of the two then seems to close a port, and closes nothing.
# custom:
#   severity: warn
#   fix: Remove the later one.
package damper.duplicate_rule

import data.lib

meaning := {"group", "direction", "ethertype", "protocol", "port_min", "port_max", "icmp", "cidr", "remote_group"}

# Sorted by meaning, a rule that repeats another comes right after it.
sorted := sort([[json.marshal(object.filter(rule, meaning)), i] |
	not input.live
	some i, rule in input.firewall_rules
	rule.unknown == []
])

warn contains lib.finding(input.firewall_rules[later[1]], msg) if {
	some i, earlier in sorted
	later := sorted[i + 1]
	later[0] == earlier[0]
	first := input.firewall_rules[earlier[1]]
	msg := sprintf("this rule repeats the one at %s:%d", [first.file, first.line])
}
