package sandbox

import (
	"net/http"
)

var unassociated = object{"port_id": nil, "fixed_ip_address": nil, "router_id": nil}

func (n *neutron) addFloatingIPs() {
	n.floatingIPs = n.standard(&collection{
		one: "floatingip", many: "floatingips", title: "FloatingIP", missing: "Floating IP %s could not be found",
		schema: schema{
			"floating_network_id": fixedID, "port_id": optionalID, "qos_policy_id": optionalID,
			"floating_ip_address": {is: nullable(anAddress), fixed: true, admin: true},
			"subnet_id":           {is: nullable(anID), fixed: true, unstored: true},
			"fixed_ip_address":    {is: nullable(anAddress)},
			"dns_name":            {is: shortText, def: "", fixed: true},
			"dns_domain":          {is: shortText, def: "", fixed: true},
			"status":              {def: "DOWN"}, // No agent reports it up.
			"router_id":           computed,
		},
		admit: func(r *request, ip, old, given object) error {
			if old == nil {
				if err := n.allocateFloating(r, ip); err != nil {
					return err
				}
			}
			if err := n.checkQoSPolicy(r, given); err != nil {
				return err
			}
			return n.associate(r, ip, given)
		},
		release: func(_ *request, ip object) error { n.ports.purge("device_id", ip.id()); return nil },
	})
}

func (n *neutron) allocateFloating(r *request, ip object) error {
	network, err := n.networks.find(r, ip.str("floating_network_id"))
	if err != nil {
		return err
	}
	if !n.isExternal(r, network) {
		return badResource("floatingip", "Network %s is not a valid external network", network.id())
	}
	subnets := those(n.subnets.where("network_id", network.id()), func(s object) bool { return s["ip_version"] == 4 })
	if len(subnets) == 0 {
		return badResource("floatingip", "Network %s does not contain any IPv4 subnet", network.id())
	}
	wanted, choice := object{"network_id": network.id(), "device_id": ip.id(), "device_owner": floatingOwner}, object{}
	for key, from := range map[string]string{"subnet_id": "subnet_id", "ip_address": "floating_ip_address"} {
		if ip[from] != nil {
			choice[key], wanted["fixed_ips"] = ip[from], []object{choice}
		}
	}
	port, err := n.ports.insert(r.elevated(""), wanted)
	if err != nil {
		return err
	}
	ip["floating_ip_address"] = port.children("fixed_ips")[0]["ip_address"]
	return nil
}

func (n *neutron) associate(r *request, ip, given object) error {
	switch {
	case given["port_id"] == nil && given["fixed_ip_address"] != nil:
		return badResource("floatingip", "fixed_ip_address cannot be specified without a port_id")
	case !given.has("port_id"):
		return nil
	case given["port_id"] == nil:
		ip["fixed_ip_address"], ip["router_id"] = nil, nil
		return nil
	}
	port, err := n.ports.find(r, ip.str("port_id"))
	if err != nil {
		return err
	}
	candidates := those(port.children("fixed_ips"), func(fixed object) bool {
		return fixed.addr("ip_address").Is4() && (given["fixed_ip_address"] == nil || given["fixed_ip_address"] == fixed["ip_address"])
	})
	switch {
	case len(candidates) > 1:
		return badResource("floatingip", "Port %s has multiple fixed IPv4 addresses.  Must provide a specific IPv4 address when assigning a floating IP", port.id())
	case len(candidates) == 0 && given["fixed_ip_address"] != nil:
		return badResource("floatingip", "Port %s does not have fixed ip %s", port.id(), given["fixed_ip_address"])
	case len(candidates) == 0:
		return badResource("floatingip", "Cannot add floating IP to port %s that has no fixed IPv4 addresses", port.id())
	}
	fixed, external := candidates[0], ip.str("floating_network_id")
	ip["fixed_ip_address"], ip["router_id"] = fixed["ip_address"], orNull(n.routerBetween(fixed.str("subnet_id"), external))
	if ip["router_id"] == nil {
		return refuse(http.StatusNotFound, "ExternalGatewayForFloatingIPNotFound",
			"External network %s is not reachable from subnet %s.  Therefore, cannot associate Port %s with a Floating IP.", external, fixed["subnet_id"], port.id())
	}
	for _, other := range n.floatingIPs.where("port_id", port.id()) {
		if other.id() != ip.id() && other["fixed_ip_address"] == ip["fixed_ip_address"] && other["floating_network_id"] == external {
			return clash("FloatingIPPortAlreadyAssociated",
				"Cannot associate floating IP %s (%s) with port %s using fixed IP %s, as that fixed IP already has a floating IP on external network %s.",
				ip["floating_ip_address"], ip.id(), port.id(), fixed["ip_address"], external)
		}
	}
	return nil
}

// routerBetween returns the ID of a router with an interface on the subnet and a gateway on the network, if there is one.
func (n *neutron) routerBetween(subnet, network string) string {
	for _, port := range n.ports.where("_subnets", subnet) {
		router := n.routers.get(port.str("device_id"))
		if port["device_owner"] == interfaceOwner && router.child("external_gateway_info")["network_id"] == network {
			return router.id()
		}
	}
	return ""
}
