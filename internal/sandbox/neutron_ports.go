package sandbox

import (
	"cmp"
	"crypto/rand"
	"net"
	"net/http"
	"slices"
	"strings"
)

// The device owners of the ports that routers and floating IPs make for themselves.
const (
	interfaceOwner = "network:router_interface"
	gatewayOwner   = "network:router_gateway"
	floatingOwner  = "network:floatingip"
)

var (
	dashed   = strings.NewReplacer(".", "-", ":", "-")
	fixedIPs = listOf[object](record(schema{"subnet_id": {is: anID}, "ip_address": {is: anAddress}}))

	pairSchema       = schema{"ip_address": {is: either(aCIDR, anAddress), required: true}, "mac_address": {is: aMAC}}
	dhcpOptionSchema = schema{
		"opt_name": {is: text(64), required: true}, "opt_value": {is: nullable(shortText)}, "ip_version": {is: between(4, 6), def: 4},
	}
)

func (n *neutron) addPorts() {
	n.ports = n.standard(&collection{
		one: "port", many: "ports", title: "Port", missing: "Port %s could not be found.",
		schema: schema{
			"name": nameField, "network_id": fixedID, "admin_state_up": enabledField,
			"device_id": nameField, "device_owner": nameField, "dns_name": nameField, "dns_domain": dnsDomain, "qos_policy_id": optionalID,
			"mac_address":           {is: aMAC},
			"fixed_ips":             {is: fixedIPs},
			"security_groups":       {is: setOf[string](anID)},
			"port_security_enabled": {is: boolean},
			"allowed_address_pairs": {is: setOf[object](record(pairSchema)), def: []object{}},
			"extra_dhcp_opts":       {is: listOf[object](record(dhcpOptionSchema)), def: []object{}},
			"binding:vnic_type": {def: "normal",
				is: oneOf("normal", "direct", "macvtap", "baremetal", "direct-physical", "virtio-forwarder", "smart-nic", "vdpa", "remote-managed")},
			"binding:host_id": {is: nullable(shortText), def: "", admin: true, private: true},
			"binding:profile": {is: nullable(anObject), admin: true, private: true},
			"status":          computed,
		},
		admit: n.admitPort, release: n.releasePort,
		shared: func(r *request, port object) bool {
			return n.networks.get(port.str("network_id"))["project_id"] == r.project
		},
		dress: func(_ *request, view object) {
			view["dns_assignment"] = each(pluck(view.children("fixed_ips"), "ip_address"), func(ip string) object {
				name := cmp.Or(view.str("dns_name"), "host-"+dashed.Replace(ip))
				return object{"ip_address": ip, "hostname": name, "fqdn": name + ".sandbox.example."}
			})
			if trunk := n.trunks.first("port_id", view.id()); trunk != nil {
				view["trunk_details"] = object{"trunk_id": trunk.id(), "sub_ports": trunk["sub_ports"]}
			}
		},
	})
}

func (n *neutron) admitPort(r *request, port, old, given object) error {
	network := n.networks.get(port.str("network_id"))
	if old == nil {
		if _, err := n.networks.find(r, port.str("network_id")); err != nil {
			return err
		}
	}
	if err := n.checkPortPolicy(r, network, old, given); err != nil {
		return err
	}
	if err := n.assignMAC(port, old); err != nil {
		return err
	}
	if old == nil || given.has("fixed_ips") {
		if err := n.assignAddresses(port, old, given.has("fixed_ips")); err != nil {
			return err
		}
	}
	if old != nil && given.has("extra_dhcp_opts") {
		port["extra_dhcp_opts"] = mergeDHCPOptions(old.children("extra_dhcp_opts"), given.children("extra_dhcp_opts"))
	}
	port["allowed_address_pairs"] = each(port.children("allowed_address_pairs"), port.pick("mac_address").with)
	port["status"] = "DOWN"
	if port.str("binding:host_id") != "" {
		port["status"] = "ACTIVE"
	}
	if err := n.securePort(r, network, port, old, given); err != nil {
		return err
	}
	return n.checkQoSPolicy(r, given)
}

