# METADATA
# title: A script turns SELinux or AppArmor off
# description: A service that is broken into is then no longer confined to its own files and ports.
# custom:
#   severity: warn
#   fix: Keep it enforcing, and allow what the service needs with a boolean, a label or a small module.
package damper.selinux_off

import data.boot

patterns := [
	`setenforce +(0|[Pp]ermissive)`,
	`SELINUX=(disabled|permissive)(/g?)?["\x27]?(\n| )`,
	`selinux=0`,
	`systemctl (disable|stop|mask) (--now )?apparmor`,
]

warn contains finding if some finding in boot.findings(patterns, "mandatory access control is turned off here")
