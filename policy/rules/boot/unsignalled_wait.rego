# METADATA
# title: Nothing can signal a wait condition
# description: >-
#   No server, deployment or output gets its handle's URL, or those that do wait for the condition themselves. The
#   stack waits out the whole timeout, and then fails.
# custom:
#   severity: warn
#   fix: >-
#     Pass the handle's `curl_cli` to a script that a server runs, and let the condition depend on the server, not the
#     reverse.
package damper.unsignalled_wait

import data.lib

warn contains lib.finding(wait, sprintf("nothing that runs gets the URL of %s, so this can only time out", [wait.handle])) if {
	some wait in input.waits
	not wait.exported
	wait.signallers == []
}

warn contains lib.finding(wait, sprintf("%s would signal this, but waits for it first", [wait.signallers[0]])) if {
	some wait in input.waits
	not wait.exported
	wait.blocked
}
