package damper.secret_in_output_test

import data.damper.secret_in_output
import data.given

test_finding if {
	given.messages(secret_in_output.warn) == {"output db_password holds a secret"} with input as given.secret("output")
}

test_other_kinds_pass if {
	count(secret_in_output.warn) == 0 with input as given.secret("default")
}
