package damper.public_ssh_test

import data.damper.public_ssh
import data.given

test_finding_names_the_service if {
	given.messages(public_ssh.warn) == {"the whole internet can reach SSH (22) over IPv4; set remote_ip_prefix or a remote group"} with input as given.port(22)
}

test_a_range_around_it_counts if {
	count(public_ssh.warn) == 1 with input as given.ports(21, 23)
}

test_other_traffic_passes if {
	count(public_ssh.warn) == 0 with input as given.port(443)
	count(public_ssh.warn) == 0 with input as given.exposure({"port_min": 22, "port_max": 22, "protocols": ["udp"]})
}

test_unknown_peers_defer if {
	count(public_ssh.warn) == 0 with input as given.exposure({"port_min": 22, "port_max": 22, "unknown": ["cidr"]})
	count(public_ssh.deferred) == 1 with input as given.exposure({"port_min": 22, "port_max": 22, "unknown": ["cidr"]})
}
