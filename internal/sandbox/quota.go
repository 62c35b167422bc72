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
	limit, set := quota[resource].(int)
	return set && limit >= 0 && total > limit
}
