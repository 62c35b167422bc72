package reconcile

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/damperhq/damper/providers"
)

// sight is how a Daemon notices drift between passes, in a cloud that sends no events.
type sight struct {
	trail *providers.Trail
	// outdated means that the trail lacks objects, which the pass has made or has read one by one. A routine pass leaves a better one.
	outdated bool
	// taken is set during a glance. After one that fails it stays so, which leaves a cloud in trouble alone until the next pass.
	taken atomic.Bool
}

// glance tells differing of the stacks whose trails no longer hold. Each has a goroutine, since any cloud may hang.
func (d *Daemon) glance(ctx context.Context, glances *sync.WaitGroup, differing *news) {
	d.looked = time.Now()
	fresh := providers.Freshness{ListedSince: d.looked, Leisurely: true}
	for name, w := range d.workers {
		if w.stop != nil || w.memory == nil || w.memory.sight == nil {
			continue
		}
		switch s := w.memory.sight; {
		case s.outdated:
			w.remind(d.looked)
		case !s.trail.IsEmpty() && s.taken.CompareAndSwap(false, true):
			glances.Go(func() {
				holds, err := s.trail.Holds(ctx, fresh)
				if s.taken.Store(err != nil); !holds && err == nil {
					differing.add(name)
				}
			})
		}
	}
}

func (d *Daemon) callDiffering(names map[string]bool) {
	for name := range names {
		if w := d.workers[name]; w != nil {
			w.overdue = w.overdue || !w.due // a repair need not wait for the stacks upstream
			w.remind(d.looked)
		}
	}
}
