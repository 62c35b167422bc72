package sandbox

import (
	"net/http"
	"slices"
)

var (
	routeSchema = schema{"destination": {is: aCIDR, required: true}, "nexthop": {is: anAddress, required: true}}
	poolSchema  = schema{"start": {is: anAddress, required: true}, "end": {is: anAddress, required: true}}
	ipv6Mode    = field{is: oneOf("dhcpv6-stateful", "dhcpv6-stateless", "slaac"), fixed: true}
)

func (n *neutron) addSubnets() {
	n.subnets = n.standard(&collection{
		one: "subnet", many: "subnets", title: "Subnet", missing: "Subnet %s could not be found.",
		schema: schema{
			"name": nameField, "network_id": fixedID, "enable_dhcp": enabledField,
			"ipv6_ra_mode": ipv6Mode, "ipv6_address_mode": ipv6Mode,
			"ip_version":       {is: either(between(4, 4), between(6, 6)), required: true, fixed: true},
			"cidr":             {is: nullable(aCIDR), fixed: true},
			"subnetpool_id":    {is: nullable(anID), fixed: true},
			"prefixlen":        {is: atLeast(0), fixed: true, unstored: true},
			"gateway_ip":       {is: nullable(anAddress)},
			"allocation_pools": {is: listOf[object](record(poolSchema))},
			"dns_nameservers":  {is: setOf[string](anAddress), def: []string{}},
			"host_routes":      {is: setOf[object](record(routeSchema)), def: []object{}},
			"service_types":    {is: setOf[string](shortText), def: []string{}},
		},
		admit: n.admitSubnet, stored: n.addressExistingPorts, release: n.releaseSubnet,
		shared: func(r *request, subnet object) bool { return n.isShared(r, n.networks.get(subnet.str("network_id"))) },
	})
}

func (n *neutron) admitSubnet(r *request, subnet, old, given object) error {
	if old == nil {
		if err := n.placeSubnet(r, subnet, given); err != nil {
			return err
		}
	}
	cidr := subnet.prefix("cidr")
	modes := given.pick("ipv6_ra_mode", "ipv6_address_mode")
	switch {
	case len(modes) > 0 && cidr.Addr().Is4():
		return invalidInput("ipv6_ra_mode and ipv6_address_mode are not valid when ip_version is 4")
	case len(modes) == 2 && modes["ipv6_ra_mode"] != modes["ipv6_address_mode"]:
		return invalidInput("ipv6_ra_mode and ipv6_address_mode must be the same value if both are set")
	case len(modes) > 0 && !subnet.flag("enable_dhcp"):
		return invalidInput("ipv6_ra_mode or ipv6_address_mode cannot be set when enable_dhcp is set to False")
	case isAutoAddressed(subnet) && cidr.Bits() != 64:
		return invalidInput("Invalid CIDR %s for IPv6 address mode. OpenStack uses the EUI-64 address format, which requires the prefix to be /64", cidr)
	case subnet.flag("enable_dhcp") && cidr.Addr().BitLen()-cidr.Bits() < 2:
		return invalidInput("Subnet has a prefix length that is incompatible with DHCP service enabled")
	case subnet["gateway_ip"] != nil && versionOf(subnet.addr("gateway_ip")) != subnet["ip_version"]:
		return invalidInput("gateway_ip '%s' does not match the ip_version '%d'", subnet["gateway_ip"], subnet["ip_version"])
	case len(subnet.strs("dns_nameservers")) > 5:
		return refuse(http.StatusBadRequest, "DNSNameServersExhausted",
			"Unable to complete operation for %s. The number of DNS nameservers exceeds the limit 5.", subnet.id())
	}
	if old != nil && old["gateway_ip"] != subnet["gateway_ip"] {
		holder := n.ports.first("_leases", lease(object{"subnet_id": subnet.id(), "ip_address": old["gateway_ip"]}))
		if holder["device_owner"] == interfaceOwner {
			return clash("GatewayIpInUse", "Current gateway ip %s already in use by port %s. Unable to update.", old["gateway_ip"], holder.id())
		}
	}
	return checkPools(subnet)
}

