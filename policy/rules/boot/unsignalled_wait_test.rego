package damper.unsignalled_wait_test

import data.damper.unsignalled_wait
import data.given

wait(changes) := {"waits": [given.item(object.union({"handle": "h", "signallers": ["vm"], "blocked": false, "exported": false}, changes))]}

test_no_way_to_signal_warns if {
	count(unsignalled_wait.warn) == 1 with input as wait({"signallers": []})
	count(unsignalled_wait.warn) == 1 with input as wait({"blocked": true})
}

test_a_server_or_an_output_is_enough if {
	count(unsignalled_wait.warn) == 0 with input as wait({})
	count(unsignalled_wait.warn) == 0 with input as wait({"signallers": [], "exported": true})
}
