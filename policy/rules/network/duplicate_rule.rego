# METADATA
# title: A security group has the same rule twice
# description: Neutron refuses the second. Removing one of the two then seems to close a port, and closes nothing.
# custom:
#   severity: warn
#   fix: Remove the later one.
package damper.duplicate_rule

import data.lib

meaning := {"group", "direction", "ethertype", "protocol", "port_min", "port_max", "icmp", "cidr", "remote_group"}

twins[key] contains i if {
	not input.live
	some i, rule in input.firewall_rules
	rule.unknown == []
	key := object.filter(rule, meaning)
}

warn contains lib.finding(input.firewall_rules[i], sprintf("this rule repeats the one at %s:%d", [first.file, first.line])) if {
	some indexes in twins
	count(indexes) > 1
	earliest := min(indexes)
	first := input.firewall_rules[earliest]
	some i in (indexes - {earliest})
}
