# METADATA
# title: A guest is given a path of its host
# description: >-
#   The guest reads, and unless the disk is read-only writes, whatever is there, be it the host's own disk. Files
#   under `/var/lib/libvirt/images` are not reported.
# custom:
#   severity: warn
#   fix: Use a volume in a pool.
package damper.host_path_disk

import data.lib

warn contains lib.finding(disk, sprintf("the guest can %s a %s of its host; use a volume", [access(disk), nouns[disk.kind]])) if {
	some domain in input.domains
	some disk in domain.host_paths
	not is_image(disk)
}

nouns := {"file": "file", "block": "block device", "directory": "directory"}

is_image(disk) if {
	disk.kind == "file"
	startswith(disk.path, "/var/lib/libvirt/images/")
	not contains(disk.path, "..")
}

access(disk) := "read" if disk.readonly

else := "write"
