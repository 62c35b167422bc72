# METADATA
# title: A download is piped to a shell
# description: >-
#   The server runs whatever that address serves on the day that it boots, unreviewed, and half of it if the
#   connection drops.
# custom:
#   severity: warn
#   fix: Install a package, or download a fixed version and compare its checksum before running it.
package damper.pipe_to_shell

import data.boot

patterns := [
	`curl [^\n|;]*\| *(sudo( +-\S+)* +)?(\w+=\S* +)*(/usr)?(/bin/)?((ba|z|da)?sh\b|(python[\d.]*|perl|ruby)( -)?(\n| -? ))`,
	`wget [^\n|;]*\| *(sudo( +-\S+)* +)?(\w+=\S* +)*(/usr)?(/bin/)?((ba|z|da)?sh\b|(python[\d.]*|perl|ruby)( -)?(\n| -? ))`,
	`sh (-\w+ )*["\x27]?(<|\$)\((curl|wget) `,
]

warn contains finding if some finding in boot.findings(patterns, "a download is run unchecked; fetch a fixed version, and compare its checksum")
