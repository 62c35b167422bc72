package sandbox

import (
	"net/http"
	"slices"
)

var subports = listOf[object](record(schema{
	"port_id": {is: anID, required: true}, "segmentation_type": {is: oneOf("vlan", "inherit")}, "segmentation_id": {is: between(1, 4094)},
}))

func (n *neutron) addTrunks() {
	n.trunks = n.standard(&collection{
		one: "trunk", many: "trunks", title: "Trunk", missing: "Trunk %s could not be found.",
		schema: schema{
			"name": nameField, "admin_state_up": enabledField, "port_id": fixedID,
			"sub_ports": {is: subports, def: []object{}, fixed: true},
			"status":    {def: "DOWN"},
		},
		admit: n.admitTrunk,
	})
	n.route("GET /v2.0/trunks/{id}/get_subports", http.StatusOK, at(n.trunks.find, func(_ *request, trunk object) (any, error) {
		return trunk.pick("sub_ports"), nil
	}))
	n.routeSubports("add_subports", func(have, named []object) ([]object, error) { return slices.Concat(have, named), nil })
	n.routeSubports("remove_subports", func(have, named []object) ([]object, error) {
		for _, id := range pluck(named, "port_id") {
			if !slices.Contains(pluck(have, "port_id"), id) {
				return nil, refuse(http.StatusNotFound, "SubPortNotFound", "SubPort on port %s cannot be found on the trunk.", id)
			}
			have = those(have, func(sub object) bool { return sub["port_id"] != id })
		}
		return have, nil
	})
}

func (n *neutron) routeSubports(action string, apply func(have, named []object) ([]object, error)) {
	n.route("PUT /v2.0/trunks/{id}/"+action, http.StatusOK, at(n.trunks.findOwn, func(r *request, trunk object) (any, error) {
		in, err := r.readBare(schema{"sub_ports": {is: subports, required: true}}, creating)
		if err != nil {
			return nil, err
		}
		if !trunk.flag("admin_state_up") {
			return nil, clash("TrunkDisabled", "Trunk %s is currently disabled.", trunk.id())
		}
		if in["sub_ports"], err = apply(trunk.children("sub_ports"), in.children("sub_ports")); err != nil {
			return nil, err
		}
		if trunk, err = n.trunks.update(r, trunk, in); err != nil {
			return nil, err
		}
		return n.trunks.view(r, trunk), nil
	}))
}

func (n *neutron) admitTrunk(r *request, trunk, old, _ object) error {
	subs := trunk.children("sub_ports")
	ports := append([]string{trunk.str("port_id")}, pluck(subs, "port_id")...)
	for i, id := range ports {
		port, err := n.ports.find(r, id)
		if err != nil {
			return err
		}
		other := n.trunks.first("_ports", id)
		taken := other != nil && other.id() != trunk.id() || slices.Contains(ports[:i], id)
		switch {
		case i == 0 && taken:
			return clash("ParentPortInUse", "Port %s is currently in use and is not eligible for use as a parent port.", id)
		case taken:
			return clash("TrunkPortInUse", "Port %s is in use by another trunk.", id)
		case i > 0 && port["device_id"] != "" && !slices.Contains(old.strs("_ports"), id):
			return clash("PortInUse", "Unable to complete operation on port %s for network %s. Port already has an attached device %s.", id, port["network_id"], port["device_id"])
		}
	}
	for i, sub := range subs {
		if !sub.has("segmentation_id") || sub["segmentation_type"] != "vlan" {
			return invalidInput("Invalid subport details '%v': missing segmentation information", sub)
		}
		if slices.ContainsFunc(subs[:i], func(o object) bool { return o["segmentation_id"] == sub["segmentation_id"] }) {
			return clash("DuplicateSubPort", "segmentation_type vlan and segmentation_id %d already in use on trunk %s.", sub["segmentation_id"], trunk.id())
		}
	}
	trunk["_ports"] = ports
	return nil
}
