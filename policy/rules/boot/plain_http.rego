# METADATA
# title: Software is downloaded over plain HTTP
# description: >-
#   Anyone on the path can swap what the server installs. Private addresses, the metadata service and names without
#   a dot are not reported.
# custom:
#   severity: warn
#   fix: Use `https://`.
package damper.plain_http

import data.boot

patterns := [
	`curl [^\n|;]*http://[^\s"\x27]+`,
	`wget [^\n|;]*http://[^\s"\x27]+`,
	`git clone [^\n|;]*http://[^\s"\x27]+`,
	`rpm [^\n|;]*http://[^\s"\x27]+`,
	`yum [^\n|;]*http://[^\s"\x27]+`,
	`dnf [^\n|;]*http://[^\s"\x27]+`,
	`pip[^\n|;]*http://[^\s"\x27]+`,
]

public_host := `http://([\w-]+\.)+[\w-]+(:\d+)?(/|$)`

private_host := `http://((127|10|0|169\.254|192\.168|172\.(1[6-9]|2\d|3[01]))\.[\d.]+|[\w.-]*\.(local|internal|localdomain|svc))(:\d+)?(/|$)`

upload := ` (-X ?|--request )(POST|PUT|DELETE)`

warn contains finding if {
	some finding in boot.findings(patterns, "this is fetched over plain HTTP; use https")
	regex.match(public_host, finding.excerpt)
	not regex.match(private_host, finding.excerpt)
	not regex.match(upload, finding.excerpt)
}
