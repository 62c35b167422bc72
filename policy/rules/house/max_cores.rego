# METADATA
# title: A stack has too many cores
# description: >-
#   A wrong count or flavor can use up a project's quota. Servers and libvirt domains count. Off until `house.yaml`
#   has `max_cores`.
# custom:
#   severity: deny
#   fix: Use fewer or smaller servers, or raise `max_cores`.
package damper.max_cores

import data.house

deny contains finding if some finding in house.over_cap("cores", "cores", input.house.max_cores)

deferred contains finding if {
	input.house.max_cores
	some finding in house.unsized
}
