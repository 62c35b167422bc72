package openstack

import (
	"cmp"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// Fields that many of Neutron's kinds have.
var (
	neutronName = providers.Field{
		Name: "name", DefaultsToName: true, Cost: providers.Update,
		Doc: "The name. By default one is made from the stack's and the resource's.",
	}
	neutronDescription = providers.Field{
		Name: "description", Cost: providers.Update,
		Doc: "A description. The ownership mark is added to its end.",
	}
	neutronAdminState = providers.Field{
		Name: "admin_state_up", Type: providers.Boolean, Default: true, Cost: providers.Update,
		Doc: "Whether it carries traffic.",
	}
	neutronTenant = providers.Field{
		Name: "tenant_id", Computed: true, Clean: unsetIfEmpty,
		Doc: "The ID of the project that owns it. Only administrators can name another.",
	}
	neutronTags = providers.Field{
		Name: "tags", Type: providers.List, Item: &providers.Field{}, Unordered: true, Cost: providers.Update,
		Doc: "Tags.",
	}
	neutronValueSpecs = providers.Field{
		Name: "value_specs", Type: providers.Map, Cost: providers.Update,
		Doc: "More fields for Neutron, sent as they are.",
	}
	neutronZoneHints = providers.Field{
		Name: "availability_zone_hints", Type: providers.List, Item: &providers.Field{}, Unordered: true, Computed: true, Clean: unsetIfEmpty,
		Doc: "The availability zones to choose from.",
	}
	// Sharing through an RBAC policy looks the same as this field, so it is drift only when it is set.
	neutronShared = providers.Field{
		Name: "shared", Type: providers.Boolean, Computed: true, Cost: providers.Update,
		Doc: "Whether every project can use it. Leave it unset beside an OS::Neutron::RBACPolicy.",
	}
	neutronRouteFields = []providers.Field{
		{Name: "destination", Required: true, Clean: cleanCIDR, Doc: "The range to reach."},
		{Name: "nexthop", Required: true, Clean: cleanIP, Doc: "The address to send its traffic to."},
	}

	neutronShowAttribute       = providers.Attribute{Name: "show", Doc: "The whole object, as Neutron shows it."}
	neutronNameAttribute       = providers.Attribute{Name: "name", Doc: "The name."}
	neutronStatusAttribute     = providers.Attribute{Name: "status", Doc: "Neutron's status, such as ACTIVE."}
	neutronTenantAttribute     = providers.Attribute{Name: "tenant_id", Doc: "The ID of the project that owns it."}
	neutronAdminStateAttribute = providers.Attribute{Name: "admin_state_up", Doc: "Whether it carries traffic."}
)

// uncheckedItem describes the text in a list whose items Heat does not check. A template with
// anything else in it is valid, although Neutron would refuse it.
func uncheckedItem(refers providers.Collection) *providers.Field {
	return &providers.Field{Type: providers.Any, Refers: refers, Clean: func(v value.Value) (value.Value, error) {
		if v.Kind() == value.KindList || v.Kind() == value.KindMap {
			return v, diag.Unsupportedf(diag.Pos{}, "Neutron needs a string, not %s", v.Kind())
		}
		if refers != "" {
			return v.PythonText(), nil
		}
		return lenient(cleanIP)(v.PythonText())
	}}
}

const agentScheduling = "Damper leaves the choice of agents to Neutron's scheduler"

// conflict returns a fault if both properties are sure to be set.
func conflict(node *graph.Node, a, b string) error {
	if !isSet(node, a) || !isSet(node, b) {
		return nil
	}
	return faultAt(node, b, "properties %s and %s exclude each other; set one", a, b)
}

// oneOf returns a fault unless just one of two properties is set.
func oneOf(node *graph.Node, a, b string) error {
	if p := node.Properties; !p.IsUnknown() && p.Get(a).IsEmpty() && p.Get(b).IsEmpty() {
		return diag.Errorf(node.Pos, "property %s or %s is required", a, b)
	}
	return conflict(node, a, b)
}

// isSet is false for a value that may yet turn out to be empty. A resource's ID never does.
func isSet(node *graph.Node, name string) bool {
	v := node.Properties.Get(name)
	return !v.IsEmpty() && (!v.IsUnknown() || slices.Contains(node.Needs, graph.Address(v.Ref())))
}

func faultAt(node *graph.Node, property, format string, args ...any) error {
	entry, _ := node.Properties.Entry(property)
	return diag.Errorf(cmp.Or(entry.Pos, entry.Value.Pos(), node.Pos), format, args...)
}