// checkPortPolicy keeps for the owner of a network what could harm its other users.
func (n *neutron) checkPortPolicy(r *request, network, old, given object) error {
	if old != nil && given.has("mac_address") && !r.admin {
		return disallowed("update_port:mac_address")
	}
	if r.owns(network.str("project_id")) {
		return nil
	}
	picksAddress := slices.ContainsFunc(given.children("fixed_ips"), func(ip object) bool { return ip.has("ip_address") })
	if old == nil && !n.isShared(r, network) || picksAddress || given.has("mac_address") || given.has("port_security_enabled") ||
		len(given.children("allowed_address_pairs")) > 0 || isTrusted(given) {
		return disallowed("this port on another project's network")
	}
	return nil
}

// isTrusted tells whether the port is part of the network itself.
func isTrusted(port object) bool { return strings.HasPrefix(port.str("device_owner"), "network:") }

func (n *neutron) assignMAC(port, old object) error {
	if port["mac_address"] == nil {
		mac := net.HardwareAddr{0xfa, 0x16, 0x3e, 0, 0, 0}
		for port["mac_address"] == nil || n.ports.first("mac_address", mac.String()) != nil {
			rand.Read(mac[3:])
			port["mac_address"] = mac.String()
		}
	}
	if old != nil && old["mac_address"] != port["mac_address"] && old.str("binding:host_id") != "" {
		return clash("PortBound", "Unable to complete operation on port %s, port is already bound.", port.id())
	}
	for _, other := range n.ports.where("mac_address", port.str("mac_address")) {
		if other.id() != port.id() && other["network_id"] == port["network_id"] {
			return clash("MacAddressInUse", "Unable to complete operation for network %s. The mac address %s is in use.", port["network_id"], port["mac_address"])
		}
	}
	return nil
}

// mergeDHCPOptions applies an update, which names only the options that change. Null removes one.
func mergeDHCPOptions(options, changes []object) []object {
	for _, change := range changes {
		options = those(options, func(o object) bool { return o.key("opt_name", "ip_version") != change.key("opt_name", "ip_version") })
		if change["opt_value"] != nil {
			options = append(options, change)
		}
	}
	return options
}

func (n *neutron) securePort(r *request, network, port, old, given object) error {
	if port["port_security_enabled"] == nil {
		port["port_security_enabled"] = network.flag("port_security_enabled") && !isTrusted(port)
	}
	secured := port.flag("port_security_enabled")
	port["security_groups"] = union(port.strs("security_groups"))
	if old == nil && !given.has("security_groups") && secured {
		port["security_groups"] = []string{n.defaultGroup(r, port.str("project_id")).id()}
	}
	for _, id := range given.strs("security_groups") {
		if _, err := n.groups.find(r, id); err != nil {
			return err
		}
	}
	switch {
	case secured:
	case len(given.strs("security_groups")) > 0:
		return refuse(http.StatusBadRequest, "PortSecurityAndIPRequiredForSecurityGroups",
			"Port security must be enabled and port must have an IP address in order to use security groups.")
	case len(port.strs("security_groups")) > 0:
		return clash("PortSecurityPortHasSecurityGroup", "Port has security group associated. Cannot disable port security or IP address until security group is removed.")
	case len(port.children("allowed_address_pairs")) > 0:
		return clash("AddressPairAndPortSecurityRequired", "Port Security must be enabled in order to have allowed address pairs on a port.")
	}
	return nil
}

func (n *neutron) releasePort(_ *request, port object) error {
	owner, device := port.str("device_owner"), port.str("device_id")
	if owner == floatingOwner && n.floatingIPs.get(device) != nil || (owner == interfaceOwner || owner == gatewayOwner) && n.routers.get(device) != nil {
		return clash("ServicePortInUse", "Port %s cannot be deleted directly via the port API: has device owner %s.", port.id(), owner)
	}
	if trunk := n.trunks.first("port_id", port.id()); trunk != nil {
		return clash("PortInUseAsTrunkParent", "Port %s is currently a parent port for trunk %s.", port.id(), trunk.id())
	}
	if trunk := n.trunks.first("_ports", port.id()); trunk != nil {
		return clash("PortInUseAsSubPort", "Port %s is currently a subport for trunk %s.", port.id(), trunk.id())
	}
	for _, ip := range n.floatingIPs.where("port_id", port.id()) {
		n.floatingIPs.change(ip.id(), unassociated)
	}
	return nil
}
