package reconcile

import (
	"context"
	"maps"
	"slices"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
	"github.com/damperhq/damper/source"
)

// look observes the stack and makes the first plan. A listing from before the lease may have missed another
// process's writes, so it only ever confirms that there is nothing to do: all changes rest on fresh readings.
func (p *pass) look(ctx context.Context) (first *plan.Plan, faults, err error) {
	records := slices.Collect(maps.Values(p.records))
	if !p.since.IsZero() && slices.ContainsFunc(records, p.isTraced) && !slices.ContainsFunc(records, isUnsettled) {
		if err := p.observeSince(ctx, records, p.since, p.hurry); err != nil {
			return nil, nil, err
		}
		if first, faults = p.makePlan(); faults == nil && p.isIdle(first) {
			p.confirmed = true
			return first, nil, nil
		}
		p.result.trail.Close()
		p.cloud.forgetMisses()
	}
	defer p.result.trail.Close() // what converging reads is soon out of date
	if err := p.observe(ctx, records); err != nil {
		return nil, nil, err
	}
	if err := p.retireLateArrivals(ctx); err != nil {
		return nil, nil, err
	}
	first, faults = p.plan()
	return first, faults, nil
}

func (p *pass) endTrail() {
	p.result.trail.Close()
	p.result.traced = slices.ContainsFunc(slices.Collect(maps.Values(p.records)), p.isTraced)
}

func (r *Reconciler) isTraced(record *state.Record) bool {
	kind, err := r.Catalog.Kind(record.Type)
	if err != nil {
		return false
	}
	_, traces := r.Catalog.Owner(kind).(providers.Tracer)
	return traces
}

func isUnsettled(record *state.Record) bool {
	return record.Phase != state.Settled || !record.Resent.IsZero()
}

// isIdle reports whether a plan would change nothing, not even what other stacks are told.
func (p *pass) isIdle(current *plan.Plan) bool {
	return len(current.Changes) == 0 && (p.desired.Mode == source.Observe || current.Outputs().WithoutUnknowns().Equal(p.storedOutputs()))
}
