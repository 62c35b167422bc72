package sandbox

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

const (
	ephemeralDisk = "OS-FLV-EXT-DATA:ephemeral"
	publicFlavor  = "os-flavor-access:is_public"
)

var flavorSchema = schema{
	"id":          {is: nullable(matching(`[a-zA-Z0-9. _-]+`)), fixed: true},
	"name":        {is: novaName, required: true, fixed: true},
	"ram":         {is: atLeast(1), required: true, fixed: true},
	"vcpus":       {is: atLeast(1), required: true, fixed: true},
	"disk":        {is: atLeast(0), required: true, fixed: true},
	"swap":        {is: atLeast(0), def: 0, fixed: true},
	ephemeralDisk: {is: atLeast(0), def: 0, fixed: true},
	publicFlavor:  {is: boolean, def: true, fixed: true},
	"rxtx_factor": {is: aFactor, def: 1.0, fixed: true},
	"description": {is: nullable(text(65535)), since: 55},
}

func aFactor(v any) (any, error) {
	factor, err := strconv.ParseFloat(fmt.Sprint(v), 32)
	if err != nil || !(factor > 0 && factor < 1e38) {
		return nil, fmt.Errorf("'%v' is not a positive number", v)
	}
	return float32(factor), nil
}

func (n *nova) routeFlavors() {
	const path = "/v2.1/flavors"
	reply := func(r *request, flavor object) (any, error) { return object{"flavor": viewFlavor(r, flavor)}, nil }
	manage := func(h func(*request, object) (any, error)) handler {
		return adminOnly("os-flavor-manage", at(n.findFlavor, h))
	}
	n.flavors.routeListings(n.service, path, "flavors", flavorListed, viewFlavor, "id", "name", "description", "links")
	n.route("GET "+path+"/{id}", http.StatusOK, at(n.findFlavor, reply))
	n.route("POST "+path, http.StatusOK, adminOnly("os_compute_api:os-flavor-manage:create", func(r *request) (any, error) {
		in, err := r.read("flavor", flavorSchema, creating)
		if err == nil {
			in, err = n.addFlavor(in)
		}
		if err != nil {
			return nil, err
		}
		return reply(r, in)
	}))
	n.route("PUT "+path+"/{id}", http.StatusOK, since(55, manage(func(r *request, flavor object) (any, error) {
		in, err := r.read("flavor", flavorSchema, updating)
		if err != nil {
			return nil, err
		}
		return reply(r, n.flavors.change(flavor.id(), in))
	})))
	n.route("DELETE "+path+"/{id}", http.StatusAccepted, manage(func(_ *request, flavor object) (any, error) {
		n.flavors.remove(flavor.id())
		return nil, nil
	}))

	n.route("GET "+path+"/{id}/os-extra_specs", http.StatusOK, at(n.findFlavor, func(_ *request, flavor object) (any, error) {
		return flavor.pick("extra_specs"), nil
	}))
	n.route("POST "+path+"/{id}/os-extra_specs", http.StatusOK, manage(n.addExtraSpecs))
	n.route("DELETE "+path+"/{id}/os-extra_specs/{key}", http.StatusOK, manage(func(r *request, flavor object) (any, error) {
		if !flavor.child("extra_specs").has(r.path("key")) {
			return nil, notFound("Flavor %s has no extra specs with key %s.", flavor.id(), r.path("key"))
		}
		n.flavors.change(flavor.id(), object{"extra_specs": flavor.child("extra_specs").omit(r.path("key"))})
		return nil, nil
	}))

	n.route("GET "+path+"/{id}/os-flavor-access", http.StatusOK, manage(func(_ *request, flavor object) (any, error) {
		if flavor.flag(publicFlavor) {
			return nil, notFound("Access list not available for public flavors.")
		}
		return viewAccess(flavor), nil
	}))
	tenant := schema{"tenant": {is: novaName, required: true}}
	n.route("POST "+path+"/{id}/action", 0, manage(act(map[string]action{
		"addTenantAccess": {http.StatusOK, tenant, n.addAccess}, "removeTenantAccess": {http.StatusOK, tenant, n.removeAccess},
	})))
}

func (n *nova) addFlavor(in object) (object, error) {
	id := cmp.Or(in.id(), uuid.NewString())
	switch {
	case n.flavors.first("name", in.str("name")) != nil:
		return nil, conflict("Flavor with name %s already exists.", in["name"])
	case n.flavors.get(id) != nil:
		return nil, conflict("Flavor with ID %s already exists.", id)
	}
	return n.flavors.put(in.with(object{"id": id, "description": in["description"], "extra_specs": object{}})), nil
}

func mayUse(r *request, flavor object) bool {
	return r.admin || flavor.flag(publicFlavor) || slices.Contains(flavor.strs("_projects"), r.project)
}

func (n *nova) findFlavor(r *request, id string) (object, error) {
	if flavor := n.flavors.get(id); flavor != nil && mayUse(r, flavor) {
		return flavor, nil
	}
	return nil, notFound("Flavor %s could not be found.", id)
}

// flavorListed hides private flavors from an admin who does not ask for them.
func flavorListed(r *request, flavor object) bool {
	switch asked := r.query.Get("is_public"); {
	case !r.admin || strings.EqualFold(asked, "none"):
		return mayUse(r, flavor)
	case asked == "" || r.asks("is_public"):
		return flavor.flag(publicFlavor) || slices.Contains(flavor.strs("_projects"), r.project)
	}
	return !flavor.flag(publicFlavor)
}

func viewFlavor(r *request, flavor object) object {
	view := flavor.shown().with(object{"OS-FLV-DISABLED:disabled": false, "links": selfLinks(r.root() + "/v2.1/flavors/" + flavor.id())})
	if r.version < 75 && flavor["swap"] == 0 {
		view["swap"] = ""
	}
	return r.before(view, map[string]int{"description": 55, "extra_specs": 61})
}

func (n *nova) addExtraSpecs(r *request, flavor object) (any, error) {
	spelled := func(v any) (any, error) { return shortText(fmt.Sprint(v)) }
	in, err := r.readBare(schema{"extra_specs": {is: mapOf(matching(`[a-zA-Z0-9-_:. ]+`), spelled), required: true}}, creating)
	n.flavors.change(flavor.id(), object{"extra_specs": flavor.child("extra_specs").with(in.child("extra_specs"))})
	return in, err
}

func (n *nova) addAccess(_ *request, flavor, in object) (any, error) {
	switch {
	case flavor.flag(publicFlavor):
		return nil, conflict("Can not add access to a public flavor.")
	case slices.Contains(flavor.strs("_projects"), in.str("tenant")):
		return nil, conflict("Flavor access already exists for flavor %s and project %s combination.", flavor.id(), in["tenant"])
	}
	return viewAccess(n.flavors.change(flavor.id(), object{"_projects": union(flavor.strs("_projects"), in.str("tenant"))})), nil
}

func (n *nova) removeAccess(_ *request, flavor, in object) (any, error) {
	if !slices.Contains(flavor.strs("_projects"), in.str("tenant")) {
		return nil, notFound("Flavor access not found for %s / %s combination.", flavor.id(), in["tenant"])
	}
	return viewAccess(n.flavors.change(flavor.id(), object{"_projects": without(flavor.strs("_projects"), in.str("tenant"))})), nil
}

func viewAccess(flavor object) object {
	return object{"flavor_access": each(flavor.strs("_projects"), func(project string) object {
		return object{"flavor_id": flavor.id(), "tenant_id": project}
	})}
}
