package damper.public_queue_test

import data.damper.public_queue
import data.given

test_finding_names_the_service if {
	given.messages(public_queue.warn) == {"the whole internet can reach RabbitMQ (5672) over IPv4; set remote_ip_prefix or a remote group"} with input as given.port(5672)
}

test_a_range_around_it_counts if {
	count(public_queue.warn) == 1 with input as given.ports(5671, 5673)
}

test_other_traffic_passes if {
	count(public_queue.warn) == 0 with input as given.port(443)
	count(public_queue.warn) == 0 with input as given.exposure({"port_min": 5672, "port_max": 5672, "protocols": ["udp"]})
}

test_unknown_peers_defer if {
	count(public_queue.warn) == 0 with input as given.exposure({"port_min": 5672, "port_max": 5672, "unknown": ["cidr"]})
	count(public_queue.deferred) == 1 with input as given.exposure({"port_min": 5672, "port_max": 5672, "unknown": ["cidr"]})
}