// placeSubnet settles the range of a new subnet, and the gateway and pools that follow from it.
func (n *neutron) placeSubnet(r *request, subnet, given object) error {
	network, err := n.networks.find(r, subnet.str("network_id"))
	if err != nil {
		return err
	}
	if !r.owns(network.str("project_id")) {
		return disallowed("create_subnet")
	}
	switch {
	case subnet["cidr"] != nil && given.has("prefixlen"):
		return badResource("subnets", "cidr and prefixlen must not be supplied together")
	case subnet["subnetpool_id"] != nil:
		if err := n.carve(r, subnet); err != nil {
			return err
		}
	case subnet["cidr"] == nil:
		return badResource("subnets", "a subnetpool must be specified in the absence of a cidr")
	}
	cidr := subnet.prefix("cidr")
	if versionOf(cidr.Addr()) != subnet["ip_version"] {
		return invalidInput("cidr '%s' does not match the ip_version '%d'", cidr, subnet["ip_version"])
	}
	if cidr.Bits() == 0 {
		return invalidInput("0 is not allowed as CIDR prefix length")
	}
	for _, other := range n.subnets.where("network_id", network.id()) {
		if other.prefix("cidr").Overlaps(cidr) {
			return invalidInput("Requested subnet with cidr: %s for network: %s overlaps with another subnet", cidr, network.id())
		}
		if other["ip_version"] == subnet["ip_version"] && other["subnetpool_id"] != subnet["subnetpool_id"] {
			return refuse(http.StatusBadRequest, "NetworkSubnetPoolAffinityError", "Subnets hosted on the same network must be allocated from the same subnet pool.")
		}
	}
	hosts := hostsOf(cidr)
	subnet["cidr"] = cidr.String()
	if !given.has("gateway_ip") {
		subnet["gateway_ip"] = hosts.first.String()
		if cidr.Addr().Is6() {
			subnet["gateway_ip"] = cidr.Addr().String()
		}
	}
	if len(given.children("allocation_pools")) == 0 {
		subnet["allocation_pools"] = defaultPools(hosts, subnet)
	}
	return nil
}

// defaultPools covers all hosts but the gateway.
func defaultPools(hosts span, subnet object) []object {
	spans := []span{hosts}
	if gateway := subnet.addr("gateway_ip"); hosts.holds(gateway) {
		spans = slices.DeleteFunc([]span{{hosts.first, gateway.Prev()}, {gateway.Next(), hosts.last}},
			func(s span) bool { return !s.first.IsValid() || s.last.Less(s.first) })
	}
	return each(spans, func(s span) object { return object{"start": s.first.String(), "end": s.last.String()} })
}

func checkPools(subnet object) error {
	hosts, pools := hostsOf(subnet.prefix("cidr")), poolsOf(subnet)
	for i, pool := range pools {
		switch {
		case pool.last.Less(pool.first):
			return refuse(http.StatusBadRequest, "InvalidAllocationPool", "The allocation pool %s is not valid.", pool)
		case !hosts.holds(pool.first) || !hosts.holds(pool.last):
			return refuse(http.StatusBadRequest, "OutOfBoundsAllocationPool", "The allocation pool %s spans beyond the subnet cidr %s.", pool, subnet["cidr"])
		case pool.holds(subnet.addr("gateway_ip")):
			return clash("GatewayConflictWithAllocationPools", "Gateway ip %s conflicts with allocation pool %s.", subnet["gateway_ip"], pool)
		}
		for _, other := range pools[:i] {
			if pool.holds(other.first) || other.holds(pool.first) {
				return clash("OverlappingAllocationPools", "Found overlapping allocation pools: %s %s for subnet %s.", other, pool, subnet["cidr"])
			}
		}
	}
	return nil
}

// addressExistingPorts gives the ports of a network their addresses on a new SLAAC subnet.
func (n *neutron) addressExistingPorts(r *request, subnet, old object) error {
	if old != nil || !isAutoAddressed(subnet) {
		return nil
	}
	for _, port := range those(n.ports.where("network_id", subnet.str("network_id")), isHost) {
		ips := append(slices.Clone(port.children("fixed_ips")), object{"subnet_id": subnet.id()})
		if _, err := n.ports.update(r.elevated(r.project), port, object{"fixed_ips": ips}); err != nil {
			return err
		}
	}
	return nil
}

func (n *neutron) releaseSubnet(_ *request, subnet object) error {
	for _, port := range n.ports.where("_subnets", subnet.id()) {
		if !isAutoAddressed(subnet) || port["device_owner"] == interfaceOwner {
			return clash("SubnetInUse", "Unable to complete operation on subnet %s: One or more ports have an IP allocation from this subnet.", subnet.id())
		}
		rest := those(port.children("fixed_ips"), func(ip object) bool { return ip["subnet_id"] != subnet.id() })
		n.ports.change(port.id(), addressed(rest))
	}
	return nil
}
