# METADATA
# title: A secret is in the repository as plain text
# description: >-
#   Every clone has it, and history keeps it after it is removed. The rule reads environments, `damper.yaml`,
#   properties and scripts.
# custom:
#   severity: warn
#   fix: >-
#     Keep the value out of the repository: generate it with `OS::Heat::RandomString`, encrypt its file with SOPS, or
#     take it from the ops host with `from_secret`. Then change the secret.
package damper.plaintext_secret

import data.lib

warn contains lib.finding(secret, msg) if {
	some secret in input.secrets
	secret.kind == "plain_text"
	msg := sprintf("%s is a secret, and is written here as plain text", [secret.name])
}
