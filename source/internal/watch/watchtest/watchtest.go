// Package watchtest helps to test that a source tells of its changes.
package watchtest

import (
	"testing"
	"time"

	"github.com/damperhq/damper/source"
)

// patience only ends a test that would otherwise hang.
const patience = time.Minute

// Start watches s until the test ends. It returns a function that asks done
// after each notice of a change, and never otherwise, until it says yes.
func Start(t *testing.T, s source.Source) (await func(done func() bool)) {
	notices, stopped := make(chan struct{}, 1), make(chan error)
	go func() {
		stopped <- s.Watch(t.Context(), func() {
			select {
			case notices <- struct{}{}:
			default:
			}
		})
	}()
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	await = func(done func() bool) {
		t.Helper()
		for finished := false; !finished; finished = done() {
			select {
			case <-notices:
			case <-time.After(patience):
				t.Fatal("the change was not noticed")
			}
		}
	}
	await(func() bool { return true }) // the first notice says that the watch is in place
	return await
}
