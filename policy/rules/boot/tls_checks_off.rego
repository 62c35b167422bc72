# METADATA
# title: A script turns certificate checks off
# description: TLS without a check of the certificate keeps nobody from posing as the other end.
# custom:
#   severity: warn
#   fix: Give the server the certificate of your CA, as with `ca_certs` in cloud-config or `curl --cacert`.
package damper.tls_checks_off

import data.boot

patterns := [
	`curl ([^\n|;]* )?(-[sSLfvOiI]*k[sSLfvOoiI]*|--insecure)( [^\n|;]*|\n)`,
	`--no-check-certificate`,
	`--insecure-skip-tls-verify(=true)?\s`,
	`sslverify *= *(0|[Ff]alse)`,
	`sslVerify[ =]+false`,
	`GIT_SSL_NO_VERIFY=["\x27]?(1|true)`,
	`validate_certs: ([Ff]alse|no)`,
	`verify=False`,
]

# Nobody stands between a server and itself.
own_address := `https://(localhost|127\.0\.0\.1)[:/\s]`

warn contains finding if {
	some finding in boot.findings(patterns, "certificates are not checked here; trust the CA instead")
	not regex.match(own_address, finding.excerpt)
}
