package reconcile

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/source"
)

const (
	// approvalPoll is how often the state is asked for approvals, while a stack waits for one.
	approvalPoll = 500 * time.Millisecond
	// shortestWait lets an ordinary build end within its pass, however short the interval.
	shortestWait = 30 * time.Second
)

// Daemon follows a source, and keeps every stack of it converged.
//
// Each stack has passes of its own, so one that waits an hour for a guest holds up only the
// stacks that depend on it. All scheduling happens on the goroutine of Run.
type Daemon struct {
	*Reconciler
	Source   source.Source
	Interval time.Duration // between polls of the source, and between passes over a stack
	Log      *slog.Logger
	// Passed, if set, hears of every pass that ran to its end.
	Passed func(revision string, result *Result)
	// Polled, if set, hears how each look at a source went.
	Polled func(origin string, err error)
	// Called, if set, hears of each request to a cloud, from many goroutines.
	Called func(providers.Call)
	// Moved, if set, hears of each new standing. It must not block.
	Moved func(Standing)

	pulse    pulse
	standing Standing
	checkout *Checkout
	workers  map[string]*worker
	ended    chan *worker
	refetch  chan struct{}
}

// Run returns once ctx has ended and the calls under way have been recorded.
func (d *Daemon) Run(ctx context.Context) {
	ctx = providers.WithCallListener(ctx, d.Called)
	d.workers, d.ended, d.refetch = map[string]*worker{}, make(chan *worker), make(chan struct{}, 1)
	wanted, statuses, daemons := d.subscribe(state.PassWanted), d.subscribe(state.StatusChanged), d.subscribe(state.DaemonsChanged)
	defer wanted.cancel()
	defer statuses.cancel()
	defer daemons.cancel()
	checkouts := make(chan *Checkout)
	var following sync.WaitGroup
	following.Go(func() { d.follow(ctx, checkouts) })
	stirs := d.listen(ctx, &following)
	defer following.Wait()
	defer d.drain()

	passes, approvals := time.NewTicker(d.Interval), time.NewTicker(approvalPoll)
	defer passes.Stop()
	defer approvals.Stop()
	for {
		d.pulse.beat()
		select {
		case <-ctx.Done():
			return
		case d.checkout = <-checkouts:
			passes.Reset(d.Interval)
			d.enlist(ctx)
			for _, w := range d.workers {
				w.restart()
			}
		case <-passes.C:
			d.callAll(ctx)
		case <-wanted.ready:
			d.call(ctx, wanted.take())
		case <-statuses.ready:
			d.remirror(statuses.take())
		case <-daemons.ready:
			d.reshare()
		case <-stirs.ready:
			stirs.serve(d.workers)
		case <-approvals.C:
			d.collectApprovals(ctx)
			d.collectWishes()
		case w := <-d.ended:
			d.review(w)
		}
		d.dispatch(ctx)
		d.publish()
	}
}

func (d *Daemon) callAll(ctx context.Context) {
	d.enlist(ctx)
	for _, w := range d.workers {
		w.overdue, w.due = w.due, true
	}
}

// call makes the named stacks due. The empty name stands for all.
func (d *Daemon) call(ctx context.Context, names map[string]bool) {
	if names[""] {
		d.enlist(ctx)
	}
	for _, w := range d.workers {
		w.due = w.due || names[""] || names[w.name]
	}
}

// enlist makes sure that there is a worker for each stack that is declared, or was.
func (d *Daemon) enlist(ctx context.Context) {
	if d.checkout == nil {
		return
	}
	abandoned, err := d.abandoned(ctx, d.checkout)
	if err != nil {
		d.Log.Error("cannot read the state", "error", err)
		return
	}
	wanted := map[string]*state.Stack{}
	for _, stack := range abandoned {
		wanted[stack.Name] = stack
	}
	for _, stack := range d.checkout.Stacks {
		wanted[stack.Name] = nil
	}
	maps.DeleteFunc(d.workers, func(name string, w *worker) bool {
		_, ok := wanted[name]
		return !ok && w.stop == nil
	})
	for name, record := range wanted {
		if d.workers[name] == nil {
			d.workers[name] = &worker{name: name, due: true, relapses: relapses{}}
		}
		d.workers[name].abandoned = record
	}
}

