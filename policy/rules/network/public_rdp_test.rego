package damper.public_rdp_test

import data.damper.public_rdp
import data.given

test_finding_names_the_service if {
	given.messages(public_rdp.warn) == {"the whole internet can reach RDP (3389) over IPv4; set remote_ip_prefix or a remote group"} with input as given.port(3389)
}

test_a_range_around_it_counts if {
	count(public_rdp.warn) == 1 with input as given.ports(3388, 3390)
}

test_other_traffic_passes if {
	count(public_rdp.warn) == 0 with input as given.port(443)
	count(public_rdp.warn) == 0 with input as given.exposure({"port_min": 3389, "port_max": 3389, "protocols": ["udp"]})
}

test_unknown_peers_defer if {
	count(public_rdp.warn) == 0 with input as given.exposure({"port_min": 3389, "port_max": 3389, "unknown": ["cidr"]})
	count(public_rdp.deferred) == 1 with input as given.exposure({"port_min": 3389, "port_max": 3389, "unknown": ["cidr"]})
}
