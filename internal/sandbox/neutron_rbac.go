package sandbox

import "slices"

func (n *neutron) addGrants() {
	n.grants = n.plain(&collection{
		one: "rbac_policy", many: "rbac_policies", path: "rbac-policies",
		title: "RbacPolicy", missing: "RBAC policy of ID %s could not be found.",
		schema: schema{
			"object_type":   {is: oneOf("network", "qos_policy", "security_group", "subnetpool"), required: true, fixed: true},
			"object_id":     fixedID,
			"action":        {is: shortText, required: true, fixed: true},
			"target_tenant": {is: shortText, required: true},
			"created_at":    {unstored: true}, "updated_at": {unstored: true},
		},
		admit: n.admitGrant, release: func(_ *request, grant object) error { return n.checkGrantUnused(grant) },
	})
}

// granted tells whether an RBAC policy lets project use o in that way.
func (n *neutron) granted(project string, o object, action string) bool {
	return slices.ContainsFunc(n.grants.where("object_id", o.id()), func(grant object) bool {
		return grant["action"] == action && (grant["target_tenant"] == "*" || grant["target_tenant"] == project)
	})
}

func (n *neutron) admitGrant(r *request, grant, old, _ object) error {
	kind, action := grant.str("object_type"), grant.str("action")
	c := map[string]*collection{"network": n.networks, "qos_policy": n.qosPolicies, "security_group": n.groups, "subnetpool": n.subnetPools}[kind]
	target, err := c.find(r, grant.str("object_id"))
	switch {
	case grant["target_tenant"] == "*" && !r.admin:
		return disallowed("sharing with every project")
	case err != nil:
		return err
	case !r.owns(target.str("project_id")):
		return invalidInput("Only admins can manipulate policies on objects they do not own")
	case action != "access_as_shared" && (action != "access_as_external" || kind != "network"):
		return invalidInput("Invalid action '%s' for object type '%s'", action, kind)
	}
	grant["_meaning"] = grant.key("object_id", "action", "target_tenant")
	if twin := n.grants.first("_meaning", grant.str("_meaning")); twin != nil && twin.id() != grant.id() {
		return clash("DuplicateRbacPolicy", "An RBAC policy already exists with those values.")
	}
	if old != nil && old["target_tenant"] != grant["target_tenant"] && grant["target_tenant"] != "*" {
		return n.checkGrantUnused(old)
	}
	return nil
}

func (n *neutron) checkGrantUnused(grant object) error {
	if network := n.networks.get(grant.str("object_id")); n.usedByOthers(network, grant.str("target_tenant")) {
		return clash("RbacPolicyInUse", "RBAC policy on object %s cannot be removed because other objects depend on it.", network.id())
	}
	return nil
}
