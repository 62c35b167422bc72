package reconcile

import (
	"cmp"
	"context"
	"slices"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/reconcile/plan"
)

// Review is what a reviewer is shown of a revision, on its own or against a base. It holds no unmarked secret.
type Review struct {
	// Base and Head are the revisions. Compared is false if there is no base.
	Base, Head string
	Compared   bool
	Live       bool // the cloud was asked
	Loose      bool // the stacks are templates that no damper.yaml declares
	Audit      bool

	Stacks   []*StackReview
	Findings []Finding // of the head, in file order
	Fixed    []Finding // of the base alone
	// Terms are the changes to rules, waivers and settings.
	Terms []Term

	redactor *value.Redactor
}

// StackReview is what becomes of one stack.
type StackReview struct {
	Name           string
	Added, Removed bool
	// Result is the head's. Its Plan is nil if the stack could not be planned.
	*Result
	// Changes are the effects of the head. With no base, they are all that the plan holds.
	Changes []*plan.Change
	// Others are planned for the base as well: drift, and what has yet to be applied.
	Others []*plan.Change
	// Spared are planned for the base alone.
	Spared []*plan.Change
	// Approval says why changes would wait for approval, if they would.
	Approval string
	// Caveat says why the changes may not be all, or not this revision's alone.
	Caveat string
	// Refusal says why the daemon would refuse the stack even if nothing new were found in it.
	Refusal string

	redactor *value.Redactor
}

// ReviewOptions steer a Review.
type ReviewOptions struct {
	// Live plans both revisions against the state and the cloud. Otherwise they are compared with each other.
	Live bool
	// Only names the stacks to review. None means all.
	Only []string
	// Untrusted compiles the head's rules, and never runs them.
	Untrusted bool
	// Law is the revision whose rules and waivers judge, such as the newest of the base's branch. Nil means the base.
	Law *Checkout

	veil *veil
}

// Failed reports whether a new finding stands in the way: a fault, or a denial unless policy only audits.
func (r *Review) Failed() bool { return slices.ContainsFunc(r.Findings, r.Blocks) }

// Results returns those of the head's stacks.
func (r *Review) Results() (results []*Result) {
	for _, stack := range r.Stacks {
		results = append(results, stack.Result)
	}
	return results
}

// Blocks reports whether a finding fails the review.
func (r *Review) Blocks(f Finding) bool {
	return !f.Old && f.Severity == policy.Deny && (IsFault(f.Finding) || !r.Audit)
}

// Review says what head changes in base, and judges it by the rules and waivers of base. It writes nothing.
func (r *Reconciler) Review(ctx context.Context, base, head *Checkout, options ReviewOptions) (*Review, error) {
	options.Law = cmp.Or(options.Law, base)
	c := &comparison{Reconciler: r, ReviewOptions: options, base: newSide(base), head: newSide(head), forebears: pairStacks(base, head)}
	if err := c.checkOnly(); err != nil {
		return nil, err
	}
	if err := c.visit(ctx, c.base, c.examineBase); err != nil {
		return nil, err
	}
	if err := c.visit(ctx, c.head, c.examineHead); err != nil {
		return nil, err
	}
	review := &Review{Base: base.Revision, Head: head.Revision, Compared: true, Live: options.Live, Loose: head.AllowUnset, Audit: r.Audit}
	c.addRemoved(ctx)
	before, after := c.base.findings(!c.Live), c.head.findings(!c.Live)
	review.Findings, review.Fixed = c.match(before, append(after, c.ruleFaults(ctx)...))
	for _, exam := range c.head.exams {
		review.Stacks = append(review.Stacks, c.stackReview(ctx, exam, review))
	}
	review.Terms = c.terms(ctx)
	review.disclose(&evidence{fsys: base.FS, results: c.base.results()}, &evidence{fsys: head.FS, results: c.head.results()})
	return review, ctx.Err()
}

// Survey is the Review of one revision, from the results of Check or, if live, of Plan.
func (r *Reconciler) Survey(checkout *Checkout, results []*Result, findings []policy.Finding, live bool) *Review {
	review := &Review{Head: checkout.Revision, Live: live, Loose: checkout.AllowUnset, Audit: r.Audit}
	for _, finding := range findings {
		review.Findings = append(review.Findings, Finding{Finding: finding})
	}
	for _, result := range results {
		stack := &StackReview{Name: result.Stack, Result: result}
		if live {
			stack.Changes = result.Pending
		}
		if live && len(result.Request) > 0 {
			stack.Approval = "its mode is manual, or it is being removed"
			if slices.ContainsFunc(stack.Changes, isDestructive) {
				stack.Approval = destroysData
			}
		}
		review.Stacks = append(review.Stacks, stack)
	}
	review.disclose(nil, &evidence{fsys: checkout.FS, results: results})
	return review
}

