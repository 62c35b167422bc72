package sandbox

import (
	"net/http"
	"slices"
)

var gatewaySchema = schema{
	"network_id": {is: anID}, "enable_snat": {is: boolean}, "external_fixed_ips": {is: fixedIPs}, "qos_policy_id": optionalID,
}

func (n *neutron) addRouters() {
	routes := setOf[object](record(routeSchema))
	n.routers = n.standard(&collection{
		one: "router", many: "routers", title: "Router", missing: "Router %s could not be found",
		schema: schema{
			"name": nameField, "admin_state_up": enabledField,
			"external_gateway_info":   {is: nullable(record(gatewaySchema))},
			"routes":                  {is: routes, def: []object{}, late: true},
			"distributed":             {is: boolean, def: false, admin: true, private: true},
			"ha":                      {is: boolean, def: false, admin: true, private: true},
			"availability_zone_hints": {is: setOf[string](shortText), def: []string{}, fixed: true},
			"status":                  {def: "ACTIVE"},
		},
		admit: n.admitRouter, release: n.releaseRouter,
	})
	const path = "PUT /v2.0/routers/{id}/"
	n.route(path+"add_router_interface", http.StatusOK, at(n.routers.findOwn, n.addInterface))
	n.route(path+"remove_router_interface", http.StatusOK, at(n.routers.findOwn, n.removeInterface))
	for action, adds := range map[string]bool{"add_extraroutes": true, "remove_extraroutes": false} {
		n.route(path+action, http.StatusOK, at(n.routers.findOwn, func(r *request, router object) (any, error) {
			in, err := r.read("router", schema{"routes": {is: routes, required: true}}, creating)
			if err != nil {
				return nil, err
			}
			key := func(route object) string { return route.key("destination", "nexthop") }
			named := each(in.children("routes"), key)
			all := those(router.children("routes"), func(route object) bool { return !slices.Contains(named, key(route)) })
			if adds {
				all = append(all, in.children("routes")...)
			}
			router, err = n.routers.update(r, router, object{"routes": all})
			return n.routers.reply(r, router, err)
		}))
	}
}

// portsOf returns the ports that a router holds in the given role.
func (n *neutron) portsOf(router, owner string) []object {
	return those(n.ports.where("device_id", router), func(port object) bool { return port["device_owner"] == owner })
}

// subnetsOf returns the subnets that a router reaches, its gateway's included.
func (n *neutron) subnetsOf(router string) (subnets []object) {
	for _, port := range n.ports.where("device_id", router) {
		subnets = append(subnets, each(port.strs("_subnets"), n.subnets.get)...)
	}
	return subnets
}

func (n *neutron) admitRouter(r *request, router, _, given object) error {
	if given.has("external_gateway_info") {
		if err := n.setGateway(r, router, given.child("external_gateway_info")); err != nil {
			return err
		}
	}
	for _, route := range given.children("routes") {
		if !slices.ContainsFunc(n.subnetsOf(router.id()), func(s object) bool { return s.prefix("cidr").Contains(route.addr("nexthop")) }) {
			return refuse(http.StatusBadRequest, "InvalidRoutes", "Invalid format for routes: %v, the nexthop is not connected with router", route)
		}
	}
	return nil
}

func (n *neutron) setGateway(r *request, router, info object) error {
	if !r.admin && (info.has("enable_snat") || info.has("external_fixed_ips")) {
		return disallowed("setting enable_snat or external_fixed_ips")
	}
	var port object
	for _, port = range n.portsOf(router.id(), gatewayOwner) {
		if port["network_id"] == info["network_id"] {
			break
		}
		if n.floatingIPs.first("router_id", router.id()) != nil {
			return clash("RouterExternalGatewayInUseByFloatingIp",
				"Gateway cannot be updated for router %s, since a gateway to external network %s is required by one or more floating IPs.",
				router.id(), port["network_id"])
		}
		n.ports.remove(port.id())
		port = nil
	}
	if router["external_gateway_info"] = nil; !info.has("network_id") {
		return nil
	}
	network, err := n.networks.find(r, info.str("network_id"))
	if err != nil {
		return err
	}
	if !n.isExternal(r, network) {
		return badResource("router", "Network %s is not an external network", network.id())
	}
	wanted := object{"network_id": network.id(), "device_id": router.id(), "device_owner": gatewayOwner}
	if len(info.children("external_fixed_ips")) > 0 {
		wanted["fixed_ips"] = info["external_fixed_ips"]
	}
	if port == nil {
		port, err = n.ports.insert(r.elevated(""), wanted)
	} else {
		port, err = n.ports.update(r.elevated(""), port, wanted)
	}
	router["external_gateway_info"] = object{"enable_snat": true}.with(info).with(object{"external_fixed_ips": port["fixed_ips"]})
	return err
}

func (n *neutron) releaseRouter(r *request, router object) error {
	if len(n.portsOf(router.id(), interfaceOwner)) > 0 {
		return clash("RouterInUse", "Router %s still has ports", router.id())
	}
	return n.setGateway(r, router, nil)
}

func readInterface(r *request) (subnet, port string, err error) {
	body, err := r.json()
	if subnet, port = body.str("subnet_id"), body.str("port_id"); err == nil && subnet == "" && port == "" {
		err = badResource("router", "Either subnet_id or port_id must be specified")
	}
	return subnet, port, err
}

