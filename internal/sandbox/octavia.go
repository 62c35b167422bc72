package sandbox

import (
	"cmp"
	"net/http"
)

// octavia lets one change at a time into each load balancer, and refuses others until that has settled.
// Every object keeps the ID of its load balancer under _balancer.
type octavia struct {
	*service
	dialect                                        *dialect
	balancers, listeners, pools, members, monitors *collection
}

const (
	provisioning  = "provisioning_status"
	parentMissing = "ParentMissing"
)

func addOctavia(c *Cloud) {
	o := &octavia{service: c.serve(&service{
		kind: "load-balancer", name: "octavia", prefix: "/load-balancer",
		explain: explainOctavia,
		wording: wording{
			unknown:  "Unknown attribute for argument: %s",
			readOnly: "Unknown attribute for argument: %s",
			missing:  "Invalid input for field/attribute %s. Value: 'None'. Mandatory field missing.",
			invalid:  "Invalid input for field/attribute %s. %v",
		},
	})}
	owner := field{is: shortText, fixed: true}
	o.dialect = &dialect{layout: "2006-01-02T15:04:05", pageSize: 1000, retire: o.retire, common: schema{
		"id": computed, "project_id": owner, "tenant_id": owner, "created_at": computed, "updated_at": computed,
		"name": {is: nullable(shortText), def: ""}, "admin_state_up": enabledField, "tags": {is: listOf[string](shortText), def: []string{}},
		provisioning: computed, "operating_status": {def: "OFFLINE"},
	}}
	o.discovery("", http.StatusOK, func(root string) object {
		return object{"versions": []object{{"id": "v2.26", "status": "CURRENT", "links": selfLinks(root + "/v2")}}}
	})
	o.addBalancers()
	o.addListeners()
	o.addPools()
	o.addMembers()
	o.addMonitors()
}

// explainOctavia has a second form for a missing pool in the path of a member, which the web framework answers.
func explainOctavia(f *refusal) any {
	if f.kind == parentMissing {
		return object{"code": f.status, "title": "Bad Request", "description": f.message}
	}
	return object{"faultcode": "Client", "faultstring": f.message, "debuginfo": nil}
}

// add serves c, and makes every write to it take the lock of its load balancer.
func (o *octavia) add(c *collection) *collection {
	c.stored = func(_ *request, item, old object) error {
		pending := "PENDING_UPDATE"
		if old == nil {
			pending = "PENDING_CREATE"
		}
		if old != nil || c != o.balancers {
			if err := o.checkMutable(item); err != nil {
				return err
			}
		}
		o.hold(c, item, pending, func() {
			status := map[bool]string{true: "ONLINE", false: "OFFLINE"}[item.flag("admin_state_up")]
			c.change(item.id(), object{provisioning: "ACTIVE", "operating_status": status})
		})
		return nil
	}
	vet := c.release
	c.release = func(r *request, item object) error {
		if err := o.checkMutable(item); err != nil || vet == nil {
			return err
		}
		return vet(r, item)
	}
	o.open(o.dialect, c)
	o.routeCollection("/v2/lbaas/", c)
	o.routeCollection("/v2.0/lbaas/", c)
	return c
}

func (o *octavia) checkMutable(item object) error {
	if id := item.str("_balancer"); o.balancers.get(id)[provisioning] != "ACTIVE" {
		return conflict("Load Balancer %s is immutable and cannot be updated.", id)
	}
	return nil
}

// hold marks item and its load balancer as pending until finish has run.
func (o *octavia) hold(c *collection, item object, pending string, finish func()) {
	o.balancers.change(item.str("_balancer"), object{provisioning: "PENDING_UPDATE"})
	c.change(item.id(), object{provisioning: pending})
	o.cloud.later(func() {
		o.balancers.change(item.str("_balancer"), object{provisioning: "ACTIVE"})
		finish()
	})
}

