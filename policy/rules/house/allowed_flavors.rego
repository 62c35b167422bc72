# METADATA
# title: A flavor is not on the list
# description: >-
#   Large and special flavors cost money, or are kept for certain teams. Off until `house.yaml` has `flavors`.
# custom:
#   severity: deny
#   fix: Use one from the list, spelt as it is there, or add this one to `flavors`.
package damper.allowed_flavors

import data.house

deny contains finding if some finding in house.not_allowed("flavor", input.house.flavors)

deferred contains finding if {
	input.house.flavors
	some finding in house.not_known("flavor")
}
