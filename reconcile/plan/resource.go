package plan

import (
	"fmt"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// resource is a placed node and what was decided for it. It is the node's graph.Outcome.
type resource struct {
	node   *graph.Node
	kind   *providers.Kind // nil if the type is unknown
	have   *state.Record
	want   *state.Record
	change *Change // nil if all is as it should be

	id      value.Value
	seen    Observation // of the object that stays; zero if a new one is to be made
	derived value.Value
	live    bool // attributes are the live ones
	misses  []miss
	// imaginary means that the object stays, and that none of its attributes can be read.
	imaginary bool

	links providers.Links
	needs []*resource // recorded, for the order of deletion
	after []*resource // only for the order of this plan
	// evictions are deletions that make room for the change.
	evictions []*Change
}

func (r *resource) newChange(action Action) *Change {
	return &Change{
		Action: action, Address: r.node.Address, Type: r.node.Type, Kind: r.kind, Pos: r.node.Pos,
		Have: r.have, Want: r.want, Hidden: action == Note || r.node.Type == graph.Barrier && action != Defer,
		RecordOnly: action == Note || r.kind != nil && r.kind.Pure,
	}
}

// does reports whether the resource's change is one of actions.
func (r *resource) does(actions ...Action) bool {
	return r.change != nil && slices.Contains(actions, r.change.Action)
}

func (r *resource) Reference() value.Value {
	if r.kind == nil || r.kind.Reference == "" {
		return r.id
	}
	return r.attribute(r.kind.Reference)
}

func (r *resource) Attribute(name string) (value.Value, error) {
	if r.kind == nil {
		return value.Unknown(""), nil
	}
	attribute, declared := r.kind.Attribute(name)
	switch {
	case attribute.Unsupported != "":
		return value.Unknown(""), diag.Unsupportedf(diag.Pos{}, "attribute %s of %s is not supported: %s", name, r.kind.Type, attribute.Unsupported)
	case declared || r.kind.Lenient || r.kind.Declares != nil && r.kind.Declares(r.want.Properties, name):
		return r.attribute(name), nil
	}
	names := make([]string, len(r.kind.Attributes))
	for i, attribute := range r.kind.Attributes {
		names[i] = attribute.Name
	}
	return value.Unknown(""), fmt.Errorf("%s has no attribute %q%s", r.kind.Type, name, diag.Suggest(name, names))
}

func (r *resource) Attributes() value.Value {
	if r.kind == nil || r.kind.Declares != nil && r.does(Create, Replace, Update, Wait) {
		return value.Unknown("")
	}
	if r.kind.Declares != nil && r.imaginary {
		return r.id
	}
	var entries []value.Entry
	for _, attribute := range r.kind.Attributes {
		if attribute.Unsupported == "" && attribute.Name != "show" { // as in Heat
			entries = append(entries, value.Entry{Key: attribute.Name, Value: r.attribute(attribute.Name)})
		}
	}
	if r.kind.Declares != nil {
		for _, name := range r.want.Attributes.Keys() {
			entries = append(entries, value.Entry{Key: name, Value: r.attribute(name)})
		}
	}
	return value.Map(entries...)
}

// attribute prefers the value from when the object was built, so that
// drift in one resource does not replace those that were built from it.
func (r *resource) attribute(name string) value.Value {
	var found value.Value
	switch {
	case r.derived.Has(name):
		found = r.derived.Get(name)
	case r.derived.IsUnknown():
		found = r.derived
	case r.kind.Pure:
	case r.live && r.seen.Attributes.Has(name):
		found = r.seen.Attributes.Get(name).Conceal(r.want.Properties)
	case r.want.Attributes.Has(name):
		found = r.want.Attributes.Get(name).Conceal(r.want.Properties)
	case r.retains(name):
		found = r.id.Part(name)
	case r.change != nil && r.change.Action != Note:
		found = value.Unknown(string(r.node.Address) + "." + name)
	}
	if attribute, _ := r.kind.Attribute(name); attribute.Secret {
		return found.Secret()
	}
	return found
}

// outdated returns attributes without those that an update of fields will change.
func outdated(kind *providers.Kind, attributes value.Value, fields []string) value.Value {
	return attributes.Without(slices.DeleteFunc(attributes.Keys(), func(name string) bool {
		attribute, declared := kind.Attribute(name)
		follows := func(field string) bool { return field == name || slices.Contains(attribute.Follows, field) }
		return declared && name != "show" && !slices.ContainsFunc(fields, follows)
	})...)
}
