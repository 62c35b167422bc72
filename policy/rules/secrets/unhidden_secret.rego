# METADATA
# title: A password or key parameter is not hidden
# description: >-
#   Its value shows in plans, logs and comments on pull requests, and is stored as plain text. A parameter counts by
#   its name: `db_password`, `ApiToken` and `ssh_private_key` do, and `key_name` and `public_key` do not.
# custom:
#   severity: warn
#   fix: >-
#     Add `hidden: true` to the parameter.
package damper.unhidden_secret

import data.lib

warn contains lib.finding(secret, msg) if {
	some secret in input.secrets
	secret.kind == "unhidden"
	msg := sprintf("parameter %s holds a secret, and is not hidden; add hidden: true", [secret.name])
}
