package reconcile

import (
	"context"
	"sync"
	"time"

	"github.com/damperhq/damper/providers"
)

const (
	// settling lets the events of one act, such as stopping and undefining, call for one pass.
	settling = 100 * time.Millisecond
	// Events call for stirBurst passes of a stack at once, and then for one every stirGap.
	// Damper's own writes are events too, but the pass that they call for writes nothing.
	stirBurst, stirGap = 10, 5 * time.Second
)

// stirs gathers the stacks whose objects have changed, by providers.StackHash.
type stirs struct {
	mu     sync.Mutex
	stacks map[string]bool
	ready  chan struct{}
}

// listen hears from the providers that can tell of changes, until ctx ends.
func (d *Daemon) listen(ctx context.Context, listeners *sync.WaitGroup) *stirs {
	s := &stirs{stacks: map[string]bool{}, ready: make(chan struct{}, 1)}
	for _, watcher := range d.Catalog.Watchers() {
		listeners.Go(func() { watcher.Watch(ctx, s.add) })
	}
	return s
}

func (s *stirs) add(mark providers.Mark) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.stacks) == 0 {
		s.remind(settling)
	}
	s.stacks[mark.Stack()] = true
}

func (s *stirs) remind(after time.Duration) { time.AfterFunc(after, func() { nudge(s.ready) }) }

// serve calls for a pass over each stack that has stirred, or puts that off if it stirs all the time.
func (s *stirs) serve(workers map[string]*worker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	later := map[string]bool{}
	for name, w := range workers {
		switch stack := providers.StackHash(name); {
		case !s.stacks[stack]:
		case w.stir():
		default:
			later[stack] = true
		}
	}
	if s.stacks = later; len(later) > 0 {
		s.remind(settling)
	}
}

// stir reports whether the stack has any of its allowance left.
func (w *worker) stir() bool {
	if now := time.Now(); w.calmAt.Before(now) {
		w.calmAt = now
	}
	if time.Until(w.calmAt) >= stirBurst*stirGap {
		return false
	}
	if !w.due || w.stop == nil {
		w.calmAt = w.calmAt.Add(stirGap) // all that happens during one pass calls for only one more
	}
	w.overdue = w.overdue || !w.due // a repair need not wait for the stacks upstream
	w.call()
	nudge(w.stirred)
	return true
}

func nudge(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
