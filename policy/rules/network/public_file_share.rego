# METADATA
# title: A file share is open to the whole internet
# description: NFS, SMB and iSCSI are made for a trusted network. NFS takes a client at its word on who the user is.
# custom:
#   severity: warn
#   fix: >-
#     Set `remote_ip_prefix` to the addresses that need it, or let in only the group of its clients with `remote_mode:
#     remote_group_id`.
package damper.public_file_share

import data.network

services := {
	2049: "NFS", 111: "rpcbind", 139: "NetBIOS", 445: "SMB",
	873: "rsync", 3260: "iSCSI",
}

warn contains finding if some finding in network.open_services(network.certain, services)

deferred contains finding if some finding in network.doubtful_services(services)
