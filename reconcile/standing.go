package reconcile

import (
	"maps"

	"github.com/damperhq/damper/internal/state"
)

// Standing is how far a Daemon has come with a revision.
type Standing struct {
	Checkout *Checkout
	// Conditions holds each stack that the revision declares or removes. One is empty until a pass has told it.
	Conditions map[string]state.Condition
}

// publish tells Moved of a standing that is new.
func (d *Daemon) publish() {
	if d.Moved == nil || d.checkout == nil || d.checkout.Revision == "" {
		return
	}
	now := Standing{d.checkout, map[string]state.Condition{}}
	for name, w := range d.workers {
		switch {
		case d.checkout.stack(name) == nil && w.abandoned == nil: // it has been removed
		case w.checkout != d.checkout, w.result.Condition == state.Blocked && w.mayBeUnblocked():
			now.Conditions[name] = ""
		default:
			now.Conditions[name] = w.result.Condition
		}
	}
	if now.Checkout != d.standing.Checkout || !maps.Equal(now.Conditions, d.standing.Conditions) {
		d.standing = now
		d.Moved(now)
	}
}

func (w *worker) mayBeUnblocked() bool { return w.due || w.stop != nil }
