# METADATA
# title: Every port is open to the whole internet
# description: A security group that lets anyone reach any port protects nothing.
# custom:
#   severity: deny
#   fix: List the ports that are served, or limit the rule with remote_ip_prefix or a remote group.
package damper.open_all_ports

protocols := {"tcp", "udp", "sctp", "dccp", "udplite"}

# Nobody on the internet has these addresses, so leaving them out of a rule keeps nobody out.
not_public := {
	"IPv4": {
		"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16",
		"172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24", "192.168.0.0/16", "198.18.0.0/15",
		"198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",
	},
	"IPv6": {"::/3", "2001:db8::/32", "4000::/2", "8000::/1"},
}

advice := "name the ports, or set remote_ip_prefix"

deny contains finding(rule, msg) if {
	some rule in ingress
	rule.unknown == []
	is_open(rule)
	msg := sprintf("%s open to the whole internet over %s; %s", [all_ports({rule.protocol}), rule.ethertype, advice])
}

deny contains finding(widest(rules, opened), msg) if {
	some by_ethertype in certain_parts
	some ethertype, rules in by_ethertype
	opened := opened_by(rules, ethertype)
	count(opened) > 0
	msg := sprintf(
		"with the other rules of its group, %s open to the whole internet over %s; %s",
		[all_ports(opened), ethertype, advice],
	)
}

deferred contains finding(rule, msg) if {
	some rule in ingress
	rule.unknown != []
	may_be_open(rule)
	msg := sprintf("may open every port to the whole internet; judged once these are known: %s", [concat(", ", rule.unknown)])
}

ingress contains rule if {
	some rule in input.firewall_rules
	rule.direction == "ingress"
	rule.cidr != ""
	rule.port_max > 0
}

# A rule that is open by itself has its own finding. These can be so only together.
parts[rule.group][rule.ethertype] contains rule if {
	some rule in ingress
	not is_open(rule)
}

certain_parts[rule.group][rule.ethertype] contains rule if {
	some rule in ingress
	rule.unknown == []
	not is_open(rule)
}

is_open(rule) if {
	rule.port_min == 1
	rule.port_max == 65535
	is_internet({rule.cidr}, rule.ethertype)
}

may_be_open(rule) if is_open(rule)

may_be_open(rule) if [rule.group, rule.ethertype] in may_add_up

may_add_up contains [group, ethertype] if {
	some group, by_ethertype in parts
	some ethertype, rules in by_ethertype
	count(opened_by(rules, ethertype)) > 0
}

opened_by(rules, ethertype) := {protocol |
	some protocol in protocols
	leave_no_gap({rule | some rule in rules; rule.protocol in {protocol, "any"}}, ethertype)
}

# A gap can begin only at the first port, or after a range that no other one carries on for the same peers.
leave_no_gap(rules, ethertype) if {
	starts := {[rule.port_min, rule.cidr] | some rule in rules}
	ends := {[rule.port_max + 1, rule.cidr] | some rule in rules; rule.port_max < 65535}
	every port in {1} | {end[0] | some end in ends - starts} {
		is_internet({rule.cidr | some rule in rules; rule.port_min <= port; port <= rule.port_max}, ethertype)
	}
}

is_internet(cidrs, ethertype) if {
	some merged in net.cidr_merge(cidrs | not_public[ethertype])
	endswith(merged, "/0")
}

# The rule that opens the most is the one to change.
widest(rules, opened) := max({[reach(rule), rule] |
	some rule in rules
	rule.protocol in (opened | {"any"})
})[1]

reach(rule) := ((rule.port_max - rule.port_min) + 1) / bits.lsh(1, min({32, to_number(split(rule.cidr, "/")[1])}))

all_ports(opened) := "every port of every protocol is" if opened in {{"any"}, protocols}

else := sprintf("every %s port is", [upper(concat(", ", sort(opened)))])

finding(rule, msg) := {"msg": msg, "resource": rule.resource, "file": rule.file, "line": rule.line}
