package damper.private_key_test

import data.damper.private_key
import data.given

test_finding if {
	given.messages(private_key.deny) == {"a private key is written here; replace it, and keep the new one out of the repository"} with input as given.secret("private_key")
}

test_other_kinds_pass if {
	count(private_key.deny) == 0 with input as given.secret("output")
}
