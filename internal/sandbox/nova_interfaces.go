package sandbox

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
)

var nicSchema = schema{"uuid": {is: anID}, "port": {is: nullable(anID)}, "fixed_ip": {is: anAddress}, "tag": {is: novaTag}}

func (n *nova) routeInterfaces() {
	const path = serversPath + "/{id}/os-interface"
	n.route("POST "+path, http.StatusOK, at(n.findServer, n.attachInterface))
	n.route("GET "+path, http.StatusOK, at(n.findServer, func(_ *request, server object) (any, error) {
		return object{"interfaceAttachments": each(n.portsOf(server), viewNIC)}, nil
	}))
	withPort := func(h func(r *request, server, port object) (any, error)) handler {
		return at(n.findServer, func(r *request, server object) (any, error) {
			port := n.cloud.neutron.ports.get(r.path("port"))
			if port["device_id"] != server.id() {
				return nil, notFound("Port %s is not attached", r.path("port"))
			}
			return h(r, server, port)
		})
	}
	n.route("GET "+path+"/{port}", http.StatusOK, withPort(func(_ *request, _, port object) (any, error) {
		return object{"interfaceAttachment": viewNIC(port)}, nil
	}))
	n.route("DELETE "+path+"/{port}", http.StatusAccepted, withPort(func(r *request, server, port object) (any, error) {
		if err := checkIdle(r, server, "detach_interface", "active", "stopped"); err != nil {
			return nil, err
		}
		n.cloud.later(func() {
			if port := n.cloud.neutron.ports.get(port.id()); port["device_id"] == server.id() {
				n.unplug(r, port)
			}
		})
		return nil, nil
	}))
	n.route("GET "+serversPath+"/{id}/os-security-groups", http.StatusOK, at(n.findServer, func(_ *request, server object) (any, error) {
		var ids []string
		for _, port := range n.portsOf(server) {
			ids = union(ids, port.strs("security_groups")...)
		}
		return object{"security_groups": each(ids, func(id string) object {
			return n.cloud.neutron.groups.get(id).pick("id", "name", "description")
		})}, nil
	}))
}

// portsOf returns a server's ports in the order in which they were plugged.
func (n *nova) portsOf(server object) []object {
	ports := n.cloud.neutron.ports.where("device_id", server.id())
	slices.SortStableFunc(ports, func(a, b object) int { return cmp.Compare(a.num("_slot"), b.num("_slot")) })
	return ports
}

func viewNIC(port object) object {
	return object{
		"port_id": port.id(), "net_id": port["network_id"], "mac_addr": port["mac_address"],
		"port_state": port["status"], "fixed_ips": port["fixed_ips"],
	}
}

func (n *nova) planNICs(r *request, in object) ([]object, error) {
	nics := in.children("networks")
	switch {
	case r.version >= 37 && !in.has("networks"):
		return nil, badRequest(n.wording.missing, "networks")
	case r.version < 37 && in.str("networks") != "":
		return nil, badRequest(n.wording.invalid, "networks", "It is not of type 'array'")
	case in["networks"] == "none":
		return nil, nil
	case len(nics) == 0:
		return n.onlyNetwork(r)
	}
	for _, nic := range nics {
		if err := n.checkNIC(r, nic); err != nil {
			return nil, asBadRequest(err)
		}
	}
	return nics, nil
}

// onlyNetwork is what a server gets when it names no network.
func (n *nova) onlyNetwork(r *request) ([]object, error) {
	neutron := n.cloud.neutron
	usable := those(neutron.networks.rows.all(), func(network object) bool {
		return network["project_id"] == r.project || neutron.isShared(r, network)
	})
	if len(usable) > 1 {
		return nil, conflict("Multiple possible networks found, use a Network ID to be more specific.")
	}
	return each(usable, func(network object) object { return object{"uuid": network.id()} }), nil
}

func (n *nova) checkNIC(r *request, nic object) error {
	neutron := n.cloud.neutron
	if id := nic.str("port"); id != "" {
		switch port, err := neutron.ports.find(r, id); {
		case nic.has("fixed_ip"):
			return badRequest("Specified Fixed IP '%s' cannot be used with port '%s': the two cannot be specified together.", nic["fixed_ip"], id)
		case err != nil:
			return notFound("Port id %s could not be found.", id)
		case port["device_id"] != "":
			return conflict("Port %s is still in use.", id)
		case len(port.children("fixed_ips")) == 0 && len(neutron.subnets.where("network_id", port.str("network_id"))) == 0:
			return badRequest("Port %s requires a FixedIP in order to be used.", id)
		}
		return nil
	}
	network, err := neutron.networks.find(r, nic.str("uuid"))
	if err != nil {
		return err
	}
	subnets := neutron.subnets.where("network_id", network.id())
	if len(subnets) == 0 {
		return badRequest("Network %s requires a subnet in order to boot instances on.", network.id())
	}
	for _, subnet := range subnets {
		if neutron.ports.first("_leases", lease(object{"subnet_id": subnet.id(), "ip_address": nic["fixed_ip"]})) != nil {
			return badRequest("Fixed IP address %s is already in use.", nic["fixed_ip"])
		}
	}
	return nil
}

