package damper.open_all_ports_test

import data.damper.open_all_ports
import data.given

test_finding_names_the_servers if {
	given.messages(open_all_ports.deny) == {"every TCP port is open to the whole internet over IPv4, which exposes a, b, c and 9 more by their floating IPs; name the ports, or set remote_ip_prefix"} with input as given.exposure({"servers": ["a", "b", "c", "d"], "server_count": 12})
}

test_finding_names_the_groups if {
	given.messages(open_all_ports.deny) == {"with the other rules of groups a, b, which share a port, every TCP port is open to the whole internet over IPv4; name the ports, or set remote_ip_prefix"} with input as given.exposure({"groups": ["a", "b"], "together": true})
}

test_a_gap_passes if {
	count(open_all_ports.deny) == 0 with input as given.ports(2, 65535)
	count(open_all_ports.deny) == 0 with input as given.ports(1, 65534)
}

test_unknown_values_defer if {
	count(open_all_ports.deny) == 0 with input as given.exposure({"unknown": ["cidr"]})
	count(open_all_ports.deferred) == 1 with input as given.exposure({"unknown": ["cidr"]})
	count(open_all_ports.deferred) == 0 with input as given.exposure({})
}
