// Package reconcile makes clouds match what a repository declares.
//
// Progress lives in the records and in the cloud, never only in a goroutine,
// so picking up after an interruption is the same as any other pass.
package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/damperhq/damper/internal/fence"
	"github.com/damperhq/damper/internal/permit"
	"github.com/damperhq/damper/internal/sops"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
)

// Reconciler plans and applies stacks. It is safe for concurrent use.
type Reconciler struct {
	Catalog *providers.Catalog
	// Store may be nil for Check and Plan, which then see no stack as built.
	Store *state.Store
	// Cloud serves the stacks that name none.
	Cloud string
	// Limits refuses a stack that names a cloud or a secret beyond them. Providers hold their own part of them.
	Limits permit.Limits
	// Mandate holds the operator's rules.
	Mandate Mandate
	// Audit reports what policy denies, and goes on.
	Audit bool
	// Deaf means that no guest can call back, so whatever would wait for one is refused.
	Deaf bool
	// Wary has Plan look for the objects of a lost state, as Apply always does.
	Wary bool
	// Fetch gets the URLs that templates name. Nil refuses them.
	Fetch func(url string) ([]byte, error)
	// Secret reads a secret that a blueprint or damper.yaml names. With nil, every secret is unknown.
	Secret func(name string) (value.Value, error)
	// Decrypt opens SOPS files. With nil, their values are unknown.
	Decrypt sops.Opener
	// Timeout bounds the wait for one object. Zero means Heat's default of an hour.
	Timeout time.Duration
	// Hold, if set, may give a reason why a Daemon must not change a stack now, and a time at which to ask again.
	// With repair, the stack's source has been built in full, so no commit is behind the changes.
	Hold func(stack string, repair bool) (reason string, until time.Time)
	// Events, if set, hears of progress, from many goroutines.
	Events func(Event)
}

// Result is how a stack came out of a check, a plan or a pass.
type Result struct {
	Stack     string
	Condition state.Condition
	Err       error
	Warnings  error // faults of the template that stop nothing
	Notices   error // what drivers warn of, such as a pending restart
	Findings  []policy.Finding
	// PolicyInput returns what rules saw of the first plan. It is nil if they saw none.
	PolicyInput func() (any, error)
	// Plan is the first one of the pass. It is nil if the stack could not be planned.
	Plan *plan.Plan
	// Made and Pending are the visible changes that were carried out, and those that were not.
	Made, Pending []*plan.Change
	// Request holds the keys of the changes that wait for approval.
	Request []string
	// PlanID names the plan that waits for approval, if one does.
	PlanID  string
	Outputs value.Value
	// Hold says why the pending changes were held back.
	Hold string
	// Repair is the pass over the last good revision that followed a refusal.
	Repair *Result
	// Took is the time of a Daemon's pass.
	Took time.Duration

	// built means that all the stack's resources have been made, so that other stacks can use them.
	built      bool
	expanded   *plan.Plan // the first plan, even one with faults
	last       *plan.Plan // the one that a pass which converged ended with
	heldUntil  time.Time
	unfinished bool             // it ended while objects were still busy
	foreign    bool             // the stack's name belongs to another repository
	digest     string           // of the source
	failures   map[string]error // by slot
	unheard    []string         // the rules that had too little to go on
	trail      *providers.Trail // of a Daemon's pass
	traced     bool             // some of its objects can be on a trail
	epoch      int64            // the stack's in the state afterwards, if the pass had nothing to do
}

// Refused reports whether the stack's source was turned down, as opposed to tried.
func (r *Result) Refused() bool {
	return r.Condition == state.Denied || r.Condition == state.InvalidTemplate || r.Condition == state.Blocked
}

// Problems lists what is wrong, a line each.
func (r *Result) Problems() []string {
	problems := lines(r.Err)
	if r.Condition == state.Denied {
		for _, finding := range r.Findings {
			if finding.Severity == policy.Deny {
				problems = append(problems, describe(finding))
			}
		}
	}
	return problems
}

// Options steer one Apply.
type Options struct {
	// Approves says whether the changes with a key may go ahead.
	// Nil leaves that to the approval in the state, if it is for this very plan.
	Approves func(key string) bool
	// Repair keeps a stack whose source is refused in line with its last good one.
	Repair bool
	// Actor is who asked, for the history.
	Actor string

	unattended bool              // a Daemon runs the pass, so a hold applies
	ticket     int64             // of the request to sync that the pass serves
	resting    map[string]error  // slots that failed lately, and are not tried in this pass
	known      map[string]string // by slot, the words of its latest failure
	// since, if set, allows listings from that time on to confirm that there is nothing to do.
	since time.Time
	// hurry means that somebody waits for the pass.
	hurry bool
	// yieldAfter ends a pass that only waits, so that the next one can look for drift.
	yieldAfter time.Duration
	// admit is asked under the lease whether the pass may begin.
	admit func(context.Context) error
	// stirred has such a pass look for drift at once.
	stirred <-chan struct{}
}

// Check validates a stack and judges it, with no cloud and no state.
func (r *Reconciler) Check(ctx context.Context, desired *Desired) *Result {
	pass := r.newPass(desired, nil, Options{})
	pass.offline = true
	return pass.run(ctx)
}

// Plan says what Apply would do. It writes nothing, to the cloud or to the state.
func (r *Reconciler) Plan(ctx context.Context, desired *Desired) *Result {
	return r.newPass(desired, nil, Options{}).run(ctx)
}

// Apply converges a stack as far as it can go. When ctx ends, it lets
// the calls under way finish, records them, and returns.
func (r *Reconciler) Apply(ctx context.Context, desired *Desired, options Options) *Result {
	lease, err := r.Store.Acquire(ctx, desired.Name, func() { r.emit(Event{Stack: desired.Name, Stage: Locked}) })
	if err != nil {
		return &Result{Stack: desired.Name, Condition: state.Failed, Err: err}
	}
	defer lease.Release()
	ctx, unbind := lease.Bind(ctx)
	defer unbind()
	if options.admit != nil {
		err = options.admit(ctx)
	} else {
		err = r.borrow(ctx, desired)
	}
	if err != nil {
		return &Result{Stack: desired.Name, Condition: state.Failed, Err: err}
	}

	head := r.newPass(desired, lease, options)
	result := head.run(ctx)
	if options.Repair && result.Refused() {
		good, err := r.lastGood(ctx, desired)
		result.Err = errors.Join(result.Err, err)
		if good != nil {
			repair := r.newPass(good, lease, options)
			repair.repairing = true
			result.Repair = repair.run(ctx)
		}
	}
	if err := fence.Of(ctx).Err(); err != nil {
		result.Condition, result.Err = state.Failed, err
		return result
	}
	conclude := head.conclude
	if ctx.Err() != nil {
		conclude = head.breakOff
	}
	if err := conclude(ctx); err != nil {
		result.Condition, result.Err = state.Failed, errors.Join(result.Err, err)
	}
	if head.confirmed && result.Condition == state.InSync {
		result.epoch, _ = r.Store.Epoch(ctx, desired.Name) // without it, the next pass is not excused
	}
	return result
}
