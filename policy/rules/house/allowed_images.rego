# METADATA
# title: An image is not on the list
# description: >-
#   Only images that are patched and reviewed should boot. The rule reads servers, their disks and volumes. Off
#   until `house.yaml` has `images`.
# custom:
#   severity: deny
#   fix: Use one from the list, spelt as it is there, or add this one to `images`.
package damper.allowed_images

import data.house

deny contains finding if some finding in house.not_allowed("image", input.house.images)

deferred contains finding if {
	input.house.images
	some finding in house.not_known("image")
}
