# METADATA
# title: A secret has a default
# description: Everyone who can read the template knows it, and a stack that forgets to set the parameter runs with it.
# custom:
#   severity: warn
#   fix: Remove the default, so that a missing value is an error. In a blueprint, use `get_secret`.
package damper.secret_default

import data.lib

warn contains lib.finding(secret, msg) if {
	some secret in input.secrets
	secret.kind == "default"
	msg := sprintf("parameter %s holds a secret, and has a default; remove it", [secret.name])
}
