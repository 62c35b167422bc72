package damper.plaintext_secret_test

import data.damper.plaintext_secret
import data.given

test_finding if {
	given.messages(plaintext_secret.warn) == {"db_password is a secret, and is written here as plain text"} with input as given.secret("plain_text")
}

test_other_kinds_pass if {
	count(plaintext_secret.warn) == 0 with input as given.secret("output")
}
