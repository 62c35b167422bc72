package damper.open_all_ports_test

import data.damper.open_all_ports

wide_open := {
	"resource": "web", "group": "web", "file": "web.yaml", "line": 1,
	"direction": "ingress", "ethertype": "IPv4", "protocol": "tcp", "port_min": 1, "port_max": 65535,
	"cidr": "0.0.0.0/0", "remote_group": "", "unknown": [],
}

# Each rule is wide open but for its changes, and stands on the line of its place in the list.
stack(changes) := {"firewall_rules": [object.union_n([wide_open, {"line": i + 1}, change]) | some i, change in changes]}

denied(changes) := lines if {
	given := stack(changes)
	findings := open_all_ports.deny with input as given
	lines := {finding.line | some finding in findings}
}

undecided(changes) := lines if {
	given := stack(changes)
	findings := open_all_ports.deferred with input as given
	lines := {finding.line | some finding in findings}
}

test_finding_says_what_and_where if {
	given := stack([{}])
	open_all_ports.deny == {{
		"msg": "every TCP port is open to the whole internet over IPv4; name the ports, or set remote_ip_prefix",
		"resource": "web", "file": "web.yaml", "line": 1,
	}} with input as given
}

test_each_open_rule_is_denied if {
	denied([{}, {"port_min": 22, "port_max": 22}, {"protocol": "any"}, {"ethertype": "IPv6", "cidr": "::/0"}]) == {1, 3, 4}
}

test_narrow_rules_pass if {
	every change in [
		{"direction": "egress"},
		{"protocol": "icmp", "port_min": 0, "port_max": 0},
		{"cidr": "", "remote_group": "web"},
		{"cidr": "10.0.0.0/8"},
		{"cidr": "0.0.0.0/1"},
		{"cidr": "0.0.0.0/32"},
		{"ethertype": "IPv6", "cidr": "fd00::/8"},
		{"port_min": 2},
		{"port_max": 65534},
	] {
		denied([change]) == set()
	}
}

test_addresses_that_nobody_has_do_not_count if {
	denied([{"ethertype": "IPv6", "cidr": "2000::/3"}]) == {1}
	denied([{"cidr": "0.0.0.0/1"}, {"cidr": "128.0.0.0/2"}, {"cidr": "192.0.0.0/3"}]) == {1}
}

test_port_ranges_add_up_and_the_widest_is_named if {
	denied([{"port_max": 1023}, {"port_min": 1024}, {"port_min": 22, "port_max": 22}]) == {2}
	denied([{"port_max": 1023, "protocol": "any"}, {"port_min": 1024}]) == {2}
	denied([{"port_max": 1023}, {"port_min": 1025}]) == set()
}

test_address_ranges_add_up if {
	count(denied([{"cidr": "0.0.0.0/1"}, {"cidr": "128.0.0.0/1"}])) == 1
	count(denied([{"ethertype": "IPv6", "cidr": "2000::/4"}, {"ethertype": "IPv6", "cidr": "3000::/4"}])) == 1
	denied([{"cidr": "0.0.0.0/1", "port_max": 1023}, {"cidr": "128.0.0.0/1", "port_min": 1024}]) == set()
}

test_halves_add_up_only_within_a_group_protocol_and_ip_version if {
	every change in [{"group": "db"}, {"protocol": "udp"}, {"ethertype": "IPv6", "cidr": "::/0"}] {
		denied([{"port_max": 1023}, object.union({"port_min": 1024}, change)]) == set()
	}
}

test_unknown_values_defer if {
	denied([{"unknown": ["cidr"]}]) == set()
	undecided([{"unknown": ["cidr"]}]) == {1}
	undecided([{"port_max": 1023}, {"port_min": 1024, "unknown": ["port_max"]}]) == {2}
}

test_unknown_values_that_cannot_matter_do_not_defer if {
	undecided([{"port_min": 22, "port_max": 22, "unknown": ["cidr"]}]) == set()
	undecided([{"cidr": "10.0.0.0/8", "unknown": ["port_max", "port_min"]}]) == set()
}
