package reconcile

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/reconcile/plan"
	"github.com/damperhq/damper/source"
)

// judge runs policy over a plan, and keeps the findings in the result.
func (p *pass) judge(ctx context.Context, current *plan.Plan) {
	if p.desired.rules == nil {
		return
	}
	in := policy.Input{Stack: p.desired.Name, Cloud: p.desired.Inputs.Cloud, Nodes: current.Nodes, IDs: current.IDs(), Now: time.Now()}
	for _, each := range p.desired.Waivers {
		in.Waivers = append(in.Waivers, policy.Waiver(each))
	}
	for _, c := range current.Changes {
		if c.Acts() && c.Action != plan.Retain && (!p.offline || p.foresees) {
			in.Changes = append(in.Changes, policy.Change{
				Address: c.Address, Type: c.Type, Action: string(c.Action),
				Drift: c.Drift, Destructive: c.Destructive, Fields: c.FieldNames(),
			})
		}
	}
	// Policy fails closed, and being told to stop is no verdict.
	p.result.Findings = p.desired.rules.Judge(context.WithoutCancel(ctx), in)
}

func (p *pass) denied() bool { return !p.Audit && policy.Denies(p.result.Findings) }

// denial returns the finding that forbids a change, as an error.
func (p *pass) denial(c *plan.Change) error {
	for _, finding := range p.result.Findings {
		if !p.Audit && finding.Severity == policy.Deny && (finding.Resource == "" || finding.Resource == string(c.Address)) {
			return fmt.Errorf("denied by %s: %s", finding.Rule, finding.Message)
		}
	}
	return nil
}

func describe(finding policy.Finding) string {
	fault := diag.Errorf(diag.Pos{File: finding.File, Line: finding.Line}, "denied by %s: %s", finding.Rule, finding.Message)
	fault.Resource = finding.Resource
	return fault.Error()
}

func (p *pass) loadApproval(ctx context.Context) error {
	if p.Approves != nil || p.lease == nil {
		return nil
	}
	approval, err := p.Store.Approval(ctx, p.stack.Name)
	if approval.Digest == p.digest {
		p.Approves = func(key string) bool { return slices.Contains(approval.Steps, key) }
	}
	return err
}

func (p *pass) approves(c *plan.Change) bool { return p.Approves != nil && p.Approves(c.Key()) }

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
