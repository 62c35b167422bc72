package damper.ssh_checks_off_test

import data.damper.ssh_checks_off
import data.given

test_each_spelling_warns if {
	every code in [
		`ssh -o StrictHostKeyChecking=no db`,
		`export ANSIBLE_HOST_KEY_CHECKING=False`,
	] {
		count(ssh_checks_off.warn) == 1 with input as given.script(code)
	}
}

test_near_misses_pass if {
	every code in [
		`ssh -o StrictHostKeyChecking=accept-new db`,
	] {
		count(ssh_checks_off.warn) == 0 with input as given.script(code)
	}
}
