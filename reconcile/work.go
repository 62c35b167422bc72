package reconcile

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/source"
)

// recently is how old a listing may be that a pass over a changed source starts from, so that it seldom has to wait for one.
const recently = 30 * time.Second

// job is one pass of a Daemon, with its own copy of what the loop knew when it began.
type job struct {
	*Daemon
	name      string
	checkout  *Checkout
	stack     *source.Stack // nil if it is abandoned
	abandoned *state.Stack
	upstream  map[string]*Result
	last      *memory
	options   Options
	excused   bool
}

func (d *Daemon) launch(ctx context.Context, w *worker, upstream map[string]*Result) {
	j := &job{Daemon: d, name: w.name, checkout: d.checkout, stack: d.checkout.stack(w.name), abandoned: w.abandoned, upstream: upstream, last: w.memory}
	if j.stack == nil && j.abandoned == nil {
		w.due, w.overdue = false, false
		return
	}
	if w.takeTicket(d.checkout); w.pardoned {
		w.setbacks, w.pardoned = nil, false
	}
	w.stirred, w.launched = make(chan struct{}, 1), time.Now()
	j.options = Options{
		Repair: true, unattended: true, ticket: w.ticket, since: w.since, hurry: w.called, admit: j.admit,
		stirred: w.stirred, resting: w.resting(), known: w.known(), yieldAfter: max(d.Interval, shortestWait),
	}
	d.start(ctx, w, func(ctx context.Context) outcome {
		result, memory := j.work(ctx)
		if result = j.settle(result); ctx.Err() != nil || result == nil {
			return outcome{}
		}
		return outcome{checkout: j.checkout, result: result, memory: memory, excused: j.excused, removal: j.stack == nil}
	})
}

// start runs what was due on a goroutine of its own.
func (d *Daemon) start(ctx context.Context, w *worker, work func(context.Context) outcome) {
	w.due, w.overdue, w.called, w.answering = false, false, false, w.called
	ctx, w.stop = context.WithCancel(ctx)
	d.running++
	go func() {
		w.outcome = work(ctx)
		d.ended <- w
	}()
}

// work returns no result if a more pressing pass is to take its place.
func (j *job) work(ctx context.Context) (*Result, *memory) {
	var err error
	if j.upstream, err = j.imported(ctx, j.stack, j.upstream); err != nil {
		return &Result{Stack: j.name, Condition: state.Failed, Err: err}, nil
	}
	if j.stack == nil {
		return j.inTurn(ctx, j.whereabouts(j.abandoned), func() *Desired { return j.retire(ctx, j.checkout, j.abandoned, nil) }), nil
	}

	desired := j.outline(ctx, j.checkout, j.stack, j.upstream)
	basis := j.basisOf(ctx, desired)
	switch {
	case j.options.hurry || j.last == nil:
	case !j.last.buildsTheSame(basis, j.checkout):
		j.options.hurry, j.options.since = true, time.Now().Add(-recently)
	case desired.faults == nil && desired.blocked == nil:
		if next := j.excuse(ctx, desired, basis); next != nil {
			j.excused = true
			return next.calm.result, next
		}
	}
	result := j.inTurn(ctx, desired.Inputs, func() *Desired { return j.complete(desired, j.checkout, j.stack) })
	if result == nil {
		return nil, nil
	}
	return result, j.remember(desired, basis, result)
}

func (j *job) inTurn(ctx context.Context, to inputs, declare func() *Desired) *Result {
	lane, givenUp := j.lanes.routine, j.options.stirred
	if j.options.hurry {
		lane, givenUp = j.lanes.pressing, nil
	}
	leave := lane.enter(ctx, to, givenUp)
	if leave == nil {
		return nil
	}
	defer leave()
	// Asked ahead of the lease as well, so as not to queue for another repository's stack.
	if err := j.owns(ctx, j.name, j.checkout.Origin); err != nil {
		return &Result{Stack: j.name, Condition: state.Failed, Err: err}
	}
	began := time.Now()
	result := j.Apply(ctx, declare(), j.options)
	result.Took = time.Since(began)
	return result
}

func (j *job) admit(ctx context.Context) error {
	if !j.Tends(j.name) { // it has changed hands while the pass waited for the lease
		return errOutdated
	}
	return cmp.Or(j.owns(ctx, j.name, j.checkout.Origin), j.upToDate(ctx, j.checkout, j.stack, j.upstream))
}

// settle returns nil if the pass came to nothing, because other daemons have moved on.
func (j *job) settle(result *Result) *Result {
	if result == nil {
		return nil
	}
	if other, ok := errors.AsType[notOurs](result.Err); ok {
		return foreign(j.checkout, other.Stack)
	}
	if errors.Is(result.Err, errOutdated) || errors.Is(result.Err, state.ErrLeaseLost) {
		j.Log.Info("the pass is dropped", "stack", j.name, "reason", result.Err)
		return nil
	}
	return result
}
