# METADATA
# title: An output gives a secret away
# description: >-
#   Outputs are copied into other stacks, scripts and CI logs. Damper masks a hidden value until `--show-secrets` is
#   given; Heat never does.
# custom:
#   severity: warn
#   fix: Remove the output, or waive the rule if handing the secret over is its purpose.
package damper.secret_in_output

import data.lib

warn contains lib.finding(secret, msg) if {
	some secret in input.secrets
	secret.kind == "output"
	msg := sprintf("output %s holds a secret", [secret.name])
}
