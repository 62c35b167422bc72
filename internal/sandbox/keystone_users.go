package sandbox

import "net/http"

func (k *keystone) routeUsers() {
	users := each(union(each(accounts, func(a account) string { return a.user })), func(name string) object {
		return object{"id": stableID("user", name), "name": name, "domain_id": "default", "enabled": true}
	})
	k.route("GET /v3/users", http.StatusOK, adminOnly("identity:list_users", func(r *request) (any, error) {
		named := those(users, func(user object) bool { return r.wants("name", user.str("name")) })
		return object{"users": named, "links": object{"next": nil, "previous": nil}}, nil
	}))
	k.route("GET /v3/users/{id}", http.StatusOK, func(r *request) (any, error) {
		id := r.path("id")
		if !r.admin && id != r.user {
			return nil, disallowed("identity:get_user")
		}
		for _, user := range users {
			if user.id() == id {
				return object{"user": user}, nil
			}
		}
		return nil, notFound("Could not find user: %s.", id)
	})
}
