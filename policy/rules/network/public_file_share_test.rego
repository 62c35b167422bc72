package damper.public_file_share_test

import data.damper.public_file_share
import data.given

test_finding_names_the_service if {
	given.messages(public_file_share.warn) == {"the whole internet can reach NFS (2049) over IPv4; set remote_ip_prefix or a remote group"} with input as given.port(2049)
}

test_a_range_around_it_counts if {
	count(public_file_share.warn) == 1 with input as given.ports(2048, 2050)
}

test_other_traffic_passes if {
	count(public_file_share.warn) == 0 with input as given.port(443)
	count(public_file_share.warn) == 0 with input as given.exposure({"port_min": 2049, "port_max": 2049, "protocols": ["udp"]})
}

test_unknown_peers_defer if {
	count(public_file_share.warn) == 0 with input as given.exposure({"port_min": 2049, "port_max": 2049, "unknown": ["cidr"]})
	count(public_file_share.deferred) == 1 with input as given.exposure({"port_min": 2049, "port_max": 2049, "unknown": ["cidr"]})
}
