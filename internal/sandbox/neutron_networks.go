package sandbox

import (
	"net/http"
	"slices"
)

const (
	networkType     = "provider:network_type"
	physicalNetwork = "provider:physical_network"
	segmentationID  = "provider:segmentation_id"
)

var (
	vlanNetworks = []string{"physnet1", "physnet2"}
	dnsDomain    = field{is: matching(`(.+\.)?`), def: ""}
)

func (n *neutron) addNetworks() {
	n.networks = n.standard(&collection{
		one: "network", many: "networks", title: "Network", missing: "Network %s could not be found.",
		schema: schema{
			"name": nameField, "admin_state_up": enabledField, "port_security_enabled": enabledField,
			"shared":                  {is: boolean, def: false, admin: true},
			"router:external":         {is: boolean, def: false, admin: true},
			"mtu":                     {is: atLeast(0)},
			"dns_domain":              dnsDomain,
			"qos_policy_id":           optionalID,
			"availability_zone_hints": {is: setOf[string](shortText), def: []string{}, fixed: true},
			networkType:               {is: shortText, admin: true, private: true},
			physicalNetwork:           {is: text(64), admin: true, private: true},
			segmentationID:            {is: atLeast(0), admin: true, private: true},
			"status":                  {def: "ACTIVE"},
			"subnets":                 computed,
		},
		admit: n.admitNetwork, release: n.releaseNetwork,
		shared: func(r *request, network object) bool { return n.isShared(r, network) || n.isExternal(r, network) },
		dress: func(r *request, view object) {
			view["subnets"] = pluck(n.subnets.where("network_id", view.id()), "id")
			view["shared"], view["router:external"] = n.isShared(r, view), n.isExternal(r, view)
		},
	})
}

// isShared is for any object that has a shared flag or can be granted.
func (n *neutron) isShared(r *request, o object) bool {
	return o.flag("shared") || n.granted(r.project, o, "access_as_shared")
}

func (n *neutron) isExternal(r *request, network object) bool {
	return network.flag("router:external") || n.granted(r.project, network, "access_as_external")
}

func (n *neutron) admitNetwork(r *request, network, old, given object) error {
	if err := n.admitSegment(network, old, given); err != nil {
		return err
	}
	most := 1500
	if network[networkType] == "vxlan" {
		most = 1450
	}
	if network.num("mtu") == 0 {
		network["mtu"] = most
	}
	if network.num("mtu") > most {
		return invalidInput("Requested MTU is too big, maximum is %d", most)
	}
	if old.flag("shared") && !network.flag("shared") && n.usedByOthers(network, "*") {
		return clash("InvalidSharedSetting", "Unable to reconfigure sharing settings for network %s. Multiple tenants are using it.", old["name"])
	}
	return n.checkQoSPolicy(r, given)
}

func (n *neutron) admitSegment(network, old, given object) error {
	segment := given.pick(networkType, physicalNetwork, segmentationID)
	if old != nil {
		for key, v := range segment {
			if v != old[key] {
				return invalidInput("Plugin does not support updating provider attributes")
			}
		}
		return nil
	}
	switch kind := network.str(networkType); {
	case kind == "" && len(segment) > 0:
		return invalidInput("network_type required")
	case kind == "flat" && !segment.has(physicalNetwork):
		return invalidInput("physical_network required for flat provider network")
	case kind == "flat" && segment.has(segmentationID):
		return invalidInput("segmentation_id prohibited for flat provider network")
	case kind == "vxlan" && segment.has(physicalNetwork):
		return invalidInput("provider:physical_network specified for vxlan network")
	case kind == "vlan" && segment.has(physicalNetwork) && !slices.Contains(vlanNetworks, network.str(physicalNetwork)):
		return invalidInput("physical_network '%s' unknown for VLAN provider network", network[physicalNetwork])
	case kind == "vlan" && !segment.has(physicalNetwork) && segment.has(segmentationID):
		return invalidInput("segmentation_id requires physical_network for VLAN provider network")
	case kind == "":
		network[networkType] = "vxlan"
	case !slices.Contains([]string{"flat", "vlan", "vxlan"}, kind):
		return invalidInput("network_type value '%s' not supported", kind)
	}
	if network[networkType] != "flat" && !segment.has(segmentationID) {
		for network[segmentationID] == nil || n.networks.first("_segment", segmentKey(network)) != nil {
			n.segments++
			network[segmentationID] = n.segments
		}
	}
	network["_segment"] = segmentKey(network)
	if n.networks.first("_segment", segmentKey(network)) != nil {
		kind := map[string]string{"flat": "FlatNetworkInUse", "vlan": "VlanIdInUse", "vxlan": "TunnelIdInUse"}[network.str(networkType)]
		return refuse(http.StatusConflict, kind, "Unable to create the network. The segment %s is in use.", segmentKey(network))
	}
	return nil
}

func segmentKey(network object) string {
	return network.key(networkType, physicalNetwork, segmentationID)
}

// usedByOthers tells whether project, or with "*" anyone but the owner, has a port on the network.
func (n *neutron) usedByOthers(network object, project string) bool {
	return slices.ContainsFunc(n.ports.where("network_id", network.id()), func(port object) bool {
		user := port.str("project_id")
		return user != "" && user != network["project_id"] && (project == "*" || user == project)
	})
}

func (n *neutron) releaseNetwork(_ *request, network object) error {
	if n.ports.first("network_id", network.id()) != nil {
		return clash("NetworkInUse", "Unable to complete operation on network %s. There are one or more ports still in use on the network.", network.id())
	}
	n.subnets.purge("network_id", network.id())
	n.grants.purge("object_id", network.id())
	return nil
}
