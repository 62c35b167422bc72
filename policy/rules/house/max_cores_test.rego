package damper.max_cores_test

import data.damper.max_cores
import data.given

test_servers_add_up if {
	given.messages(max_cores.deny) == {"the stack's servers have 6 cores, and the cap is 4"} with input as given.servers({"max_cores": 4}, [{}, {}, {}])
}

test_at_the_cap_or_off_passes if {
	count(max_cores.deny) == 0 with input as given.servers({"max_cores": 4}, [{}, {}])
	count(max_cores.deny) == 0 with input as given.servers({}, [{}, {}, {}])
}

test_unknown_sizes_defer_once if {
	count(max_cores.deferred) == 1 with input as given.servers({"max_cores": 4}, [{"unknown": ["size"]}, {"unknown": ["size"]}])
	count(max_cores.deferred) == 0 with input as given.servers({"max_cores": 4}, [{}])
}
