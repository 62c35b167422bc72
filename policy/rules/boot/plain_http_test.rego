package damper.plain_http_test

import data.damper.plain_http
import data.given

test_each_spelling_warns if {
	every code in [
		`curl -O http://example.org/a.tgz`,
		`git clone http://example.org/a.git`,
		`yum -y install http://example.org/a.rpm`,
		`pip3 install -i http://example.org/simple a`,
	] {
		count(plain_http.warn) == 1 with input as given.script(code)
	}
}

test_near_misses_pass if {
	every code in [
		`curl -O https://example.org/a.tgz`,
		`curl http://169.254.169.254/openstack`,
		`wget http://10.0.0.5:8080/a`,
		`curl http://localhost:8080/health`,
		`curl http://$MASTER/a`,
		`curl http://(known after apply)/a`,
		`curl -X POST http://example.org/signal`,
		`echo see http://example.org`,
	] {
		count(plain_http.warn) == 0 with input as given.script(code)
	}
}
