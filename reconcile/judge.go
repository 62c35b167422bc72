package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/reconcile/plan"
	"github.com/damperhq/damper/source"
)

// Mandate is the operator's own policy, which no repository can waive or switch off. The zero value has no rules.
type Mandate struct {
	engine *policy.Engine
	digest string
}

// LoadMandate reads the folder of rules at an absolute path within root. One that would have no effect is an error.
func LoadMandate(ctx context.Context, root fs.FS, dir string) (Mandate, error) {
	recorder := source.Record(root)
	engine, err := policy.Load(ctx, absolute{recorder}, dir)
	if err == nil && engine.IsEmpty() {
		err = fmt.Errorf("%s has no rules and no house.yaml", dir)
	}
	return Mandate{engine, recorder.Files().Digest()}, err
}

// absolute takes names that start with a slash, so that messages tell the operator's files from the repository's.
type absolute struct{ root fs.FS }

func (a absolute) Open(name string) (fs.File, error) {
	return a.root.Open(strings.TrimPrefix(name, "/"))
}

// Rules describes the operator's rules.
func (m Mandate) Rules() []policy.Description {
	if m.engine == nil {
		return nil
	}
	return m.engine.Rules()
}

// judge runs policy over a plan, and keeps the findings in the result.
func (p *pass) judge(ctx context.Context, current *plan.Plan) {
	if p.desired.rules == nil {
		return
	}
	in, rules := p.policyInput(current), p.desired.rules
	// The cloud is judged as the pass found it, and not half-way through its changes.
	violations := slices.DeleteFunc(slices.Clone(p.result.Findings), func(f policy.Finding) bool { return !f.Live })
	if p.result.PolicyInput == nil {
		if p.result.PolicyInput = func() (any, error) { return rules.Document(in) }; !p.offline {
			in.Live = current.Live()
		}
	}
	if p.offline {
		p.result.unheard = append(rules.NeedPlan(), undecided(current)...)
	}
	// Policy fails closed, and being told to stop is no verdict.
	p.result.Findings = append(rules.Judge(context.WithoutCancel(ctx), in), violations...)
}

// undecided is "*" if a parameter is unknown, since any rule may have more to say once it is known.
func undecided(current *plan.Plan) []string {
	if slices.ContainsFunc(current.Facts.Parameters, func(p graph.Parameter) bool { return p.Stack == "" && !p.Value.IsKnown() }) {
		return []string{"*"}
	}
	return nil
}

func (p *pass) policyInput(current *plan.Plan) policy.Input {
	d, facts := p.desired, current.Facts
	in := policy.Input{
		Stack: d.Name, Cloud: d.Inputs.Cloud, Nodes: slices.Concat(current.Nodes, facts.Barriers), IDs: current.IDs(),
		Written: facts.Written, Parameters: facts.Parameters, Outputs: facts.Outputs, Files: d.Inputs.Files, Inline: d.inline,
		Sketch: facts.Faulty || d.mayBeMapped != nil, Mandatory: p.Mandate.engine, Waivers: forPolicy(d.Waivers), Now: time.Now(),
	}
	if !p.offline {
		in.Inspect = p.inspect
	} else if !p.foresees {
		return in
	}
	in.Recorded = current.Recorded()
	for _, c := range current.Changes {
		if c.Acts() && c.Action != plan.Retain {
			// Deleting what a repair has replaced is a part of that repair.
			drift := c.Drift || p.applied && c.Removes() && c.Have.Superseded
			in.Changes = append(in.Changes, policy.Change{
				Address: c.Address, Type: c.Type, Action: string(c.Action), Pos: cmp.Or(c.Pos, d.Pos),
				Drift: drift, Destructive: c.Destructive, Fields: c.FieldNames(),
			})
		}
	}
	return in
}

func forPolicy(waivers []waiver) (converted []policy.Waiver) {
	for _, each := range waivers {
		converted = append(converted, policy.Waiver(each))
	}
	return converted
}