// retire removes item, and all that cannot exist without it.
func (o *octavia) retire(c *collection, item object) {
	o.hold(c, item, "PENDING_DELETE", func() {
		c.remove(item.id())
		switch c {
		case o.balancers:
			o.cloud.neutron.ports.purge("device_id", "lb-"+item.id())
			for _, children := range []*collection{o.listeners, o.pools, o.members, o.monitors} {
				children.purge("_balancer", item.id())
			}
		case o.pools:
			o.members.purge("_pool", item.id())
			o.monitors.purge("_pool", item.id())
			for _, listener := range o.listeners.where("default_pool_id", item.id()) {
				o.listeners.change(listener.id(), object{"default_pool_id": nil})
			}
		}
	})
}

// refs is how Octavia shows related objects.
func refs(items ...object) []object {
	return each(items, func(item object) object { return item.pick("id") })
}

func (o *octavia) addBalancers() {
	given := field{is: anID, fixed: true}
	o.balancers = o.add(&collection{
		one: "loadbalancer", many: "loadbalancers", missing: "Load Balancer %s not found.",
		schema: schema{
			"description": octaviaText, "vip_subnet_id": given, "vip_network_id": given, "vip_port_id": given,
			"vip_address": {is: anAddress, fixed: true}, "vip_qos_policy_id": optionalID, "flavor_id": given,
			"provider": {is: shortText, def: "lab", fixed: true}, "availability_zone": {is: nullable(shortText), fixed: true},
		},
		admit: o.admitBalancer,
		release: func(r *request, balancer object) error {
			if !r.asks("cascade") && (o.listeners.first("_balancer", balancer.id()) != nil || o.pools.first("_balancer", balancer.id()) != nil) {
				return badRequest("Validation failure: Cannot delete Load Balancer %s - it has children", balancer.id())
			}
			return nil
		},
		dress: func(_ *request, view object) {
			view["listeners"], view["pools"] = refs(o.listeners.where("_balancer", view.id())...), refs(o.pools.where("_balancer", view.id())...)
		},
	})
}

func (o *octavia) admitBalancer(r *request, balancer, old, _ object) error {
	if old != nil {
		return nil
	}
	switch {
	case balancer["provider"] != "lab":
		return badRequest("Provider '%s' is not enabled.", balancer["provider"])
	case balancer["flavor_id"] != nil:
		return badRequest("Validation failure: Invalid flavor_id.")
	case balancer["availability_zone"] != nil:
		return badRequest("Validation failure: Invalid availability zone.")
	}
	port, err := o.vipPort(r, balancer)
	if err != nil {
		return asBadRequest(err)
	}
	if len(port.children("fixed_ips")) == 0 {
		return badRequest("Validation failure: Supplied network does not contain a subnet.")
	}
	ip := port.children("fixed_ips")[0]
	balancer["vip_port_id"], balancer["vip_network_id"] = port.id(), port["network_id"]
	balancer["vip_subnet_id"], balancer["vip_address"], balancer["_balancer"] = ip["subnet_id"], ip["ip_address"], balancer.id()
	return nil
}

// vipPort makes the port for the virtual address, unless the user brings one.
func (o *octavia) vipPort(r *request, balancer object) (object, error) {
	neutron := o.cloud.neutron
	if id := balancer.str("vip_port_id"); id != "" {
		return neutron.ports.find(r, id)
	}
	wanted := object{"name": "octavia-lb-" + balancer.id(), "device_id": "lb-" + balancer.id(), "device_owner": "Octavia", "admin_state_up": false}
	ip, network := object{}, balancer.str("vip_network_id")
	if id := balancer.str("vip_subnet_id"); id != "" {
		subnet, err := neutron.subnets.find(r, id)
		if err != nil {
			return nil, badRequest("Subnet %s not found.", id)
		}
		ip["subnet_id"], network = id, cmp.Or(network, subnet.str("network_id"))
	}
	if network == "" {
		return nil, badRequest("Validation failure: VIP must contain one of: vip_port_id, vip_network_id, vip_subnet_id.")
	}
	if balancer["vip_address"] != nil {
		ip["ip_address"] = balancer["vip_address"]
	}
	if wanted["network_id"] = network; len(ip) > 0 {
		wanted["fixed_ips"] = []object{ip}
	}
	return neutron.ports.insert(r.elevated(balancer.str("project_id")), wanted)
}
