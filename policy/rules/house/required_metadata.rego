# METADATA
# title: A server lacks required metadata
# description: >-
#   Billing and on-call tools find the owner of a server by its metadata. An empty value counts as none. Off until
#   `house.yaml` has `metadata`.
# custom:
#   severity: deny
#   fix: Set the keys in the server's `metadata` property.
package damper.required_metadata

import data.house
import data.lib

servers contains server if {
	count(input.house.metadata) > 0
	some server in input.servers
	server.type == "OS::Nova::Server"
}

deny contains {"msg": sprintf("its metadata lacks %s", [concat(", ", missing)]), "resource": server.resource, "property": "metadata"} if {
	some server in servers
	not "metadata" in server.unknown
	missing := [key | some key in input.house.metadata; not key in server.metadata]
	missing != []
}

deferred contains lib.finding(server, "its metadata is judged once it is known") if {
	some server in servers
	"metadata" in server.unknown
}