func (n *neutron) addInterface(r *request, router object) (any, error) {
	subnetID, portID, err := readInterface(r)
	if err != nil {
		return nil, err
	}
	claim := object{"device_id": router.id(), "device_owner": interfaceOwner}
	var port object
	switch {
	case subnetID != "" && portID != "":
		return nil, badResource("router", "Cannot specify both subnet-id and port-id")
	case subnetID != "":
		port, err = n.plugSubnet(r, router, subnetID, claim)
	default:
		port, err = n.plugPort(r, router, portID, claim)
	}
	if err != nil {
		return nil, err
	}
	return viewInterface(router, port), nil
}

func (n *neutron) plugSubnet(r *request, router object, id string, claim object) (object, error) {
	subnet, err := n.subnets.find(r, id)
	switch {
	case err != nil:
		return nil, err
	case subnet["gateway_ip"] == nil:
		return nil, badResource("router", "Subnet for router interface must have a gateway IP")
	case !r.owns(subnet.str("project_id")):
		return nil, badResource("router", "Cannot add interface to router because subnet %s is not owned by project making the request", id)
	}
	if err := n.checkNewSubnet(router, subnet); err != nil {
		return nil, err
	}
	return n.ports.insert(r.elevated(router.str("project_id")), claim.with(object{
		"network_id": subnet["network_id"], "fixed_ips": []object{{"subnet_id": id, "ip_address": subnet["gateway_ip"]}},
	}))
}

func (n *neutron) plugPort(r *request, router object, id string, claim object) (object, error) {
	port, err := n.ports.find(r, id)
	switch {
	case err != nil:
		return nil, err
	case port["device_id"] != "":
		return nil, clash("PortInUse", "Unable to complete operation on port %s for network %s. Port already has an attached device %s.",
			id, port["network_id"], port["device_id"])
	case len(port.children("fixed_ips")) == 0:
		return nil, badResource("router", "Router port must have at least one fixed IP")
	}
	for _, subnet := range port.strs("_subnets") {
		if err := n.checkNewSubnet(router, n.subnets.get(subnet)); err != nil {
			return nil, err
		}
	}
	return n.ports.update(r.elevated(r.project), port, claim)
}

func (n *neutron) checkNewSubnet(router, subnet object) error {
	for _, other := range n.subnetsOf(router.id()) {
		if other.id() == subnet.id() {
			return badResource("router", "Router already has a port on subnet %s", subnet.id())
		}
		if other.prefix("cidr").Overlaps(subnet.prefix("cidr")) {
			return badResource("router", "Cidr %s of subnet %s overlaps with cidr %s of subnet %s", subnet["cidr"], subnet.id(), other["cidr"], other.id())
		}
	}
	return nil
}

// removeInterface deletes the port, even one that the user made.
func (n *neutron) removeInterface(r *request, router object) (any, error) {
	subnetID, portID, err := readInterface(r)
	if err != nil {
		return nil, err
	}
	for _, port := range n.portsOf(router.id(), interfaceOwner) {
		onSubnet := slices.Contains(port.strs("_subnets"), subnetID)
		if port.id() != portID && (portID != "" || !onSubnet) {
			continue
		}
		if subnetID != "" && !onSubnet {
			return nil, refuse(http.StatusBadRequest, "SubnetMismatchForPort", "Subnet on port %s does not match the requested subnet %s.", portID, subnetID)
		}
		for _, subnet := range port.strs("_subnets") {
			if err := n.checkInterfaceUnused(router, n.subnets.get(subnet)); err != nil {
				return nil, err
			}
		}
		n.ports.remove(port.id())
		return viewInterface(router, port), nil
	}
	if portID != "" {
		return nil, refuse(http.StatusNotFound, "RouterInterfaceNotFound", "Router %s does not have an interface with id %s", router.id(), portID)
	}
	if _, err := n.subnets.find(r, subnetID); err != nil {
		return nil, err
	}
	return nil, refuse(http.StatusNotFound, "RouterInterfaceNotFoundForSubnet", "Router %s has no interface on subnet %s", router.id(), subnetID)
}

func (n *neutron) checkInterfaceUnused(router, subnet object) error {
	const message = "Router interface for subnet %s on router %s cannot be deleted, as it is required by one or more %s."
	within := func(key string) func(object) bool {
		return func(o object) bool { return subnet.prefix("cidr").Contains(o.addr(key)) }
	}
	if slices.ContainsFunc(n.floatingIPs.where("router_id", router.id()), within("fixed_ip_address")) {
		return clash("RouterInterfaceInUseByFloatingIP", message, subnet.id(), router.id(), "floating IPs")
	}
	if slices.ContainsFunc(router.children("routes"), within("nexthop")) {
		return clash("RouterInterfaceInUseByRoute", message, subnet.id(), router.id(), "routes")
	}
	return nil
}

func viewInterface(router, port object) object {
	return object{
		"id": router.id(), "tenant_id": port["project_id"], "port_id": port.id(), "network_id": port["network_id"],
		"subnet_id": port.strs("_subnets")[0], "subnet_ids": port["_subnets"],
	}
}
