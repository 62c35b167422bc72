package owners

servers contains resource if {
	some resource in input.resources
	resource.type == "OS::Nova::Server"
	not resource.external
}

# METADATA
# title: A server's owner is not a team
# description: Billing and on-call go by the owner. The teams are listed in policy/data.yaml.
# custom:
#   fix: Set the owner to one of the teams, or add the team.
deny_known_owner contains {"msg": msg, "resource": server.address, "property": ["metadata", "owner"]} if {
	some server in servers
	not "metadata" in server.unknown
	not server.properties.metadata.owner in data.teams
	msg := sprintf("%s is not one of %s", [server.properties.metadata.owner, concat(", ", data.teams)])
}

deferred_known_owner contains {"msg": "the owner is not known yet", "resource": server.address} if {
	some server in servers
	"metadata" in server.unknown
}
