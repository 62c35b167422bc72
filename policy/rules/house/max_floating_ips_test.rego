package damper.max_floating_ips_test

import data.damper.max_floating_ips
import data.given

two(house) := {"house": house, "resources": [given.item({"type": type, "external": false}) |
	some type in ["OS::Neutron::FloatingIP", "OS::Nova::FloatingIP", "OS::Neutron::Port"]
]}

test_only_what_is_over_the_cap_is_denied if {
	count(max_floating_ips.deny) == 1 with input as two({"max_floating_ips": 0})
	count(max_floating_ips.deny) == 1 with input as two({"max_floating_ips": 1})
	count(max_floating_ips.deny) == 0 with input as two({"max_floating_ips": 2})
	count(max_floating_ips.deny) == 0 with input as two({})
}
