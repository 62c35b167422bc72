# METADATA
# title: A network is not on the list
# description: >-
#   The network decides who can reach a server. The stack's own networks are always allowed, and where only a subnet
#   is named, the list must have that. Off until `house.yaml` has `networks`.
# custom:
#   severity: deny
#   fix: Use one from the list, spelt as it is there, or add this one to `networks`.
package damper.allowed_networks

import data.house

deny contains finding if some finding in house.not_allowed("network", input.house.networks)

deferred contains finding if {
	input.house.networks
	some finding in house.not_known("network")
}
