package damper.public_docker_test

import data.damper.public_docker
import data.given

test_the_port_is_denied if {
	count(public_docker.deny) == 1 with input as given.port(2375)
	count(public_docker.deny) == 1 with input as given.ports(2375, 2380)
}

test_tls_and_wide_ranges_pass if {
	count(public_docker.deny) == 0 with input as given.port(2376)
	count(public_docker.deny) == 0 with input as given.ports(1024, 65535)
}
