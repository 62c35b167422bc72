package damper.public_database_test

import data.damper.public_database
import data.given

test_finding_names_the_service if {
	given.messages(public_database.warn) == {"the whole internet can reach MySQL (3306) over IPv4; set remote_ip_prefix or a remote group"} with input as given.port(3306)
}

test_a_range_around_it_counts if {
	count(public_database.warn) == 1 with input as given.ports(3305, 3307)
}

test_other_traffic_passes if {
	count(public_database.warn) == 0 with input as given.port(443)
	count(public_database.warn) == 0 with input as given.exposure({"port_min": 3306, "port_max": 3306, "protocols": ["udp"]})
}

test_unknown_peers_defer if {
	count(public_database.warn) == 0 with input as given.exposure({"port_min": 3306, "port_max": 3306, "unknown": ["cidr"]})
	count(public_database.deferred) == 1 with input as given.exposure({"port_min": 3306, "port_max": 3306, "unknown": ["cidr"]})
}
