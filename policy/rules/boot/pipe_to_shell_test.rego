package damper.pipe_to_shell_test

import data.damper.pipe_to_shell
import data.given

test_each_spelling_warns if {
	every code in [
		`curl -fsSL https://get.example.org | sh`,
		`wget -qO- https://example.org/i | sudo -E bash -s stable`,
		`curl https://example.org/get-pip.py | python3`,
		`bash <(curl -s https://example.org/i)`,
		`sh -c "$(wget -O- https://example.org/i)"`,
	] {
		count(pipe_to_shell.warn) == 1 with input as given.script(code)
	}
}

test_near_misses_pass if {
	every code in [
		`curl https://example.org/a | sha256sum`,
		`curl https://example.org/a | python -m json.tool`,
		`curl -o a https://example.org/a || sh fallback`,
	] {
		count(pipe_to_shell.warn) == 0 with input as given.script(code)
	}
}
