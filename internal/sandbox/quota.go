package sandbox

import "net/http"

// routeQuota serves the limits of each project. There are none until an admin sets them.
func routeQuota(s *service, path, key string, quotas map[string]object, resources ...string) {
	limits, unlimited := schema{"force": {is: boolean}}, object{}
	for _, resource := range resources {
		limits[resource], unlimited[resource] = field{is: atLeast(-1)}, -1
	}
	show := func(r *request) (any, error) {
		if !r.owns(r.path("id")) {
			return nil, disallowed("get_quota")
		}
		return object{key: unlimited.with(quotas[r.path("id")])}, nil
	}
	s.route("GET "+path, http.StatusOK, show)
	s.route("PUT "+path, http.StatusOK, adminOnly("update_quota", func(r *request) (any, error) {
		given, err := r.read(key, limits, updating)
		if err != nil {
			return nil, err
		}
		quotas[r.path("id")] = quotas[r.path("id")].with(given.pick(resources...))
		return show(r)
	}))
}

// exceeds tells whether total is more of a resource than quota allows.
func exceeds(quota object, resource string, total int) bool {
	limit := limitOf(quota, resource)
	return limit >= 0 && total > limit
}

// limitOf is a quota as the services report it, with -1 for none.
func limitOf(quota object, resource string) int {
	if limit, set := quota[resource].(int); set {
		return limit
	}
	return -1
}

func (n *nova) showLimits(r *request) (any, error) {
	quota, flavors := n.quotas[r.project], n.flavorsInUse(r.project)
	return object{"limits": object{"rate": []any{}, "absolute": object{
		"maxTotalInstances": limitOf(quota, "instances"), "totalInstancesUsed": len(flavors),
		"maxTotalCores": limitOf(quota, "cores"), "totalCoresUsed": sum(flavors, "vcpus"),
		"maxTotalRAMSize": limitOf(quota, "ram"), "totalRAMUsed": sum(flavors, "ram"),
	}}}, nil
}

func (n *nova) flavorsInUse(project string) []object {
	return each(n.servers.where("_project", project), func(server object) object { return server.child("_flavor") })
}

func (c *cinder) showLimits(r *request) (any, error) {
	quota, have := c.quotas[r.project], c.volumes.where("_project", r.project)
	return object{"limits": object{"rate": []any{}, "absolute": object{
		"maxTotalVolumes": limitOf(quota, "volumes"), "totalVolumesUsed": len(have),
		"maxTotalVolumeGigabytes": limitOf(quota, "gigabytes"), "totalGigabytesUsed": sum(have, "size"),
	}}}, nil
}

func (n *neutron) showQuotaDetails(r *request) (any, error) {
	project, details := r.path("id"), object{}
	if !r.owns(project) {
		return nil, disallowed("get_quota")
	}
	for _, c := range []*collection{n.networks, n.subnets, n.ports, n.routers, n.floatingIPs, n.groups, n.rules} {
		details[c.one] = object{"limit": limitOf(n.quotas[project], c.one), "used": c.count("project_id", project), "reserved": 0}
	}
	return object{"quota": details}, nil
}
