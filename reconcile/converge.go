package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
	"golang.org/x/sync/semaphore"
)

const (
	maxWriters = 48
	// farewell is how long the calls under way may go on once a pass has been told to stop.
	farewell = 20 * time.Second
)

var (
	errDenied  = errors.New("policy denied a value that was not known at the start")
	errFaulty  = errors.New("a value that was not known at the start does not fit the template")
	errYielded = errors.New("the pass only waits, and makes way for the next")
)

// executor starts the changes that are ready, and plans again, until nothing more can happen.
type executor struct {
	*pass
	tracker
	finished chan *step
	running  map[*step]bool
	writers  *semaphore.Weighted
	pace     pollPace
	// unverified means that there has been a write since all objects were last read.
	unverified bool
	faults     error // behind errFaulty
}

func (p *pass) converge(ctx context.Context, first *plan.Plan) *Result {
	e := &executor{
		pass: p, tracker: newTracker(p, first), pace: pollPace{stirred: time.Now()},
		finished: make(chan *step), running: map[*step]bool{}, writers: semaphore.NewWeighted(maxWriters),
	}

	// A call that is cut short leaves its outcome in doubt, so calls outlive ctx for a while.
	calls, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(farewell, abandon) })()

	looping, halt := context.WithCancel(ctx)
	last, err := e.loop(looping, calls, first)
	halt() // steps that still wait for their turn never get it
	for len(e.running) > 0 {
		err = errors.Join(err, e.collect(<-e.finished))
	}
	return e.finish(ctx, last, err)
}

func (e *executor) loop(ctx, calls context.Context, current *plan.Plan) (*plan.Plan, error) {
	for judged := true; ; judged = false {
		began := time.Now()
		ready := e.ready(current)
		if err := e.hold(ctx, ready); err != nil {
			return current, err
		}
		if !judged && slices.ContainsFunc(ready, (*plan.Change).Acts) {
			if e.judge(ctx, current); e.denied() && !e.repairing {
				return current, errDenied
			}
		}
		stored, err := e.start(ctx, calls, ready)
		if err != nil {
			return current, err
		}

		switch watched := e.watched(current); {
		case len(e.running) == 0 && len(watched) > 0 && !stored && e.shouldYield(current):
			return current, errYielded
		case len(e.running) > 0 || len(watched) > 0 && !stored:
			err = e.await(ctx, watched, time.Since(began))
		case stored:
		case e.unverified:
			// One write can disturb another object, and the outputs should be those of the end.
			e.unverified = false
			err = e.observe(ctx, slices.Collect(maps.Values(e.records)))
		default:
			return current, nil
		}
		if err != nil {
			return current, err
		}

		next, err := e.plan()
		if ctx.Err() != nil {
			return current, ctx.Err()
		}
		if err != nil {
			return current, e.blame(err)
		}
		current = next
		e.track(current)
	}
}

// blame tells a fault of the source from a parameter that failed its check against the cloud, which may pass next time.
func (e *executor) blame(err error) error {
	e.accepted = true // which leaves those checks out
	if _, e.faults = e.plan(); e.faults != nil && !e.repairing {
		return errFaulty
	}
	return err
}

func (e *executor) shouldYield(current *plan.Plan) bool {
	retrying := func(c *plan.Change) bool { return c.Ready && !e.failed(c) }
	return e.yieldAfter > 0 && time.Since(e.started) > e.yieldAfter && !slices.ContainsFunc(current.Changes, retrying)
}

// ready returns the changes that nothing stands in the way of.
func (e *executor) ready(current *plan.Plan) []*plan.Change {
	if e.frozen(current) {
		return nil
	}
	taken := e.taken()
	for _, c := range current.Changes {
		if c.Action == plan.Wait && c.Err == nil && c.Queue != "" {
			taken["queue "+c.Queue] = true
		}
	}
	var ready []*plan.Change
	for _, c := range current.Changes {
		switch free := !slices.ContainsFunc(holds(c), func(name string) bool { return taken[name] }); {
		case !c.Ready:
		case c.RecordOnly && !free:
			return nil // others count on it
		case c.RecordOnly:
			ready = append(ready, c)
		case free && e.mayTry(c):
			ready = append(ready, c)
			occupy(taken, c)
		}
	}
	return ready
}

// holds names all that a change needs to itself while it runs.
func holds(c *plan.Change) []string {
	names := []string{slot(c)}
	for _, record := range []*state.Record{c.Have, c.Supersedes} {
		if record != nil {
			names = append(names, "record "+string(record.Mark))
		}
	}
	for _, release := range c.Releases {
		names = append(names, "record "+string(release.Holder.Mark))
	}
	if c.Queue != "" && !c.RecordOnly {
		names = append(names, "queue "+c.Queue)
	}
	return names
}

// taken returns all that the running steps hold.
func (e *executor) taken() map[string]bool {
	taken := map[string]bool{}
	for s := range e.running {
		occupy(taken, s.change)
	}
	return taken
}

func occupy(taken map[string]bool, c *plan.Change) {
	for _, name := range holds(c) {
		taken[name] = true
	}
}

