package sandbox

import (
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// nova schedules onto a single host, as the lab does.
type nova struct {
	*service
	servers, attachments, flavors, keyPairs, groups *store
	findServer, findGroup                           func(*request, string) (object, error)
	quotas                                          map[string]object
	slots                                           int // counts the ports ever plugged
}

const host = "sandbox"

var (
	novaName     = matching(`(?s)\S(.*\S)?`)
	novaMetadata = mapOf(matching(`[a-zA-Z0-9-_:. ]+`), shortText)
	novaTag      = matching(`[^,/]{1,60}`)
)

func newNova(c *Cloud) *nova {
	n := &nova{
		servers: newStore(c, true), attachments: newStore(c, false), flavors: newStore(c, false),
		keyPairs: newStore(c, false), groups: newStore(c, false), quotas: map[string]object{},
		service: c.serve(&service{
			kind: "compute", name: "nova", prefix: "/compute", endpoint: "/v2.1",
			major: 2, oldest: 1, newest: 93, wording: jsonSchemaWording, explain: explainFault,
		}),
	}
	n.findServer = n.servers.finder("Instance %s could not be found.")
	n.findGroup = n.groups.finder("Instance group %s could not be found.")
	n.discovery("", http.StatusOK, func(root string) object { return object{"versions": []object{n.describe("v2.1", root+"/v2.1/")}} })
	n.discovery("/v2.1", http.StatusOK, func(root string) object { return object{"version": n.describe("v2.1", root+"/v2.1/")} })
	n.route("GET /v2.1/limits", http.StatusOK, n.showLimits)
	routeQuota(n.service, "/v2.1/os-quota-sets/{id}", "quota_set", n.quotas, "instances", "cores", "ram")
	routeZones(n.service, "/v2.1/os-availability-zone")
	n.routeFlavors()
	n.routeKeyPairs()
	n.routeGroups()
	n.routeServers()
	n.routeActions()
	n.routeInterfaces()
	n.routeAttachments()
	return n
}

func routeZones(s *service, path string) {
	list := func(*request) (any, error) {
		return object{"availabilityZoneInfo": []object{{"zoneName": zone, "zoneState": object{"available": true}, "hosts": nil}}}, nil
	}
	s.route("GET "+path, http.StatusOK, list)
	s.route("GET "+path+"/detail", http.StatusOK, adminOnly("os-availability-zone:detail", list))
}

func (n *nova) routeGroups() {
	const path = "/v2.1/os-server-groups"
	n.route("POST "+path, http.StatusOK, n.createGroup)
	n.route("GET "+path, http.StatusOK, func(r *request) (any, error) {
		groups := those(n.groups.rows.all(), func(g object) bool { return g["_project"] == r.project || r.admin && r.query.Has("all_projects") })
		return object{"server_groups": each(groups, func(g object) object { return n.viewGroup(r, g) })}, nil
	})
	n.route("GET "+path+"/{id}", http.StatusOK, at(n.findGroup, func(r *request, group object) (any, error) {
		return object{"server_group": n.viewGroup(r, group)}, nil
	}))
	n.route("DELETE "+path+"/{id}", http.StatusNoContent, at(n.findGroup, func(_ *request, group object) (any, error) {
		n.groups.remove(group.id())
		return nil, nil
	}))
}

func (n *nova) createGroup(r *request) (any, error) {
	policies := []string{"affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity"}
	if r.version < 15 {
		policies = slices.DeleteFunc(policies, func(p string) bool { return strings.HasPrefix(p, "soft-") })
	}
	in, err := r.read("server_group", schema{
		"name":     {is: novaName, required: true},
		"policies": {is: listOf[string](oneOf(policies...)), required: true, before: 64},
		"policy":   {is: oneOf(policies...), required: true, since: 64},
		"rules":    {is: record(schema{"max_server_per_host": {is: atLeast(1)}}), since: 64},
	}, creating)
	if err != nil {
		return nil, err
	}
	chosen := append(in.values("policy"), in.strs("policies")...)
	switch {
	case len(chosen) != 1:
		return nil, badRequest(n.wording.invalid, "policies", "There must be exactly one.")
	case len(in.child("rules")) > 0 && chosen[0] != "anti-affinity":
		return nil, badRequest("Only anti-affinity policy supports rules.")
	}
	group := n.groups.put(object{
		"id": uuid.NewString(), "name": in["name"], "policy": chosen[0], "rules": in.child("rules").with(nil),
		"project_id": r.project, "user_id": r.user, "_project": r.project,
	})
	return object{"server_group": n.viewGroup(r, group)}, nil
}

func (n *nova) viewGroup(r *request, group object) object {
	view := group.shown().with(object{"members": pluck(n.servers.where("_group", group.id()), "id")})
	if r.version < 64 {
		return view.omit("policy", "rules").with(object{"policies": group.values("policy"), "metadata": object{}})
	}
	return view
}
