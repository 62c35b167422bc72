package reconcile

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/damperhq/damper/internal/state"
)

// longestRest bounds the wait before a change that keeps failing is tried again.
const longestRest = 10 * time.Minute

// worker is what a Daemon knows of one stack.
type worker struct {
	name      string
	abandoned *state.Stack // set once it has left the repository

	due, overdue bool
	called       bool               // the pass that is due has a cause, so it is neither excused nor kept behind routine ones
	since        time.Time          // it has to see what happened until then
	answering    bool               // the pass that runs was called
	stop         context.CancelFunc // set while a pass runs
	outcome      outcome            // belongs to that pass until it has ended
	stirred      chan struct{}      // tells that pass of events
	calmAt       time.Time          // when events have their whole allowance of passes again

	elsewhere bool // another daemon tends it
	awaited   bool // a pass over the checkout, by whichever daemon, is yet to end

	checkout *Checkout // of the latest pass that ran to its end
	result   *Result
	memory   *memory
	setbacks map[string]setback // by slot
	launched time.Time          // a rest that ended before this has had its pass
	relapses relapses
	approval string // the hash of the one last acted on
	ticket   int64  // of the request to sync that was last acted on
	pardoned bool   // the next pass forgets the setbacks, also those that a running one has yet to report
	logged   string
}

type outcome struct {
	checkout *Checkout
	result   *Result // nil if the pass was interrupted
	memory   *memory
	removal  bool
	excused  bool
	mirrored bool // the pass was another daemon's
}

type setback struct {
	err   error
	rest  time.Duration
	until time.Time
}

// newSetback rests for a random part of the time, so that stacks which failed together do not retry together.
func newSetback(rest time.Duration, err error) setback {
	return setback{err: err, rest: rest, until: time.Now().Add(rest - rand.N(rest/4+1))}
}

// remind makes a routine pass due.
func (w *worker) remind(since time.Time) {
	if w.due = true; since.After(w.since) {
		w.since = since
	}
}

func (w *worker) call() {
	w.remind(time.Now())
	w.called = true
}

func (w *worker) isBusy() bool { return w.due || w.stop != nil || w.awaited }

// restart gives a new revision a clean slate, at once. A commit says nothing of the cloud, so it asks
// for no newer listings, which the reads of the stacks that it does change would have to queue behind.
func (w *worker) restart() {
	w.due, w.overdue, w.pardoned = true, false, true
	if w.stop != nil {
		w.stop()
	}
}

// acting returns the result of the source that the cloud follows.
func (w *worker) acting() *Result { return cmp.Or(w.result.Repair, w.result) }

// withoutPlans returns what a worker needs of a result until the next.
func (r *Result) withoutPlans() *Result {
	if r == nil {
		return nil
	}
	slim := *r
	slim.Plan, slim.expanded, slim.last, slim.PolicyInput, slim.Repair = nil, nil, nil, nil, r.Repair.withoutPlans()
	return &slim
}

// resting returns the failures that it is too soon to try again.
func (w *worker) resting() map[string]error {
	resting := map[string]error{}
	for slot, setback := range w.setbacks {
		if time.Now().Before(setback.until) {
			resting[slot] = setback.err
		}
	}
	return resting
}

func (w *worker) isRested() bool {
	for _, setback := range w.setbacks {
		if setback.until.After(w.launched) && !time.Now().Before(setback.until) {
			return true
		}
	}
	return false
}

func (w *worker) known() map[string]string {
	known := map[string]string{}
	for slot, setback := range w.setbacks {
		known[slot] = setback.err.Error()
	}
	return known
}

// backOff doubles the rest of each change that has failed anew.
func (w *worker) backOff(interval time.Duration) {
	setbacks := map[string]setback{}
	for slot, err := range w.acting().failures {
		next := w.setbacks[slot]
		if next.err != err { //nolint:errorlint // the very same error was carried over, and not met again
			next = newSetback(min(max(2*next.rest, interval/2), longestRest), err)
		}
		setbacks[slot] = next
	}
	w.setbacks = setbacks
	w.noteRepairs(interval)
	if len(w.acting().Request) == 0 {
		w.approval = ""
	}
}
