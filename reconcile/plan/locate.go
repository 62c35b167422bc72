package plan

import (
	"slices"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// whereabouts returns the properties of an external object that say where it is. The rest are ignored, as in Heat.
func (p *planner) whereabouts(r *resource) value.Value {
	locating := providers.Kind{Type: r.kind.Type, Fields: slices.DeleteFunc(slices.Clone(r.kind.Fields), func(f providers.Field) bool { return !f.Locates })}
	given := value.Map()
	for _, field := range locating.Fields {
		given = given.With(field.Name, r.node.Properties.Get(field.Name))
	}
	properties, err := locating.Normalize(given, r.node.Pos)
	p.faults.AddAt(r.node.Pos, string(r.node.Address), err)
	return properties
}

// relocate plans for an object that cannot be read an update of nothing but the way to it, if that has changed.
func (r *resource) relocate(differences []Difference) bool {
	differences = slices.DeleteFunc(slices.Clone(differences), func(d Difference) bool { return !d.Field.Locates || d.Cost != providers.Update })
	if r.seen.Err == nil || r.have.Phase == state.Intended || len(differences) == 0 {
		return false
	}
	r.want.Properties = r.have.Properties
	for _, difference := range differences {
		if r.want.Properties = r.want.Properties.With(difference.Field.Name, difference.New); difference.New.IsNull() {
			r.want.Properties = r.want.Properties.Without(difference.Field.Name)
		}
	}
	r.change = r.newChange(Update)
	r.change.Fields = differences
	return true
}
