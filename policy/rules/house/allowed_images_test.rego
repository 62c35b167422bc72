package damper.allowed_images_test

import data.damper.allowed_images
import data.given

test_finding if {
	given.messages(allowed_images.deny) == {"image ubuntu is not among the allowed: debian-*"} with input as given.use({"images": ["debian-*"]}, "image", "ubuntu")
}

test_listed_names_pass if {
	count(allowed_images.deny) == 0 with input as given.use({"images": ["debian-*"]}, "image", "debian-12")
}

test_off_without_a_list if {
	count(allowed_images.deny) == 0 with input as given.use({}, "image", "ubuntu")
}

test_unknown_names_defer if {
	count(allowed_images.deny) == 0 with input as object.union(given.use({"images": ["debian-*"]}, "", ""), {"uses": [given.item({"kind": "image", "unknown": true})]})
	count(allowed_images.deferred) == 1 with input as object.union(given.use({"images": ["debian-*"]}, "", ""), {"uses": [given.item({"kind": "image", "unknown": true})]})
}
