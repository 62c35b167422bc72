package reconcile

import (
	"context"
	"slices"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/reconcile/plan"
	"github.com/damperhq/damper/source"
)

// planIDLength leaves 48 bits: short enough to read out, and too many to hit by making commits.
const planIDLength = 12

// consent is what a pass makes of the approval in the state.
//
// An approval names a plan by its ID. The first pass that meets that very plan writes its steps into the
// approval, since the plan is another one as soon as it is begun. From then on the steps only become fewer.
type consent struct {
	stored  state.Approval
	steps   []string // the keys of the changes that may go ahead
	weighed bool     // it has been held against a plan
}

func (p *pass) loadApproval(ctx context.Context) (err error) {
	if p.Approves != nil || p.lease == nil {
		return nil
	}
	if p.consent.stored, err = p.Store.Approval(ctx, p.stack.Name); p.consent.stored.Digest == p.digest {
		p.consent.steps = p.consent.stored.Steps
	}
	return err
}

// weighApproval lets the approval come into force or lapse, and reports whether it did either.
func (p *pass) weighApproval(current *plan.Plan) bool {
	c := &p.consent
	first := !c.weighed
	c.weighed = true
	switch {
	case len(c.steps) > 0 && len(p.unapproved(current)) > 0:
		c.steps = nil
		return true
	case first && c.stored.Plan != "" && c.stored.Digest == "" && c.stored.Plan == p.planID(current):
		c.steps = p.unapproved(current)
		return true
	}
	return false
}

// keepApproval stores what is left of the approval, so that nothing which is done, or has lapsed, is allowed later.
func (p *pass) keepApproval(ctx context.Context, current *plan.Plan) error {
	c := &p.consent
	if c.stored.Plan == "" || c.stored.Digest == "" && len(c.steps) == 0 && p.partlyUnread() {
		return nil // what could not be read may be all that makes the plan look different
	}
	var next state.Approval
	if c.steps = outstanding(c.steps, current); len(c.steps) > 0 && p.desired.Mode != source.Observe {
		next = state.Approval{Plan: c.stored.Plan, At: c.stored.At, Digest: p.digest, Steps: c.steps}
	}
	if hash(next) == hash(c.stored) {
		return nil
	}
	old := c.stored
	c.stored = next
	return p.Store.AmendApproval(ctx, p.stack.Name, old, next)
}

func (p *pass) partlyUnread() bool {
	for _, seen := range p.observed {
		if seen.Err != nil {
			return true
		}
	}
	return false
}

// outstanding returns those of the keys whose resources or objects the plan is not done with.
func outstanding(keys []string, current *plan.Plan) []string {
	open := map[string]bool{}
	for _, c := range current.Changes {
		if c.Action == plan.Defer {
			return keys // any of them may lie within
		}
		if open[string(c.Address)] = true; c.Have != nil {
			open[string(c.Have.Mark)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !open[key] })
}

// request notes what the plan needs approval for.
func (p *pass) request(current *plan.Plan) {
	if p.result.Request, p.result.PlanID = p.unapproved(current), ""; len(p.result.Request) > 0 {
		p.result.PlanID = p.planID(current)
	}
}

// planID leaves out the changes that go ahead unasked, so that it stays the same while they do.
func (p *pass) planID(current *plan.Plan) string {
	cautious := p.caution(current) != ""
	var steps []string
	for _, c := range current.Changes {
		if c.Destructive || c.Acts() && (cautious || c.Held && c.Removes()) {
			steps = append(steps, c.Key()+" "+c.String())
		}
	}
	slices.Sort(steps)
	return hash([]any{p.stack.ID, p.digest, steps})[:planIDLength]
}
