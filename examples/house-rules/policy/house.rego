package house

flavors := {"m1.tiny", "m1.small", "m1.medium"}

servers contains resource if {
	some resource in input.resources
	resource.type == "OS::Nova::Server"
	not resource.external
}

# The suffix names the rule: findings and waivers call this one approved-flavors.
deny_approved_flavors contains {"msg": msg, "resource": server.address, "property": "flavor"} if {
	some server in servers
	not "flavor" in server.unknown
	not server.properties.flavor in flavors
	msg := sprintf("flavor %s is not one of %s", [server.properties.flavor, concat(", ", flavors)])
}

deferred_approved_flavors contains {"msg": "the flavor is not known yet", "resource": server.address} if {
	some server in servers
	"flavor" in server.unknown
}

warn_has_owner contains {"msg": "name the server's owner in its metadata", "resource": server.address} if {
	some server in servers
	not "metadata" in server.unknown
	not server.properties.metadata.owner
}

# Firewall rules have one shape here, however the template spells them.
deny_public_ssh contains {"msg": "SSH is open to everyone", "resource": rule.resource, "file": rule.file, "line": rule.line} if {
	some rule in input.firewall_rules
	rule.unknown == []
	rule.direction == "ingress"
	rule.protocol in {"tcp", "any"}
	rule.port_min <= 22
	rule.port_max >= 22
	rule.cidr in {"0.0.0.0/0", "::/0"}
}