// inspect gives policy an object of the cloud. One that cannot be found is the plan's to report.
func (p *pass) inspect(resourceType, nameOrID string) (value.Value, error) {
	kind, err := p.Catalog.Kind(resourceType)
	if err != nil {
		return value.Null, err
	}
	if id, missing := p.cloud.Lookup(kind.Collection, nameOrID); missing == nil {
		object, err := p.cloud.Inspect(kind, id, value.Map())
		if !errors.Is(err, plan.ErrNoAnswer) {
			return value.Map().Merge(object.Attributes.Get("show")), err
		}
	}
	return value.Null, nil
}

func (p *pass) denied() bool { return !p.Audit && policy.Denies(p.result.Findings) }

// denial returns the finding that forbids a change, as an error. Only a repair gets this far with one.
func (p *pass) denial(c *plan.Change) error {
	if !p.denied() || c.Action == plan.Update && p.result.violatedAt(c.Address) {
		return nil // what is denied is there already, and the update takes away something worse
	}
	for _, finding := range p.result.Findings {
		if finding.Severity == policy.Deny && (finding.Resource == string(c.Address) || finding.Resource == "" && stopsRepairs(finding)) {
			return fmt.Errorf("denied by %s: %s", finding.Rule, finding.Message)
		}
	}
	return nil
}

// stopsRepairs reports whether a finding on a stack as a whole stops all repairs of it. The operator's
// rules and the built-in ones may have changed since the revision passed, so theirs do not.
func stopsRepairs(finding policy.Finding) bool {
	about, builtIn := policy.Explain(finding.Rule)
	return !finding.Mandatory && (!builtIn || about.Category == policy.EngineCategory)
}

func describe(finding policy.Finding) string {
	verdict := "denied by " + finding.Rule
	if finding.Live {
		verdict = finding.Rule
	}
	fault := diag.Errorf(diag.Pos{File: finding.File, Line: finding.Line}, "%s: %s", verdict, finding.Message)
	fault.Resource = finding.Resource
	return fault.Error()
}

// violations returns what policy found in the cloud, as the source that the cloud follows sees it.
func (r *Result) violations() []policy.Finding {
	acting := cmp.Or(r.Repair, r)
	return slices.DeleteFunc(slices.Clone(acting.Findings), func(f policy.Finding) bool { return !f.Live || f.Severity == policy.Waived })
}

func (r *Result) violatedAt(address graph.Address) bool {
	return slices.ContainsFunc(r.Findings, func(f policy.Finding) bool { return f.Live && f.Resource == string(address) })
}

// unrepaired returns the violations that the pass has not repaired.
func (r *Result) unrepaired() []policy.Finding {
	repaired := map[string]bool{}
	for _, c := range cmp.Or(r.Repair, r).Made {
		repaired[string(c.Address)] = true
	}
	return slices.DeleteFunc(r.violations(), func(f policy.Finding) bool { return repaired[f.Resource] })
}

// standingViolations lists those, a line each.
func (r *Result) standingViolations() (standing []string) {
	for _, finding := range r.unrepaired() {
		standing = append(standing, describe(finding))
	}
	return standing
}

// IdleWaivers reports the waivers that have expired, and those that excuse nothing in any stack that they are for.
// A stack that is not among results may still need its waivers.
func (c *Checkout) IdleWaivers(results []*Result) []policy.Finding {
	var stacks []policy.Judged
	seen := map[string]bool{}
	for _, result := range results {
		seen[result.Stack] = true
		whole := result.Plan != nil && result.Err == nil
		stacks = append(stacks, policy.Judged{Stack: result.Stack, Findings: result.Findings, Whole: whole, Unheard: result.unheard})
	}
	for _, stack := range c.Stacks {
		if !seen[stack.Name] {
			stacks = append(stacks, policy.Judged{Stack: stack.Name})
		}
	}
	if c.Err != nil || len(c.Manifests) == 0 { // there may be stacks that nobody has heard of
		return nil
	}
	return policy.IdleWaivers(forPolicy(c.waivers()), stacks, time.Now())
}