// start stores the changes that need no call, which the others may count on, and then launches those.
func (e *executor) start(ctx, calls context.Context, ready []*plan.Change) (stored bool, err error) {
	if slices.ContainsFunc(ready, (*plan.Change).Acts) {
		if err := e.announce(ctx); err != nil {
			return false, err
		}
	}
	if stored, err = e.store(ctx, ready); err != nil {
		return false, err
	}
	for _, c := range ready {
		if c.RecordOnly {
			continue
		}
		if err := e.denial(c); err != nil {
			e.fail(c, err)
			continue
		}
		s := e.newStep(c)
		e.running[s], e.unverified = true, true
		e.begin(c)
		go func() {
			if s.err = e.writers.Acquire(ctx, 1); s.err == nil {
				s.perform(calls)
				e.writers.Release(1)
			}
			e.finished <- s
		}()
	}
	return stored, nil
}

func (e *executor) store(ctx context.Context, ready []*plan.Change) (stored bool, err error) {
	s := e.newStep(nil)
	defer e.absorb(s)
	var records []*state.Record
	var forgotten []providers.Mark
	for _, c := range ready {
		switch {
		case !c.RecordOnly:
			continue
		case c.Removes():
			forgotten = append(forgotten, c.Have.Mark)
		default:
			records = append(records, c.Want, s.edit(c.Supersedes, supersede))
		}
		e.begin(c)
	}
	if len(records) > 0 {
		err = s.put(ctx, records...)
	}
	if len(forgotten) > 0 && err == nil {
		err = s.forget(ctx, forgotten...)
	}
	return len(records)+len(forgotten) > 0, err
}

// watched returns the records whose objects are worth reading again.
func (e *executor) watched(current *plan.Plan) []*state.Record {
	taken := e.taken()
	var records []*state.Record
	for _, c := range current.Changes {
		if c.Have != nil && !c.Have.External && !taken["record "+string(c.Have.Mark)] && e.awaits(c) {
			if record := e.records[c.Have.Mark]; record != nil {
				records = append(records, record)
			}
		}
	}
	return records
}

// await returns once there is news. It gathers news for as long as the round has taken
// so far, which keeps a large stack from spending all its time on plans.
func (e *executor) await(ctx context.Context, watched []*state.Record, spent time.Duration) error {
	var due <-chan time.Time
	if len(watched) > 0 {
		due = time.After(time.Until(e.pace.next()))
	}
	var stirred <-chan struct{}
	if len(e.running) == 0 {
		stirred = e.stirred
	}
	var err error
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-stirred:
		err = e.observe(ctx, slices.Collect(maps.Values(e.records)))
	case s := <-e.finished:
		e.pace.stirred, err = time.Now(), e.collect(s)
	case <-due:
		began := time.Now()
		err = e.observe(ctx, watched)
		e.pace.polled, e.pace.took = time.Now(), time.Since(began)
	}
	for enough := time.After(spent); err == nil && len(e.running) > 0; {
		select {
		case s := <-e.finished:
			err = e.collect(s)
		case <-enough:
			return nil
		}
	}
	return err
}

func (e *executor) collect(s *step) error {
	delete(e.running, s)
	e.absorb(s)
	e.cloud.forgetMisses()
	e.tried(s.change, s.err)
	return s.fatal
}

// finish sums the pass up from its last plan.
func (e *executor) finish(ctx context.Context, last *plan.Plan, err error) *Result {
	result := e.result
	result.Pending, result.Notices = last.Visible(), last.Notices()
	result.last = last
	e.request(last)
	if errors.Is(err, errDenied) {
		return e.reject(ctx, state.Denied, nil)
	}
	if errors.Is(err, errFaulty) {
		return e.reject(ctx, state.InvalidTemplate, e.faults)
	}

	var faults diag.List
	if result.unfinished = errors.Is(err, errYielded); !result.unfinished && !errors.Is(err, errHeld) {
		faults.Add(err)
	}
	faults.Add(e.keepApproval(context.WithoutCancel(ctx), last))
	for _, c := range last.Changes {
		if failure := result.failures[slot(c)]; failure != nil {
			faults.AddAt(c.Pos, string(c.Address), failure)
		} else {
			faults.AddAt(c.Pos, string(c.Address), c.Err)
		}
	}
	complete := err == nil && !slices.ContainsFunc(last.Changes, func(c *plan.Change) bool { return !c.Removes() })
	if complete {
		result.Outputs, result.Warnings = last.Outputs(), last.Warnings()
		faults.Add(e.markBuilt(ctx, result.Outputs))
	} else {
		result.Outputs = e.storedOutputs()
	}
	result.built = complete || e.applied

	switch {
	case len(faults) > 0:
		return e.end(state.Failed, faults)
	case result.Hold != "":
		return e.end(state.Suspended, nil)
	case len(result.Request) > 0:
		return e.end(state.AwaitsApproval, nil)
	case result.unfinished:
		return e.end(state.Applying, nil)
	case len(last.Changes) > 0:
		stuck := last.Changes[0]
		faults.AddAt(stuck.Pos, string(stuck.Address), fmt.Errorf("cannot %s it: it waits for a value that nothing will give", stuck.Action))
		return e.end(state.Failed, faults)
	}
	return e.end(state.InSync, nil)
}
