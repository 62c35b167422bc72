package damper.wide_address_pair_test

import data.damper.wide_address_pair
import data.given

test_vast_ranges_warn if {
	count(wide_address_pair.warn) == 1 with input as given.resource("OS::Neutron::Port", {"allowed_address_pairs": [{"ip_address": "0.0.0.0/0"}]})
	count(wide_address_pair.warn) == 1 with input as given.resource("OS::Neutron::Port", {"allowed_address_pairs": [{"ip_address": "128.0.0.0/1"}]})
	count(wide_address_pair.warn) == 1 with input as given.resource("OS::Neutron::Port", {"allowed_address_pairs": [{"ip_address": "::/0"}]})
}

test_subnets_addresses_and_unknowns_pass if {
	count(wide_address_pair.warn) == 0 with input as given.resource("OS::Neutron::Port", {"allowed_address_pairs": [{"ip_address": "10.0.0.0/8"}]})
	count(wide_address_pair.warn) == 0 with input as given.resource("OS::Neutron::Port", {"allowed_address_pairs": [{"ip_address": "10.0.0.5"}]})
	count(wide_address_pair.warn) == 0 with input as given.resource("OS::Neutron::Port", {"allowed_address_pairs": [{"ip_address": "fd00::/64"}]})
	count(wide_address_pair.warn) == 0 with input as given.resource("OS::Neutron::Port", {"allowed_address_pairs": [{"ip_address": "(known after apply)"}]})
}
