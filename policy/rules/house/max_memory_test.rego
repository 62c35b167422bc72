package damper.max_memory_test

import data.damper.max_memory
import data.given

test_servers_add_up if {
	given.messages(max_memory.deny) == {"the stack's servers have 12288 MiB of memory, and the cap is 8192"} with input as given.servers({"max_memory": 8192}, [{}, {}, {}])
}

test_at_the_cap_or_off_passes if {
	count(max_memory.deny) == 0 with input as given.servers({"max_memory": 8192}, [{}, {}])
	count(max_memory.deny) == 0 with input as given.servers({}, [{}, {}, {}])
}

test_unknown_sizes_defer_once if {
	count(max_memory.deferred) == 1 with input as given.servers({"max_memory": 8192}, [{"unknown": ["size"]}, {"unknown": ["size"]}])
	count(max_memory.deferred) == 0 with input as given.servers({"max_memory": 8192}, [{}])
}
