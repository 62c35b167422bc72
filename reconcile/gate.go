package reconcile

import (
	"slices"

	"github.com/damperhq/damper/reconcile/plan"
	"github.com/damperhq/damper/source"
)

func (p *pass) approves(c *plan.Change) bool {
	if p.Approves != nil {
		return p.Approves(c.Key())
	}
	return slices.Contains(p.consent.steps, c.Key())
}

// caution says why every change of a plan needs approval, and not just the destructive ones.
func (p *pass) caution(current *plan.Plan) string {
	switch d := p.desired; {
	case d.caution != "":
		return d.caution
	case d.Mode == source.Manual:
		return "its mode is manual"
	case d.program != nil && len(current.Nodes) == 0 && !d.AllowDestructive:
		return "its template has no resources left"
	}
	return ""
}

// frozen reports whether the whole plan waits for approval.
func (p *pass) frozen(current *plan.Plan) bool {
	return p.caution(current) != "" && slices.ContainsFunc(current.Changes, func(c *plan.Change) bool { return c.Acts() && !p.approves(c) })
}

// unapproved returns the keys that an approval of the plan has to hold, or none if it needs none.
func (p *pass) unapproved(current *plan.Plan) []string {
	frozen := p.frozen(current)
	if !frozen && !slices.ContainsFunc(current.Changes, func(c *plan.Change) bool { return c.Held }) {
		return nil
	}
	var keys []string
	for _, c := range current.Changes {
		if c.Destructive {
			keys = append(keys, c.Key())
		}
		if frozen && c.Acts() {
			keys = append(keys, string(c.Address))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
