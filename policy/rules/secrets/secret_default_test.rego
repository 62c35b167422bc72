package damper.secret_default_test

import data.damper.secret_default
import data.given

test_finding if {
	given.messages(secret_default.warn) == {"parameter db_password holds a secret, and has a default; remove it"} with input as given.secret("default")
}

test_other_kinds_pass if {
	count(secret_default.warn) == 0 with input as given.secret("output")
}
