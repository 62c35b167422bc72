package damper.password_login_test

import data.damper.password_login
import data.given

test_each_spelling_warns if {
	every code in [
		`ssh_pwauth: True`,
		`sed -i 's/PasswordAuthentication no/PasswordAuthentication yes/' /etc/ssh/sshd_config`,
		`echo "PasswordAuthentication yes" >> /etc/ssh/sshd_config`,
	] {
		count(password_login.warn) == 1 with input as given.script(code)
	}
}

test_near_misses_pass if {
	every code in [
		`ssh_pwauth: false`,
		`sed -i 's/PasswordAuthentication yes/PasswordAuthentication no/' /etc/ssh/sshd_config`,
	] {
		count(password_login.warn) == 0 with input as given.script(code)
	}
}
