# METADATA
# title: A stack has too much memory
# description: >-
#   A wrong count or flavor can use up a project's quota. Servers and libvirt domains count. Off until `house.yaml`
#   has `max_memory`.
# custom:
#   severity: deny
#   fix: Use fewer or smaller servers, or raise `max_memory`.
package damper.max_memory

import data.house

deny contains finding if some finding in house.over_cap("memory", "MiB of memory", input.house.max_memory)

deferred contains finding if {
	input.house.max_memory
	some finding in house.unsized
}
