# METADATA
# title: Docker's plain API is open to the whole internet
# description: >-
#   Port 2375 has no login, and whoever starts a container there is root on the host. A wide range that happens to
#   hold the port is left to `wide-port-range`.
# custom:
#   severity: deny
#   fix: Close the port. Reach Docker over SSH, or over TLS on port 2376 from known addresses.
package damper.public_docker

import data.network

services := {2375: "Docker without TLS"}

narrow contains exposure if {
	some exposure in network.certain
	exposure.port_max - exposure.port_min < 1000
}

deny contains finding if some finding in network.open_services(narrow, services)

deferred contains finding if some finding in network.doubtful_services(services)
