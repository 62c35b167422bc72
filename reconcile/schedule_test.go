package reconcile

import (
	"context"
	"testing"

	"github.com/damperhq/damper/internal/state"
)

// Otherwise the next pass may be excused, and an excused one serves no request to sync.
func TestADroppedPassLeavesItsCauseToTheNext(t *testing.T) {
	for _, called := range []bool{false, true} {
		d := &Daemon{Reconciler: &Reconciler{Store: &state.Store{}}, ended: make(chan *worker)}
		w := &worker{due: true, called: called}
		d.start(t.Context(), w, func(context.Context) outcome { return outcome{} })
		if d.review(<-d.ended); w.called != called {
			t.Errorf("called = %t after a dropped pass, want %t", w.called, called)
		}
	}
}
