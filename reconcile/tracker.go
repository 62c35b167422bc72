package reconcile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
)

// maxTries bounds the calls for one slot in one pass, by the kind of call. An update can
// take several, and a delete is often refused until the cloud has let go of the object.
var maxTries = map[plan.Action]int{plan.Create: 2, plan.Update: 8, plan.Delete: 7}

const (
	maxFailedUpdates = 3
	maxMisreadings   = 3
	firstPause       = 200 * time.Millisecond
)

// slot names a change in a way that lasts from one plan to the next.
func slot(c *plan.Change) string {
	if c.Removes() {
		return "remove " + string(c.Have.Mark)
	}
	return "serve " + string(c.Address)
}

func call(c *plan.Change) plan.Action {
	if c.Action == plan.Replace {
		return plan.Create
	}
	return c.Action
}

// tracker follows changes across plans: it paces and bounds their tries, and tells of their progress.
type tracker struct {
	p      *pass
	active map[string]*activity // by slot
	// shown holds each change as the first plan had it. Later plans see only what is left of it.
	shown   map[string]*plan.Change
	calls   map[string]map[plan.Action]int
	started time.Time
}

type activity struct {
	change      *plan.Change
	since       time.Time
	resume      time.Time // the earliest time for another try
	note        string
	errors      int
	misreadings int
	err         error // of the latest try
}

func newTracker(p *pass, first *plan.Plan) tracker {
	t := tracker{p: p, active: map[string]*activity{}, shown: map[string]*plan.Change{}, calls: map[string]map[plan.Action]int{}, started: time.Now()}
	maps.Copy(p.result.failures, p.resting)
	for _, c := range first.Changes {
		t.shown[slot(c)] = c
		if c.Action == plan.Replace { // the deletion that follows is a part of it
			t.shown["remove "+string(c.Have.Mark)] = &plan.Change{Hidden: true}
		}
	}
	p.emit(Event{Stack: p.desired.Name, Stage: Planned, Plan: first})
	t.track(first)
	return t
}

func (t *tracker) tell(a *activity, event Event) {
	if !a.change.Hidden {
		event.Stack, event.Plan, event.Change, event.Took = t.p.desired.Name, t.p.result.Plan, a.change, time.Since(a.since)
		t.p.emit(event)
	}
}

func (t *tracker) begin(c *plan.Change) *activity {
	a := t.active[slot(c)]
	if a == nil && c.Action != plan.Note {
		a = &activity{change: c, since: time.Now()}
		if shown := t.shown[slot(c)]; shown != nil && shown.Action != plan.Note && shown.Action != plan.Defer {
			a.change = shown
		}
		t.active[slot(c)] = a
		t.tell(a, Event{Stage: Started})
	}
	return a
}

func (t *tracker) fail(c *plan.Change, err error) {
	if t.failed(c) {
		return
	}
	t.p.result.failures[slot(c)] = err
	a := cmp.Or(t.active[slot(c)], &activity{since: time.Now()})
	if a.change == nil || a.change.Hidden {
		a.change = c
	}
	delete(t.active, slot(c))
	t.tell(a, Event{Stage: Failed, Err: err, Again: t.p.known[slot(c)] == err.Error()})
}

// failed also holds for the deletion of an object that has just failed: it is left for people to look at.
func (t *tracker) failed(c *plan.Change) bool {
	return t.p.result.failures[slot(c)] != nil || t.p.result.failures["serve "+string(c.Address)] != nil
}

// tried notes how a step ended.
func (t *tracker) tried(c *plan.Change, err error) {
	a := t.begin(c)
	if t.calls[slot(c)] == nil {
		t.calls[slot(c)] = map[plan.Action]int{}
	}
	t.calls[slot(c)][call(c)]++
	pause := firstPause << min(t.calls[slot(c)][call(c)]-1, 4)
	a.resume, a.err = time.Now().Add(pause+rand.N(pause/2)), err // at random, so that what failed together is not retried together
	if err == nil {
		return
	}
	a.errors++
	refused := call(c) == plan.Create && (errors.Is(err, providers.ErrRefused) || len(c.Releases) > 0 && t.p.records[c.Want.Mark] == nil)
	if refused || c.Action == plan.Update && a.errors >= maxFailedUpdates {
		t.fail(c, err)
	}
}

