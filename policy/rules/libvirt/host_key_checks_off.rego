# METADATA
# title: A libvirt host's key or certificate is not checked
# description: Whoever answers at that address gets the disks, user data and passwords of the guests.
# custom:
#   severity: warn
#   fix: Remove `no_verify` and `known_hosts_verify=ignore` from the URI, and add the host's key to the known hosts.
package damper.host_key_checks_off

import data.lib

warn contains lib.finding(connection, "the URI turns off the check of the host's identity") if {
	some connection in input.connections
	not connection.verified
}
