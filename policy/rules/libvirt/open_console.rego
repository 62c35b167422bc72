# METADATA
# title: A guest's console listens on the network
# description: >-
#   A console is a keyboard and a screen: it reaches the boot loader, and any session left open. With a password the
#   rule only warns, since VNC keeps eight characters of it and encrypts nothing.
# custom:
#   severity: deny
#   fix: Listen on `127.0.0.1`, and reach the console through SSH, as `virt-viewer` does.
package damper.open_console

import data.lib

consoles contains console if {
	some domain in input.domains
	some console in domain.consoles
	not console.loopback
}

deny contains lib.finding(console, "the console listens on the network with no password; listen on 127.0.0.1") if {
	some console in consoles
	not console.unknown
	not console.password
}

warn contains lib.finding(console, "the console listens on the network, behind a password alone; listen on 127.0.0.1") if {
	some console in consoles
	not console.unknown
	console.password
}

deferred contains lib.finding(console, "a console may listen on the network; judged once this is known") if {
	some console in consoles
	console.unknown
}
