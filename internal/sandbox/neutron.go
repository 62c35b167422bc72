package sandbox

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

type neutron struct {
	*service
	dialect *dialect

	networks, subnets, subnetPools, ports, routers, floatingIPs *collection
	groups, rules, trunks, qosPolicies, bandwidthRules, grants  *collection

	quotas      map[string]object     // by project; what is absent has no limit
	lastAddress map[string]netip.Addr // by subnet
	segments    int
}

var (
	nameField    = field{is: shortText, def: ""}
	enabledField = field{is: boolean, def: true}
	fixedID      = field{is: anID, required: true, fixed: true}
	optionalID   = field{is: nullable(anID)}
	// A computed field is shown and can be filtered by, and is never set by a client.
	computed = field{}
)

var neutronExtensions = []string{"allowed-address-pairs", "binding", "dns-integration", "ext-gw-mode", "external-net",
	"extra_dhcp_opt", "extraroute", "extraroute-atomic", "filter-validation", "net-mtu", "net-mtu-writable", "pagination",
	"port-security", "project-id", "provider", "qos", "quotas", "rbac-policies", "router", "security-group",
	"standard-attr-description", "standard-attr-revisions", "standard-attr-tag", "standard-attr-timestamp",
	"stateful-security-group", "subnet_allocation", "subnetpool-prefix-ops", "trunk", "trunk-details"}

func newNeutron(c *Cloud) *neutron {
	n := &neutron{quotas: map[string]object{}, lastAddress: map[string]netip.Addr{}, service: c.serve(&service{
		kind: "network", name: "neutron", prefix: "/network", explain: explainNeutron,
		wording: wording{
			unknown:  "Unrecognized attribute(s) '%s'",
			missing:  "Failed to parse request. Required attribute '%s' not specified",
			readOnly: "Cannot update read-only attribute %s",
			invalid:  "Invalid input for %s. Reason: %v.",
		},
	})}
	owner := field{is: shortText, fixed: true}
	n.dialect = &dialect{layout: isoTime, allow: n.withinQuota, common: schema{"id": computed, "project_id": owner, "tenant_id": owner}}
	n.discovery("", http.StatusOK, func(root string) object {
		return object{"versions": []object{{"id": "v2.0", "status": "CURRENT", "links": selfLinks(root + "/v2.0/")}}}
	})
	n.routeExtensions()
	n.routeQuotas()
	n.addNetworks()
	n.addSubnets()
	n.addSubnetPools()
	n.addSecurityGroups()
	n.addPorts()
	n.addRouters()
	n.addFloatingIPs()
	n.addTrunks()
	n.addQoS()
	n.addGrants()
	return n
}

func explainNeutron(f *refusal) any {
	kind := cmp.Or(f.kind, map[int]string{
		http.StatusBadRequest: "HTTPBadRequest", http.StatusNotFound: "HTTPNotFound", http.StatusConflict: "HTTPConflict",
	}[f.status])
	return object{"NeutronError": object{"type": kind, "message": f.message, "detail": ""}}
}

func invalidInput(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "InvalidInput", "Invalid input for operation: "+format+".", args...)
}

func badResource(resource, format string, args ...any) error {
	return refuse(http.StatusBadRequest, "BadRequest", "Bad "+resource+" request: "+format+".", args...)
}

func clash(kind, format string, args ...any) error {
	return refuse(http.StatusConflict, kind, format, args...)
}

// plain serves a collection that lacks Neutron's standard attributes.
func (n *neutron) plain(c *collection) *collection {
	n.routeCollection("/v2.0/", n.open(n.dialect, c))
	return c
}

// standard serves a collection with a description, timestamps, a revision and tags.
func (n *neutron) standard(c *collection) *collection {
	c.schema = schema{
		"description": nameField, "tags": {def: []string{}},
		"created_at": computed, "updated_at": computed, "revision_number": computed,
	}.with(c.schema)
	n.plain(c)
	routeTags(n.service, "/v2.0/"+strings.ReplaceAll(c.many, "_", "-")+"/{id}/tags", tagging{
		find: c.findOwn, is: shortText,
		set: func(_ *request, o object, tags []string) error {
			c.change(o.id(), object{"tags": tags, "_revision": o.num("_revision") + 1})
			return nil
		},
	})
	return c
}

// elevated is r as the services act for each other: free of policy, and for the given project.
func (r *request) elevated(project string) *request {
	out := *r
	out.admin, out.project = true, project
	return &out
}

func (n *neutron) routeExtensions() {
	view := func(alias string) object {
		return object{"alias": alias, "name": alias, "description": "", "updated": "2022-10-05T10:00:00-00:00", "links": []object{}}
	}
	n.route("GET /v2.0/extensions", http.StatusOK, func(*request) (any, error) {
		return object{"extensions": each(neutronExtensions, view)}, nil
	})
	n.route("GET /v2.0/extensions/{id}", http.StatusOK, func(r *request) (any, error) {
		if !slices.Contains(neutronExtensions, r.path("id")) {
			return nil, notFound("Extension with alias %s does not exist", r.path("id"))
		}
		return object{"extension": view(r.path("id"))}, nil
	})
}

func (n *neutron) routeQuotas() {
	n.route("GET /v2.0/quotas/{id}/details.json", http.StatusOK, n.showQuotaDetails)
	routeQuota(n.service, "/v2.0/quotas/{id}", "quota", n.quotas, "network", "subnet", "subnetpool", "port", "router",
		"floatingip", "security_group", "security_group_rule", "rbac_policy", "trunk")
}

func (n *neutron) withinQuota(c *collection, o object) error {
	project := o.str("project_id")
	if quota := n.quotas[project]; quota != nil && exceeds(quota, c.one, c.count("project_id", project)+1) {
		return clash("OverQuota", "Quota exceeded for resources: ['%s'].", c.one)
	}
	return nil
}
