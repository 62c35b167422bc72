package reconcile

import (
	"context"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/lifecycle"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
	"github.com/damperhq/damper/source"
)

// shortfalls finds the quotas and the missing things that would stop a new source half-way. One that was accepted
// is not asked about again, since what can be built or repaired of it still is.
func (p *pass) shortfalls(ctx context.Context, first *plan.Plan) error {
	if p.offline || p.accepted || p.repairing || p.desired.Mode == source.Observe {
		return nil
	}
	demands := map[string][]providers.Demand{} // by provider
	for _, demand := range first.Demands(p.lease == nil) {
		owner := p.Catalog.Owner(demand.Kind).Name()
		demands[owner] = append(demands[owner], demand)
	}
	// A script may make anything. And a mere plan calls no host that it has nothing on.
	scouting := p.lease != nil && !slices.ContainsFunc(first.Changes, func(c *plan.Change) bool { return c.Type == lifecycle.Operation })
	var faults diag.List
	for _, asked := range demands {
		session, _ := p.cloud.open(ctx, p.Catalog.Owner(asked[0].Kind)) // the connection remembers a failure
		if rationer, ok := session.(providers.Rationer); ok {
			faults.AddAt(p.desired.Pos, "", rationer.Afford(ctx, asked))
		}
		if scout, ok := session.(providers.Scout); ok && scouting {
			faults.AddAt(p.desired.Pos, "", scout.Scout(ctx, asked))
		}
	}
	return faults.Err()
}
