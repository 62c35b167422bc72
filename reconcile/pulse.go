package reconcile

import (
	"fmt"
	"sync/atomic"
	"time"
)

// longestStall is far beyond any turn of a sound loop, which leaves all that is slow to the passes.
const longestStall = time.Minute

// pulse holds when the loop last came round.
type pulse struct{ last atomic.Pointer[time.Time] }

func (p *pulse) beat() { p.last.Store(new(time.Now())) }

// Health fails while the loop is stuck. A cloud or a repository that is out of reach does not make it so.
// It may be called from any goroutine.
func (d *Daemon) Health() error {
	if last := d.pulse.last.Load(); last != nil && time.Since(*last) > longestStall {
		return fmt.Errorf("the loop of %s has been stuck for %s", d.Source.Origin(), time.Since(*last).Round(time.Second))
	}
	return nil
}