// planGroups returns the IDs of the groups for the ports that Nova makes, or nil to leave the choice to Neutron.
func (n *nova) planGroups(r *request, in object) ([]string, error) {
	var ids []string
	for _, ref := range pluck(in.children("security_groups"), "name") {
		switch found := n.securityGroups(r, ref); {
		case len(found) == 0:
			return nil, badRequest("Security group %s not found.", ref)
		case len(found) > 1:
			return nil, conflict("Multiple security_group matches found for name '%s', use an ID to be more specific.", ref)
		default:
			ids = union(ids, found[0].id())
		}
	}
	return ids, nil
}

// securityGroups returns the caller's groups with that ID or name.
func (n *nova) securityGroups(r *request, ref string) []object {
	groups := n.cloud.neutron.groups
	if group, err := groups.find(r, ref); err == nil {
		return []object{group}
	}
	return those(groups.where("name", ref), func(group object) bool { return group["project_id"] == r.project })
}

// plug binds a port to the server, and makes it first if the NIC names a network.
func (n *nova) plug(r *request, server, nic object, groups []string) (object, error) {
	if err := n.checkNIC(r, nic); err != nil {
		return nil, err
	}
	ports := n.cloud.neutron.ports
	port := ports.get(nic.str("port"))
	if port == nil {
		wanted := object{"network_id": nic["uuid"], "_madeFor": server.id()}
		if nic.has("fixed_ip") {
			wanted["fixed_ips"] = []object{{"ip_address": nic["fixed_ip"]}}
		}
		if groups != nil {
			wanted["security_groups"] = groups
		}
		var err error
		if port, err = ports.insert(r, wanted); err != nil {
			return nil, err
		}
	}
	if name := port.str("dns_name"); name != "" && name != server[hostnameKey] {
		// Nova's API does not expect this refusal of its own host, and answers 500.
		return nil, fmt.Errorf("PortNotUsableDNS: the dns_name %s of port %s is not the hostname %s", name, port.id(), server[hostnameKey])
	}
	n.slots++
	return ports.update(r.elevated(r.project), port, object{
		"device_id": server.id(), "device_owner": "compute:" + zone, "binding:host_id": host, "dns_name": server[hostnameKey], "_slot": n.slots,
	})
}

// unplug deletes a port that Nova made, and hands any other back.
func (n *nova) unplug(r *request, port object) {
	ports, r := n.cloud.neutron.ports, r.elevated(r.project)
	if port["_madeFor"] != port["device_id"] || ports.delete(r, port) != nil {
		must(ports.update(r, port, object{"device_id": "", "device_owner": "", "binding:host_id": "", "dns_name": ""}))
	}
}

func (n *nova) attachInterface(r *request, server object) (any, error) {
	in, err := r.read("interfaceAttachment", schema{
		"net_id": {is: anID}, "port_id": {is: anID}, "tag": {is: novaTag, since: 49},
		"fixed_ips": {is: listOf[object](record(schema{"ip_address": {is: anAddress, required: true}}))},
	}, creating)
	if err := cmp.Or(err, checkIdle(r, server, "attach_interface", "active", "stopped")); err != nil {
		return nil, err
	}
	nic := object{"uuid": in["net_id"], "port": in["port_id"]}
	for _, ip := range in.children("fixed_ips") {
		nic["fixed_ip"] = ip["ip_address"]
	}
	switch {
	case in.has("net_id") && in.has("port_id"):
		return nil, badRequest("Must not input both network_id and port_id")
	case !in.has("net_id") && !in.has("port_id"):
		nics, err := n.onlyNetwork(r)
		if len(nics) == 0 {
			return nil, badRequest("%v", cmp.Or(err, errNoRoute))
		}
		nic = nics[0]
	}
	port, err := n.plug(r, server, nic, nil)
	return object{"interfaceAttachment": viewNIC(port)}, err
}

// regroup adds a security group to each of a server's ports, or removes it.
func (n *nova) regroup(adds bool) func(r *request, server, in object) (any, error) {
	return func(r *request, server, in object) (any, error) {
		found := n.securityGroups(r, in.str("name"))
		if len(found) > 1 {
			return nil, conflict("Multiple security_group matches found for name '%s', use an ID to be more specific.", in["name"])
		}
		if len(found) == 0 {
			return nil, notFound("Security group %s is not found for project %s", in["name"], r.project)
		}
		id, had := found[0].id(), false
		for _, port := range n.portsOf(server) {
			groups := port.strs("security_groups")
			had = had || slices.Contains(groups, id)
			if groups = without(groups, id); adds {
				groups = append(groups, id)
			}
			if _, err := n.cloud.neutron.ports.update(r, port, object{"security_groups": groups}); err != nil {
				return nil, badRequest("%v", err)
			}
		}
		if !adds && !had {
			return nil, notFound("Security group %s not associated with the instance %s", in["name"], server.id())
		}
		return nil, nil
	}
}
