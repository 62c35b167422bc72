package damper.open_console_test

import data.damper.open_console
import data.given

console(changes) := {"domains": [{"consoles": [given.item(object.union({"loopback": false, "password": false, "unknown": false}, changes))]}]}

test_no_password_is_denied if {
	count(open_console.deny) == 1 with input as console({})
	count(open_console.deny) == 0 with input as console({"loopback": true})
}

test_a_password_warns if {
	count(open_console.deny) == 0 with input as console({"password": true})
	count(open_console.warn) == 1 with input as console({"password": true})
}

test_an_unknown_address_defers if {
	count(open_console.deny) == 0 with input as console({"unknown": true})
	count(open_console.deferred) == 1 with input as console({"unknown": true})
}
