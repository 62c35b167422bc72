package damper.unhidden_secret_test

import data.damper.unhidden_secret
import data.given

test_finding if {
	given.messages(unhidden_secret.warn) == {"parameter db_password holds a secret, and is not hidden; add hidden: true"} with input as given.secret("unhidden")
}

test_other_kinds_pass if {
	count(unhidden_secret.warn) == 0 with input as given.secret("output")
}
