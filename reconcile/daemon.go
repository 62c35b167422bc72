package reconcile

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/source"
)

const (
	// approvalPoll is how often the loop looks for approvals, requests to sync, and holds that have run out.
	approvalPoll = 500 * time.Millisecond
	// shortestWait lets an ordinary build end within its pass, however short the interval.
	shortestWait = 30 * time.Second
	// While passes keep ending, the loop rests idleRatio times as long as it works.
	idleRatio, longestGathering = 8, 100 * time.Millisecond
)

// Daemon follows a source, and keeps every stack of it converged.
//
// Each stack has passes of its own, so one that waits an hour for a guest holds up only the
// stacks that depend on it. All scheduling happens on the goroutine of Run.
type Daemon struct {
	*Reconciler
	Source   source.Source
	Interval time.Duration // between polls of the source, and between passes over a stack
	// Glance, if set, is the time between looks for a change to what the latest passes have read.
	Glance time.Duration
	Log    *slog.Logger
	// Passed, if set, hears of every pass that ran to its end or was excused. An excused one has no Plan.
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
	lanes    lanes
	running  int             // workers
	news     map[string]bool // the stacks with something new for others, since the last round
	looked   time.Time       // the latest interval or glance
}

// Run returns once ctx has ended and the calls under way have been recorded.
func (d *Daemon) Run(ctx context.Context) {
	ctx = providers.WithCallListener(ctx, d.Called)
	d.workers, d.ended, d.refetch = map[string]*worker{}, make(chan *worker), make(chan struct{}, 1)
	d.looked, d.lanes, d.news = time.Now(), newLanes(), map[string]bool{}
	differing := newNews()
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

	passes, approvals, glances := time.Tick(d.Interval), time.Tick(approvalPoll), time.Tick(d.Glance)
	if d.Glance >= d.Interval {
		glances = nil
	}
	var lastRound time.Duration
	for {
		d.pulse.beat()
		select {
		case <-ctx.Done():
			return
		case d.checkout = <-checkouts:
			d.enlist(ctx)
			for _, w := range d.workers {
				w.restart()
			}
		case <-passes:
			d.callAll(ctx)
		case <-glances:
			d.glance(ctx, &following, differing)
		case <-differing.ready:
			d.callDiffering(differing.take())
		case <-wanted.ready:
			d.call(ctx, wanted.take())
		case <-statuses.ready:
			d.remirror(statuses.take())
		case <-daemons.ready:
			d.reshare()
		case <-stirs.ready:
			stirs.serve(d.workers)
		case <-approvals:
			d.collectApprovals(ctx)
			d.collectWishes()
		case w := <-d.ended:
			d.review(w)
			d.gather(min(idleRatio*lastRound, longestGathering))
		}
		began := time.Now()
		d.spreadNews()
		d.dispatch(ctx)
		d.publish()
		lastRound = time.Since(began)
	}
}

// gather takes in the passes that end within a while. It keeps a daemon with many stacks from spending its time on scheduling.
func (d *Daemon) gather(while time.Duration) {
	for enough := time.After(while); ; {
		select {
		case w := <-d.ended:
			d.review(w)
		case <-enough:
			return
		}
	}
}

func (d *Daemon) drain() {
	for d.running > 0 {
		d.review(<-d.ended)
	}
}
