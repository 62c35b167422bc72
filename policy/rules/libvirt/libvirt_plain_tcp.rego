# METADATA
# title: libvirt is reached over plain TCP
# description: >-
#   The `tcp` transport has no encryption, and Damper sends no login over it, so whoever reaches that port is root
#   on the host. On a loopback address the rule only warns.
# custom:
#   severity: deny
#   fix: Use `qemu+ssh://` or `qemu+tls://`, and turn the TCP socket off.
package damper.libvirt_plain_tcp

import data.lib

plain contains connection if {
	some connection in input.connections
	connection.transport == "tcp"
}

deny contains lib.finding(connection, "libvirt is reached with no login and no encryption; use qemu+ssh or qemu+tls") if {
	some connection in plain
	not connection.loopback
}

warn contains lib.finding(connection, "every user of this machine can reach libvirt over TCP; use qemu:///system") if {
	some connection in plain
	connection.loopback
}

deferred contains lib.finding(connection, "may reach libvirt over plain TCP; judged once the URI is known") if {
	some connection in input.connections
	connection.transport == ""
}
