package damper.host_path_disk_test

import data.damper.host_path_disk
import data.given

disk(kind, path) := {"domains": [{"host_paths": [given.item({"kind": kind, "path": path, "readonly": false})]}]}

test_finding if {
	given.messages(host_path_disk.warn) == {"the guest can write a block device of its host; use a volume"} with input as disk("block", "/dev/sda")
}

test_only_the_folder_of_images_passes if {
	count(host_path_disk.warn) == 0 with input as disk("file", "/var/lib/libvirt/images/a.qcow2")
	count(host_path_disk.warn) == 1 with input as disk("file", "/var/lib/libvirt/images/../a")
}
