package sandbox

func (n *neutron) addQoS() {
	n.qosPolicies = n.standard(&collection{
		one: "policy", many: "policies", path: "qos/policies", title: "QosPolicy", missing: "QoS policy %s could not be found.",
		schema: schema{"name": nameField, "shared": {is: boolean, def: false}, "is_default": {is: boolean, def: false}},
		admit:  func(r *request, _, _, _ object) error { return qosAdmin(r) },
		shared: n.isShared, release: n.releaseQoSPolicy,
		dress: func(r *request, view object) {
			view["shared"] = n.isShared(r, view)
			view["rules"] = each(n.bandwidthRules.where("qos_policy_id", view.id()), func(rule object) object {
				return rule.pick("id", "qos_policy_id", "max_kbps", "max_burst_kbps", "direction").with(object{"type": "bandwidth_limit"})
			})
		},
	})
	n.bandwidthRules = n.plain(&collection{
		one: "bandwidth_limit_rule", many: "bandwidth_limit_rules", path: "qos/policies/{parent}/bandwidth_limit_rules",
		title: "QosRule", missing: "QoS rule %s could not be found.", parent: n.qosPolicies, parentKey: "qos_policy_id",
		schema: schema{
			"max_kbps":       {is: atLeast(0), required: true},
			"max_burst_kbps": {is: atLeast(0), def: 0},
			"direction":      {is: oneOf("ingress", "egress"), def: "egress"},
			"project_id":     {unstored: true}, "tenant_id": {unstored: true}, "qos_policy_id": {unstored: true},
			"created_at": {unstored: true}, "updated_at": {unstored: true},
		},
		admit:   n.admitBandwidthRule,
		release: func(r *request, _ object) error { return qosAdmin(r) },
		shared:  func(r *request, rule object) bool { return n.isShared(r, n.qosPolicies.get(rule.str("qos_policy_id"))) },
	})
}

// qosAdmin applies Neutron's default policy: users attach policies, and only admins write them.
func qosAdmin(r *request) error {
	if !r.admin {
		return disallowed("writing a QoS policy")
	}
	return nil
}

func (n *neutron) admitBandwidthRule(r *request, rule, _, _ object) error {
	for _, other := range n.bandwidthRules.where("qos_policy_id", rule.str("qos_policy_id")) {
		if other.id() != rule.id() && other["direction"] == rule["direction"] {
			return clash("QoSRulesConflict", "Rule bandwidth_limit conflicts with rule %s which already exists in QoS Policy %s.", other.id(), rule["qos_policy_id"])
		}
	}
	return qosAdmin(r)
}

func (n *neutron) releaseQoSPolicy(r *request, policy object) error {
	for _, c := range []*collection{n.networks, n.ports, n.floatingIPs} {
		if user := c.first("qos_policy_id", policy.id()); user != nil {
			return clash("QosPolicyInUse", "QoS Policy %s is used by %s %s.", policy.id(), c.one, user.id())
		}
	}
	n.bandwidthRules.purge("qos_policy_id", policy.id())
	n.grants.purge("object_id", policy.id())
	return qosAdmin(r)
}

func (n *neutron) checkQoSPolicy(r *request, given object) (err error) {
	if id := given.str("qos_policy_id"); id != "" {
		_, err = n.qosPolicies.find(r, id)
	}
	return err
}
