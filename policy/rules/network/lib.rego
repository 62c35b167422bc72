package network

import data.lib

every_port(exposure) if [exposure.port_min, exposure.port_max] == [1, 65535]

# A rule that opens every port has a finding of its own, which says it all.
partial contains exposure if {
	some exposure in input.exposures
	not every_port(exposure)
}

certain contains exposure if {
	some exposure in partial
	exposure.unknown == []
}

# Only the peers are in doubt. Where the ports are too, a guess at every service would be noise.
doubtful contains exposure if {
	some exposure in partial
	exposure.unknown == ["cidr"]
}

# reached names the services that an exposure takes in. services maps their ports to their names.
reached(exposure, services) := concat(", ", names) if {
	"tcp" in exposure.protocols
	names := [sprintf("%s (%d)", [name, port]) |
		some port, name in services
		exposure.port_min <= port
		port <= exposure.port_max
	]
	names != []
}

open_services(exposures, services) := {finding(exposure, sprintf("the whole internet can reach %s", [names])) |
	some exposure in exposures
	names := reached(exposure, services)
}

doubtful_services(services) := {lib.finding(exposure, sprintf("may open %s to the whole internet; judged once its cidr is known", [names])) |
	some exposure in doubtful
	names := reached(exposure, services)
}

finding(exposure, what) := advice(exposure, what, "set remote_ip_prefix or a remote group")

advice(exposure, what, fix) := lib.finding(exposure, sprintf(
	"%s%s over %s%s; %s",
	[company(exposure), what, exposure.ethertype, exposed(exposure), fix],
))

company(exposure) := "" if not exposure.together

else := "with the other rules of its group, " if count(exposure.groups) == 1

else := sprintf("with the other rules of groups %s, which share a port, ", [concat(", ", exposure.groups)])

exposed(exposure) := "" if exposure.server_count == 0

else := sprintf(", which exposes %s by its floating IP", [exposure.servers[0]]) if exposure.server_count == 1

else := sprintf(", which exposes %s by their floating IPs", [lib.listing(exposure.servers, exposure.server_count)])

# interfaces holds the settings of each network, port and server's interface, with their path among its properties.
interfaces contains {"resource": resource.address, "path": [], "settings": resource.properties} if {
	some resource in input.resources
	resource.type in {"OS::Neutron::Port", "OS::Neutron::Net", "OS::Neutron::ProviderNet"}
}

interfaces contains {"resource": resource.address, "path": ["networks", i, "port_extra_properties"], "settings": nic.port_extra_properties} if {
	some resource in input.resources
	resource.type == "OS::Nova::Server"
	some i, nic in resource.properties.networks
}

at(interface, path, msg) := {"msg": msg, "resource": interface.resource, "property": array.concat(interface.path, path)}
