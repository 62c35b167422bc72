package reconcile

import (
	"time"

	"github.com/damperhq/damper/reconcile/plan"
)

// Stage is what an Event tells of.
type Stage int

// The stages. All but the first two are of one change.
const (
	Locked   Stage = iota // another process is writing the stack, and Apply waits for it
	Planned               // the plan has passed its checks
	Started               // the first call is about to be made
	Waiting               // Note says for what
	Finished              // the object is as wanted
	Failed                // Err says why
)

// Event is a piece of progress.
type Event struct {
	Stack  string
	Stage  Stage
	Plan   *plan.Plan
	Change *plan.Change
	Note   string
	Err    error
	Again  bool // the change failed in the same way at its last try
	Took   time.Duration
}

func (r *Reconciler) emit(event Event) {
	if r.Events != nil {
		r.Events(event)
	}
}
