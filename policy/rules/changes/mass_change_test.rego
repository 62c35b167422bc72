package damper.mass_change_test

import data.damper.mass_change
import data.given

losing(lost, recorded, house, changes) := {"recorded": recorded, "house": house, "changes": [given.change(object.union({"address": sprintf("n[%d]", [i])}, changes)) |
	some i in numbers.range(1, lost)
]}

test_more_than_half_warns if {
	count(mass_change.warn) == 1 with input as losing(6, 10, {}, {})
	count(mass_change.warn) == 0 with input as losing(5, 10, {}, {})
}

test_small_stacks_and_repairs_pass if {
	count(mass_change.warn) == 0 with input as losing(4, 4, {}, {})
	count(mass_change.warn) == 0 with input as losing(9, 10, {}, {"drift": true})
}

test_the_share_can_be_set if {
	count(mass_change.warn) == 1 with input as losing(5, 20, {"max_change_percent": 20}, {})
}
