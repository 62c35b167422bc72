package damper.public_cluster_api_test

import data.damper.public_cluster_api
import data.given

test_finding_names_the_service if {
	given.messages(public_cluster_api.warn) == {"the whole internet can reach Kubernetes (6443) over IPv4; set remote_ip_prefix or a remote group"} with input as given.port(6443)
}

test_a_range_around_it_counts if {
	count(public_cluster_api.warn) == 1 with input as given.ports(6442, 6444)
}

test_other_traffic_passes if {
	count(public_cluster_api.warn) == 0 with input as given.port(443)
	count(public_cluster_api.warn) == 0 with input as given.exposure({"port_min": 6443, "port_max": 6443, "protocols": ["udp"]})
}

test_unknown_peers_defer if {
	count(public_cluster_api.warn) == 0 with input as given.exposure({"port_min": 6443, "port_max": 6443, "unknown": ["cidr"]})
	count(public_cluster_api.deferred) == 1 with input as given.exposure({"port_min": 6443, "port_max": 6443, "unknown": ["cidr"]})
}
