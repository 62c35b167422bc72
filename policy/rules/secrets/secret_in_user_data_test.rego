package damper.secret_in_user_data_test

import data.damper.secret_in_user_data
import data.given

test_finding if {
	given.messages(secret_in_user_data.warn) == {"db_password holds a secret, which any process on the server can read"} with input as given.secret("user_data")
}

test_other_kinds_pass if {
	count(secret_in_user_data.warn) == 0 with input as given.secret("output")
}
