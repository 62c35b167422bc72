package damper.selinux_off_test

import data.damper.selinux_off
import data.given

test_each_spelling_warns if {
	every code in [
		`setenforce 0`,
		`sed -i 's/SELINUX=enforcing/SELINUX=disabled/g' /etc/selinux/config`,
		`systemctl disable --now apparmor`,
	] {
		count(selinux_off.warn) == 1 with input as given.script(code)
	}
}

test_near_misses_pass if {
	every code in [
		`setenforce 1`,
		`sed -i 's/SELINUX=disabled/SELINUX=enforcing/' /etc/selinux/config`,
	] {
		count(selinux_off.warn) == 0 with input as given.script(code)
	}
}