// upstream returns the workers whose passes w should follow.
func (d *Daemon) upstream(w *worker) []*worker {
	var before []*worker
	stack := d.checkout.stack(w.name)
	for _, other := range d.workers {
		switch {
		case other == w:
		case stack != nil && stack.Err == nil && slices.Contains(stack.DependsOn, other.name):
			before = append(before, other)
		case stack == nil && other.abandoned == nil: // it goes once the others have let go of it
			before = append(before, other)
		}
	}
	return before
}

// dispatch starts the passes that are due. A stack lets those that it depends on go first,
// but not for longer than an interval, since its own drift wants repair too.
func (d *Daemon) dispatch(ctx context.Context) {
	for _, w := range d.workers {
		if !w.due || w.stop != nil {
			continue
		}
		if w.elsewhere = !d.Tends(w.name); w.elsewhere {
			d.mirror(ctx, w)
			continue
		}
		upstream, waiting := map[string]*Result{}, false
		for _, other := range d.upstream(w) {
			waiting = waiting || other.due || other.stop != nil || other.awaited
			if other.checkout == d.checkout {
				upstream[other.name] = other.result
			}
		}
		if !waiting || w.overdue {
			d.launch(ctx, w, upstream)
		}
	}
}

func (d *Daemon) launch(ctx context.Context, w *worker, upstream map[string]*Result) {
	checkout, stack, abandoned := d.checkout, d.checkout.stack(w.name), w.abandoned
	w.due, w.overdue = false, false
	if stack == nil && abandoned == nil {
		return
	}
	w.stirred = make(chan struct{}, 1)
	options := Options{Repair: true, stirred: w.stirred, resting: w.resting(), known: w.known(), yieldAfter: max(d.Interval, shortestWait)}
	w.ticket = checkout.ticket(w.name)
	options.unattended, options.ticket = true, w.ticket
	ctx, w.stop = context.WithCancel(ctx)
	go func() {
		defer func() { d.ended <- w }()
		began := time.Now()
		if result := d.work(ctx, checkout, w.name, abandoned, upstream, options); ctx.Err() == nil && result != nil {
			result.Took = time.Since(began)
			w.outcome = outcome{checkout: checkout, result: result, removal: stack == nil}
		}
	}()
}

// work is one pass. It returns nil if that came to nothing, because other daemons have moved on.
func (d *Daemon) work(ctx context.Context, checkout *Checkout, name string, abandoned *state.Stack, upstream map[string]*Result, options Options) *Result {
	stack := checkout.stack(name)
	upstream, err := d.imported(ctx, stack, upstream)
	options.admit = func(ctx context.Context) error {
		if !d.Tends(name) { // it has changed hands while the pass waited for the lease
			return errOutdated
		}
		return cmp.Or(d.owns(ctx, name, checkout.Origin), d.upToDate(ctx, checkout, stack, upstream))
	}
	// Asked ahead of the lease as well, so as not to queue for another repository's stack.
	result := &Result{Stack: name, Condition: state.Failed, Err: cmp.Or(err, d.owns(ctx, name, checkout.Origin))}
	if result.Err == nil && stack != nil {
		result = d.Apply(ctx, d.declare(ctx, checkout, stack, upstream), options)
	} else if result.Err == nil {
		result = d.Apply(ctx, d.retire(ctx, checkout, abandoned, nil), options)
	}
	if other, ok := errors.AsType[notOurs](result.Err); ok {
		return foreign(checkout, other.Stack)
	}
	if errors.Is(result.Err, errOutdated) || errors.Is(result.Err, state.ErrLeaseLost) {
		d.Log.Info("the pass is dropped", "stack", name, "reason", result.Err)
		return nil
	}
	return result
}

