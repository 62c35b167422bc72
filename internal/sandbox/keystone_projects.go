package sandbox

import "net/http"

func (k *keystone) routeProjects() {
	k.route("GET /v3/auth/projects", http.StatusOK, func(r *request) (any, error) {
		return listProjects(func(a account) bool { return a.caller().user == r.user }), nil
	})
	k.route("GET /v3/projects", http.StatusOK, adminOnly("identity:list_projects", func(r *request) (any, error) {
		return listProjects(func(a account) bool { return r.wants("name", a.project) }), nil
	}))
	k.route("GET /v3/projects/{id}", http.StatusOK, at(findProject, func(_ *request, a account) (any, error) {
		return object{"project": viewProject(a)}, nil
	}))
}

func findProject(r *request, id string) (account, error) {
	if !r.owns(id) {
		return account{}, disallowed("identity:get_project")
	}
	for _, a := range accounts {
		if a.caller().project == id {
			return a, nil
		}
	}
	return account{}, notFound("Could not find project: %s.", id)
}

func listProjects(keep func(account) bool) object {
	projects := []object{}
	for _, a := range accounts {
		if keep(a) {
			projects = append(projects, viewProject(a))
		}
	}
	return object{"projects": projects, "links": object{"next": nil, "previous": nil}}
}

func viewProject(a account) object {
	return object{"id": a.caller().project, "name": a.project, "domain_id": "default", "enabled": true, "description": ""}
}
