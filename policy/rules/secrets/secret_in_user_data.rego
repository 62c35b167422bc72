# METADATA
# title: A secret is passed in user data
# description: >-
#   Any process on the server can read user data from the metadata service, for as long as the server lives, and so
#   can the cloud's administrators. The token in a wait condition's URL does not count.
# custom:
#   severity: warn
#   fix: Deliver it with a `SoftwareDeployment`, or have the server fetch it from a secret store.
package damper.secret_in_user_data

import data.lib

warn contains lib.finding(secret, msg) if {
	some secret in input.secrets
	secret.kind == "user_data"
	msg := sprintf("%s holds a secret, which any process on the server can read", [secret.name])
}
