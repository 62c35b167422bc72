# METADATA
# title: A script does not check SSH host keys
# description: It will hand its commands and files to whoever answers at that address.
# custom:
#   severity: warn
#   fix: Put the host key in `known_hosts`, or use `StrictHostKeyChecking=accept-new`.
package damper.ssh_checks_off

import data.boot

patterns := [
	`StrictHostKeyChecking[= ]+(no|off)\b`,
	`host_key_checking *= *[Ff]alse`,
	`ANSIBLE_HOST_KEY_CHECKING=["\x27]?[Ff]alse`,
]

warn contains finding if some finding in boot.findings(patterns, "host keys are not checked here")