// mayTry reports whether a ready change may make a call now. It fails one that has had its tries.
func (t *tracker) mayTry(c *plan.Change) bool {
	if t.failed(c) {
		return false
	}
	if a := t.active[slot(c)]; t.calls[slot(c)][call(c)] >= maxTries[call(c)] && !t.pausing(c) {
		var err error
		if a != nil {
			err = a.err
		}
		t.fail(c, cmp.Or(err, t.futile(c)))
		return false
	}
	return !t.pausing(c)
}

func (t *tracker) futile(c *plan.Change) error {
	switch c.Action {
	case plan.Update:
		return fmt.Errorf("the cloud accepts the update, but still differs in %s", strings.Join(c.FieldNames(), ", "))
	case plan.Delete:
		return fmt.Errorf("the cloud accepts the deletion, but keeps the object %s", t.p.observed[c.Have.Mark].Note)
	}
	return errors.New("it vanishes as soon as it is made")
}

// pausing reports whether a change has to let some time pass before its next try.
func (t *tracker) pausing(c *plan.Change) bool {
	a, tries := t.active[slot(c)], t.calls[slot(c)][call(c)]
	return a != nil && tries > 0 && call(c) != plan.Create && time.Now().Before(a.resume)
}

// awaits reports whether time alone may move a change on.
func (t *tracker) awaits(c *plan.Change) bool {
	if t.failed(c) && c.Action != plan.Wait || t.p.result.failures[slot(c)] != nil {
		return false
	}
	if a := t.active[slot(c)]; t.p.observed[c.Have.Mark].Err != nil {
		return a != nil && a.misreadings < maxMisreadings
	}
	return c.Action == plan.Wait || c.Ready && t.calls[slot(c)][call(c)] > 0 && call(c) != plan.Create
}

// track compares a new plan with the changes under way.
func (t *tracker) track(current *plan.Plan) {
	open := map[string]bool{}
	for _, c := range current.Changes {
		if c.Action == plan.Note {
			continue
		}
		open[slot(c)] = true
		if c.Action == plan.Wait && c.Err == nil && !t.failed(c) {
			t.begin(c)
		}
		if a := t.active[slot(c)]; a != nil {
			t.follow(a, c)
		} else if c.Action == plan.Replace && t.calls[slot(c)][plan.Create] > 0 {
			t.fail(c, errors.New("it no longer fits, just after it was made"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.active)) {
		if a := t.active[name]; !open[name] {
			delete(t.active, name)
			t.tell(a, Event{Stage: Finished})
			if !a.change.Hidden {
				t.p.result.Made = append(t.p.result.Made, a.change)
			}
		}
	}
}

func (t *tracker) follow(a *activity, c *plan.Change) {
	if c.Have == nil {
		return
	}
	seen := t.p.observed[c.Have.Mark]
	ours := a.change.Action == plan.Wait || len(t.calls[slot(c)]) > 0
	switch {
	case seen.Err != nil:
		a.misreadings++
	case c.Action == plan.Wait && c.Have.Phase == state.Settled && time.Since(t.started) > t.p.timeout():
		t.fail(c, fmt.Errorf("still busy after %s: %s", t.p.timeout(), seen.Note))
	case c.Action == plan.Wait && seen.Note != a.note:
		a.note, a.misreadings = seen.Note, 0
		t.tell(a, Event{Stage: Waiting, Note: seen.Note})
	case c.Action == plan.Delete && ours && seen.Status == providers.Failed && c.Kind.OwnTimeout:
		t.fail(c, errors.New(seen.Note)) // another try would run the guest's script again, or wait as long again
	case c.Action == plan.Replace && ours && seen.Status == providers.Failed:
		t.fail(c, errors.New(cmp.Or(seen.Note, "it failed, and the service gives no reason")))
	case c.Action == plan.Replace && t.calls[slot(c)][plan.Create] > 0 && a.err == nil:
		t.fail(c, fmt.Errorf("the cloud built it with another %s than was asked for", strings.Join(c.FieldNames(), " and ")))
	}
}
