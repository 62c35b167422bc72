package damper.allowed_flavors_test

import data.damper.allowed_flavors
import data.given

test_finding if {
	given.messages(allowed_flavors.deny) == {"flavor m1xsmall is not among the allowed: m1.*"} with input as given.use({"flavors": ["m1.*"]}, "flavor", "m1xsmall")
}

test_listed_names_pass if {
	count(allowed_flavors.deny) == 0 with input as given.use({"flavors": ["m1.*"]}, "flavor", "m1.small")
}

test_off_without_a_list if {
	count(allowed_flavors.deny) == 0 with input as given.use({}, "flavor", "m1xsmall")
}

test_unknown_names_defer if {
	count(allowed_flavors.deny) == 0 with input as object.union(given.use({"flavors": ["m1.*"]}, "", ""), {"uses": [given.item({"kind": "flavor", "unknown": true})]})
	count(allowed_flavors.deferred) == 1 with input as object.union(given.use({"flavors": ["m1.*"]}, "", ""), {"uses": [given.item({"kind": "flavor", "unknown": true})]})
}
