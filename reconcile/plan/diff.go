package plan

import (
	"slices"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// markField stands for the ownership mark among an object's fields.
var markField = &providers.Field{Name: providers.MarkField, Cost: providers.Update}

// diff compares what r wants with what was applied to have and what was seen of it.
func (p *planner) diff(r *resource, have *state.Record, seen Observation) []Difference {
	wanted, live := r.want.Properties, seen.Properties
	if seen.Status != providers.Ready {
		live = value.Null // an object in transit shows neither the old nor the new
	}
	var differences []Difference
	for i := range r.kind.Fields {
		field := &r.kind.Fields[i]
		difference, differs := compare(field, wanted, have.Properties, live)
		if !differs {
			continue
		}
		if have.Phase == state.Creating {
			difference.Drift = false // it is what the call to create could not set
		}
		if difference.Drift && p.IgnoresDrift != nil && p.IgnoresDrift(r.node.Address, field.Name) {
			continue
		}
		if difference.Cost = field.Cost; field.CostOf != nil {
			difference.Cost = field.CostOf(have.Properties.Merge(live), wanted)
		}
		// Leaving a choice to the cloud, which has made it already, is not worth a new object.
		leftToCloud := field.Computed && difference.New.IsNull() && difference.Cost == providers.Replace
		if r.kind.Pure || difference.Cost != providers.Free && !leftToCloud {
			differences = append(differences, difference)
		}
	}
	if seen.Unmarked && seen.Status == providers.Ready {
		differences = append(differences, Difference{Field: markField, Cost: providers.Update, Drift: have.Phase != state.Creating})
	}
	return differences
}

// ignored returns the live values of the fields that have drifted and are to stay so.
func (p *planner) ignored(r *resource, differences []Difference) value.Value {
	kept := value.Map()
	if p.IgnoresDrift == nil || r.kind.DescribesDrift || r.seen.Status != providers.Ready {
		return kept
	}
	for i := range r.kind.Fields {
		field := &r.kind.Fields[i]
		changes := slices.ContainsFunc(differences, func(d Difference) bool { return d.Field == field })
		drift, _ := compare(field, r.want.Properties, r.have.Properties, r.seen.Properties)
		if drift.Drift && !changes && !field.Internal && p.IgnoresDrift(r.node.Address, field.Name) {
			kept = kept.With(field.Name, drift.Old)
		}
	}
	return kept
}

func compare(field *providers.Field, wanted, applied, live value.Value) (d Difference, differs bool) {
	was, is := applied.Get(field.Name), live.Get(field.Name)
	d = Difference{Field: field, Old: was, New: wanted.Get(field.Name)}
	if wanted.IsUnknown() {
		d.New = wanted
	}
	edited := !field.Same(d.New, was)
	switch {
	case !live.Has(field.Name):
		differs = edited
	case !field.Satisfies(d.New, is):
		d.Drift, differs = !edited, true
		if d.Live = !edited || !field.Satisfies(was, is); d.Live {
			d.Old = is
		}
	default:
		// Git may have caught up with the cloud. Otherwise the edit is in a part that cannot be read back.
		caughtUp := field.Same(d.New, is) && (was.IsNull() || !field.Satisfies(was, is))
		differs = edited && !caughtUp
	}
	if differs {
		d.Old = maskLike(maskLike(d.Old, was), d.New).Conceal(wanted, applied)
	}
	return d, differs
}

// maskLike marks v as secret wherever model is: the old value of a password is a password.
func maskLike(v, model value.Value) value.Value {
	switch {
	case !model.HasSecret():
		return v
	case v.Kind() != value.KindMap || model.Kind() != value.KindMap:
		return v.Secret()
	}
	for _, entry := range model.Entries() {
		if v.Has(entry.Key) {
			v = v.With(entry.Key, maskLike(v.Get(entry.Key), entry.Value))
		}
	}
	return v
}

func costs(differences []Difference, cost providers.Cost) bool {
	return slices.ContainsFunc(differences, func(d Difference) bool { return d.Cost == cost })
}

func onlyDrift(differences []Difference) bool {
	return len(differences) > 0 && !slices.ContainsFunc(differences, func(d Difference) bool { return !d.Drift })
}

// initial lists the fields that a new object starts with.
func initial(r *resource) []Difference {
	var differences []Difference
	for i := range r.kind.Fields {
		field := &r.kind.Fields[i]
		if v := r.want.Properties.Get(field.Name); !v.IsEmpty() && v.Text() != r.want.DefaultName {
			differences = append(differences, Difference{Field: field, New: v})
		}
	}
	return differences
}
