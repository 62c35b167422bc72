package damper.host_key_checks_off_test

import data.damper.host_key_checks_off
import data.given

test_only_unverified_connections_warn if {
	count(host_key_checks_off.warn) == 1 with input as given.connection({"verified": false})
	count(host_key_checks_off.warn) == 0 with input as given.connection({})
}