const destroysData = "it destroys data"

func isDestructive(c *plan.Change) bool { return c.Destructive }

func (c *comparison) stackReview(ctx context.Context, after *exam, review *Review) *StackReview {
	before := c.forebear(after.desired)
	stack := &StackReview{Name: after.desired.Name, Result: after.result, Removed: after.desired.removal, Changes: after.changes}
	if c.head.AllowUnset {
		stack.Name = cmp.Or(after.desired.Inputs.Template, stack.Name)
	}
	stack.Added = !stack.Removed && (before == nil || before.desired.removal)
	switch {
	case before == nil || after.result.Plan == nil:
	case before.result.Plan == nil:
		stack.Caveat = "the base cannot be planned, so what it has pending is not told apart"
		if !c.Live {
			stack.Caveat = "the base has faults, so the changes may not be exact"
		}
	case c.Live:
		stack.Changes, stack.Others, stack.Spared = attribute(before.changes, after.changes)
	}
	if before != nil && !c.Live && sameInputs(before.desired, after.desired) {
		stack.Changes = slices.DeleteFunc(stack.Changes, func(c *plan.Change) bool { return c.Action == plan.Defer })
	}
	if !c.head.AllowUnset { // no daemon applies loose templates
		stack.Approval, stack.Refusal = after.approval(stack.Changes), c.refusal(ctx, after, review)
	}
	return stack
}

// approval goes by the head's settings, since the daemon will.
func (e *exam) approval(changes []*plan.Change) string {
	if !slices.ContainsFunc(changes, (*plan.Change).Acts) {
		return ""
	}
	reason := e.pass.caution(e.result.Plan)
	if reason == "" && !e.desired.AllowDestructive && slices.ContainsFunc(changes, isDestructive) {
		return destroysData
	}
	return reason
}

// refusal foresees the daemon's verdict, which knows no old findings and goes by the head's own rules and waivers.
func (c *comparison) refusal(ctx context.Context, e *exam, review *Review) string {
	own := slices.DeleteFunc(slices.Clone(review.Findings), func(f Finding) bool { return f.Stack != e.desired.Name })
	if slices.ContainsFunc(own, review.Blocks) {
		return ""
	}
	for _, f := range own {
		if f.Rule == UnsupportedRule || IsFault(f.Finding) && f.Severity == policy.Deny {
			return "it has a fault that Damper cannot apply past"
		}
	}
	denial := func(findings []policy.Finding) policy.Finding {
		if i := slices.IndexFunc(findings, func(f policy.Finding) bool { return f.Severity == policy.Deny }); i >= 0 && !c.Audit {
			return findings[i]
		}
		return policy.Finding{}
	}
	if old := denial(e.result.Findings); old.Rule != "" && (c.Untrusted || !c.amendsPolicy(ctx, e.desired)) {
		return "rule " + old.Rule + " denied it before this change, and still does"
	}
	if !c.amendsPolicy(ctx, e.desired) || e.judged == nil {
		return ""
	}
	books := []*rulebook{c.head.rulebook(ctx, e.desired.PolicyDir)}
	if c.Untrusted {
		books = c.Law.booksFor(ctx, e.desired)
	}
	if future := denial(e.judge(ctx, books, *e.desired)); future.Rule != "" {
		return "with the rules and waivers of this change, rule " + future.Rule + " denies it"
	}
	return ""
}

// plannable reports whether faults leave a plan that is worth showing.
func plannable(result *Result) bool {
	return result.Condition != state.InvalidTemplate || !slices.ContainsFunc(faultsOf(result.Stack, result.Err, InvalidRule, policy.Deny, true), func(f policy.Finding) bool {
		return f.Severity == policy.Deny
	})
}

// checkOnly fails for a name that neither revision has.
func (c *comparison) checkOnly() error {
	var gone []*state.Stack
	for _, stack := range c.base.Stacks {
		gone = append(gone, &state.Stack{Identity: identityOf(stack.Name)})
	}
	return checkNames(c.Only, c.head.Checkout, gone)
}
