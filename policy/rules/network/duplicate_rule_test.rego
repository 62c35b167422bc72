package damper.duplicate_rule_test

import data.damper.duplicate_rule
import data.given

rules(changes) := {"live": false, "firewall_rules": [given.item(object.union({"group": "web", "cidr": "10.0.0.0/8", "unknown": [], "line": i + 1}, change)) |
	some i, change in changes
]}

test_the_later_rule_is_named if {
	duplicate_rule.warn == {given.item({"line": 3, "msg": "this rule repeats the one at web.yaml:1"})} with input as rules([{}, {"cidr": "::/0"}, {}])
}

test_rules_that_differ_or_may_pass if {
	count(duplicate_rule.warn) == 0 with input as rules([{}, {"group": "db"}])
	count(duplicate_rule.warn) == 0 with input as rules([{"icmp": "8"}, {"icmp": "0"}])
	count(duplicate_rule.warn) == 0 with input as rules([{"unknown": ["cidr"]}, {"unknown": ["cidr"]}])
}
