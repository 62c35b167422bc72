package plan

import (
	"github.com/damperhq/damper/providers"
)

// Demands returns what the plan asks of quotas at its peak, when the new objects are there and the
// old ones are yet to be pruned. Changes that wait for approval count only if withHeld is set.
func (p *Plan) Demands(withHeld bool) []providers.Demand {
	var demands []providers.Demand
	for _, c := range p.Changes {
		if c.Kind == nil || c.RecordOnly || c.Held && !withHeld {
			continue
		}
		switch c.Action {
		case Create, Replace:
			demands = append(demands, providers.Demand{Kind: c.Kind, To: c.Want.Properties})
		case Update:
			demands = append(demands, providers.Demand{Kind: c.Kind, From: c.Have.Properties, To: c.Want.Properties})
		}
	}
	early := map[*Change]bool{}
	for _, r := range p.planner.placed {
		for _, eviction := range r.evictions {
			p.doomed.gather(eviction, early)
		}
	}
	for c := range early {
		if c.Kind != nil && !c.RecordOnly && !p.planner.Observed[c.Have.Mark].isLost() {
			demands = append(demands, providers.Demand{Kind: c.Kind, From: c.Have.Properties})
		}
	}
	return demands
}

// gather adds a removal, and all that have to end before it, to a set.
func (d *removals) gather(c *Change, set map[*Change]bool) {
	if !set[c] {
		set[c] = true
		for _, earlier := range d.before(c) {
			d.gather(earlier, set)
		}
	}
}
