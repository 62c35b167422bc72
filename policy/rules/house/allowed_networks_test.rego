package damper.allowed_networks_test

import data.damper.allowed_networks
import data.given

test_finding if {
	given.messages(allowed_networks.deny) == {"network private-2 is not among the allowed: private"} with input as given.use({"networks": ["private"]}, "network", "private-2")
}

test_listed_names_pass if {
	count(allowed_networks.deny) == 0 with input as given.use({"networks": ["private"]}, "network", "private")
}

test_off_without_a_list if {
	count(allowed_networks.deny) == 0 with input as given.use({}, "network", "private-2")
}

test_unknown_names_defer if {
	count(allowed_networks.deny) == 0 with input as object.union(given.use({"networks": ["private"]}, "", ""), {"uses": [given.item({"kind": "network", "unknown": true})]})
	count(allowed_networks.deferred) == 1 with input as object.union(given.use({"networks": ["private"]}, "", ""), {"uses": [given.item({"kind": "network", "unknown": true})]})
}
