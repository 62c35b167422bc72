package damper.wide_port_range_test

import data.damper.wide_port_range
import data.given

test_wide_ranges_warn if {
	count(wide_port_range.warn) == 1 with input as given.ports(2, 65535)
	count(wide_port_range.warn) == 1 with input as given.ports(1000, 2000)
}

test_narrow_and_whole_ranges_do_not if {
	count(wide_port_range.warn) == 0 with input as given.ports(12000, 12999)
	count(wide_port_range.warn) == 0 with input as given.ports(1, 65535)
}

test_a_hidden_range_is_not_repeated if {
	some finding in wide_port_range.warn with input as given.exposure({"port_min": 4321, "secret": true})
	not contains(finding.msg, "4321")
}
