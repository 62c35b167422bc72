# METADATA
# title: SSH takes passwords
# description: Passwords can be guessed, and one that a template sets is the same on every server.
# custom:
#   severity: warn
#   fix: >-
#     Log in with keys: set `key_name`, and leave `ssh_pwauth` and `PasswordAuthentication` off.
package damper.password_login

import data.boot

patterns := [
	`ssh_pwauth["\x27]?: *["\x27]?([Tt]rue|yes|on|1)`,
	`PasswordAuthentication +yes(/g?)?["\x27]?(\n| )`,
	`PermitEmptyPasswords +yes(/g?)?["\x27]?(\n| )`,
]

warn contains finding if some finding in boot.findings(patterns, "SSH is set to take passwords; use keys")
