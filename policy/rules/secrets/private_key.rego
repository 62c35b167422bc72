# METADATA
# title: A private key is in the repository
# description: >-
#   Whoever has a clone can log in, sign or decrypt with it. A key that has a passphrase in PEM form is not
#   reported.
# custom:
#   severity: deny
#   fix: >-
#     Replace the key, since history keeps the old one. `OS::Nova::KeyPair` with `save_private_key` makes one that git
#     never sees.
package damper.private_key

import data.lib

deny contains lib.finding(secret, msg) if {
	some secret in input.secrets
	secret.kind == "private_key"
	msg := "a private key is written here; replace it, and keep the new one out of the repository"
}
