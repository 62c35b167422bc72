package damper.tls_checks_off_test

import data.damper.tls_checks_off
import data.given

test_each_spelling_warns if {
	every code in [
		`curl -sk https://example.org`,
		`curl -o a --insecure https://example.org`,
		`wget --no-check-certificate https://example.org`,
		`git config http.sslVerify false`,
		`sslverify=0`,
	] {
		count(tls_checks_off.warn) == 1 with input as given.script(code)
	}
}

test_near_misses_pass if {
	every code in [
		`curl --key a.pem https://example.org`,
		`curl https://example.org | sort -k 2`,
		`sslverify=1`,
		`curl -k https://localhost:8443/health`,
	] {
		count(tls_checks_off.warn) == 0 with input as given.script(code)
	}
}