// review takes in the end of a pass.
func (d *Daemon) review(w *worker) {
	w.stop()
	ended := w.outcome
	w.stop, w.outcome = nil, outcome{}
	if w.awaited = ended.result == nil && d.Store.Shared(); ended.result == nil {
		return
	}
	if !ended.mirrored {
		d.logOutcome(w, ended)
	}
	if ended.result.foreign != (w.result != nil && w.result.foreign) {
		nudge(d.refetch) // the source's status tells of it
	}
	news := w.checkout != ended.checkout || w.result.built != ended.result.built || !w.result.Outputs.Equal(ended.result.Outputs) && ended.result.built
	w.checkout, w.result = ended.checkout, ended.result
	w.backOff(d.Interval)
	w.due = w.due || w.acting().unfinished
	if ended.removal && ended.result.Condition == state.InSync {
		news, w.abandoned = true, nil
	}
	for _, other := range d.workers {
		blocked := other.abandoned != nil && other.result != nil && other.result.Condition == state.Blocked
		if news && other != w && (blocked || slices.Contains(d.upstream(other), w)) {
			other.due = true
		}
	}
	if d.Passed != nil && !ended.mirrored && !ended.result.foreign {
		d.Passed(ended.checkout.Revision, ended.result)
	}
}

func (d *Daemon) collectApprovals(ctx context.Context) {
	for _, w := range d.workers {
		if w.result == nil || w.stop != nil || w.elsewhere || len(w.acting().Request) == 0 {
			continue
		}
		approval, err := d.Store.Approval(ctx, w.name)
		if seen := hash(approval); err == nil && approval.Plan == w.acting().PlanID && seen != w.approval {
			w.approval, w.due = seen, true
		}
	}
}

func (d *Daemon) drain() {
	for {
		running := func(w *worker) bool { return w.stop != nil }
		if !slices.ContainsFunc(slices.Collect(maps.Values(d.workers)), running) {
			return
		}
		d.review(<-d.ended)
	}
}

func (d *Daemon) logOutcome(w *worker, ended outcome) {
	result := ended.result
	problems := result.Problems()
	if result.Repair != nil {
		problems = append(problems, result.Repair.Problems()...)
	}
	log := d.Log.With("stack", w.name, "revision", short(ended.checkout.Revision))
	summary := hash([]any{result.Condition, problems, result.violations(), lines(result.Notices), summarize(result.Pending), ended.checkout.Revision})
	if summary == w.logged && len(result.Made) == 0 {
		log.Debug("nothing new", "condition", result.Condition)
		return
	}
	w.logged = summary
	for _, finding := range result.violations() {
		log.Warn("violation", "rule", finding.Rule, "resource", finding.Resource, "message", finding.Message)
	}
	for _, finding := range result.Findings {
		if result.Condition != state.Denied && !finding.Live {
			log.Warn("policy", "severity", finding.Severity, "rule", finding.Rule, "resource", finding.Resource,
				"file", finding.File, "line", finding.Line, "message", finding.Message)
		}
	}
	for _, warning := range lines(result.Warnings) {
		log.Warn("template", "problem", warning)
	}
	for _, notice := range lines(result.Notices) {
		log.Warn("notice", "message", notice)
	}
	switch {
	case result.Condition == state.Blocked && len(problems) == 1: // the other stack has said what is wrong, if anything is
		log.Warn("stack is blocked", "problem", problems[0])
	case len(problems) > 0:
		for _, problem := range problems {
			log.Error("stack is "+string(result.Condition), "problem", problem)
		}
	case result.Condition == state.Applying:
		log.Info("stack is applying", "pending", summarize(result.Pending))
	case result.Condition != state.InSync:
		log.Warn("stack is "+string(result.Condition), "pending", summarize(result.Pending))
	case ended.removal:
		log.Info("stack is removed", "changes", len(result.Made))
	default:
		log.Info("stack is in-sync", "changes", len(result.Made))
	}
}
