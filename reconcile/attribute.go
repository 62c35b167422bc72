package reconcile

import (
	"slices"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
)

// attribute splits the head's live plan into its own changes and those that the base has too,
// and also returns the changes of the base that the head makes needless.
func attribute(base, head []*plan.Change) (own, others, spared []*plan.Change) {
	type slot struct {
		address graph.Address
		removed providers.Mark
	}
	slotOf := func(c *plan.Change) slot {
		if c.Removes() {
			return slot{removed: c.Have.Mark}
		}
		return slot{address: c.Address}
	}
	earlier := map[slot]*plan.Change{}
	for _, c := range base {
		earlier[slotOf(c)] = c
	}
	for _, c := range head {
		twin := earlier[slotOf(c)]
		delete(earlier, slotOf(c))
		if twin == nil {
			own = append(own, c)
			continue
		}
		mine, shared := splitFields(c, twin)
		switch {
		case twin.Action == c.Action && twin.Type == c.Type && len(mine) == 0 && (c.Action != plan.Create || len(shared) == len(twin.Fields)):
			same := *c
			same.Drift = twin.Drift // the base may be what was applied, which makes any change to it drift
			others = append(others, &same)
		case c.Action == plan.Update && twin.Action == plan.Update && len(shared) > 0:
			own, others = append(own, withFields(c, mine)), append(others, withFields(c, shared))
		default:
			own = append(own, c)
		}
	}
	return own, others, slices.DeleteFunc(slices.Clone(base), func(c *plan.Change) bool { return earlier[slotOf(c)] != c })
}

func splitFields(c, twin *plan.Change) (own, shared []plan.Difference) {
	for _, d := range c.Fields {
		if slices.ContainsFunc(twin.Fields, func(other plan.Difference) bool {
			return other.Field == d.Field && d.Field.Same(d.New.Comparable(), other.New)
		}) {
			shared = append(shared, d)
		} else {
			own = append(own, d)
		}
	}
	return own, shared
}

// withFields returns the part of an update that concerns some fields.
func withFields(c *plan.Change, fields []plan.Difference) *plan.Change {
	part := *c
	part.Fields = fields
	part.Drift = !slices.ContainsFunc(fields, func(d plan.Difference) bool { return !d.Drift })
	part.Destructive = slices.ContainsFunc(fields, func(d plan.Difference) bool { return d.Cost == providers.Rebuild })
	return &part
}
