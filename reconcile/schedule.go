package reconcile

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/state"
)

func (d *Daemon) callAll(ctx context.Context) {
	d.enlist(ctx)
	d.looked = time.Now()
	for _, w := range d.workers {
		w.overdue = w.due
		w.remind(d.looked)
	}
}

// call makes the named stacks due. The empty name stands for all, of which few are concerned.
func (d *Daemon) call(ctx context.Context, names map[string]bool) {
	if names[""] {
		d.enlist(ctx)
	}
	for _, w := range d.workers {
		if names[w.name] {
			w.call()
		} else if names[""] {
			w.remind(d.looked)
		}
	}
}

// enlist makes sure that there is a worker for each stack that is declared, or was.
func (d *Daemon) enlist(ctx context.Context) {
	if d.checkout == nil {
		return
	}
	abandoned, err := d.abandoned(ctx, d.checkout)
	if err != nil {
		d.Log.Error("cannot read the state", "error", err)
		return
	}
	wanted := map[string]*state.Stack{}
	for _, stack := range abandoned {
		wanted[stack.Name] = stack
	}
	for _, stack := range d.checkout.Stacks {
		wanted[stack.Name] = nil
	}
	maps.DeleteFunc(d.workers, func(name string, w *worker) bool {
		_, ok := wanted[name]
		return !ok && w.stop == nil
	})
	for name, record := range wanted {
		if d.workers[name] == nil {
			d.workers[name] = &worker{name: name, due: true, since: d.looked, relapses: relapses{}}
		}
		d.workers[name].abandoned = record
	}
}

// dependsOn names the stacks whose passes that of a declared one should follow.
func (d *Daemon) dependsOn(w *worker) []string {
	if stack := d.checkout.stack(w.name); stack != nil && stack.Err == nil {
		return stack.DependsOn
	}
	return nil
}

// dispatch starts the passes that are due. A stack lets those that it depends on go first, but not for longer
// than an interval, since its own drift wants repair too. One that has left goes once the others have let go of it.
func (d *Daemon) dispatch(ctx context.Context) {
	var leaving []*worker
	busy := false
	for _, w := range d.workers {
		busy = busy || w.abandoned == nil && w.isBusy()
		if !w.due || w.stop != nil {
			continue
		}
		if w.elsewhere = !d.Tends(w.name); w.elsewhere {
			d.mirror(ctx, w)
		} else if w.abandoned != nil {
			leaving = append(leaving, w)
		} else if upstream, waiting := d.upstream(w); !waiting || w.overdue {
			d.launch(ctx, w, upstream)
		}
	}
	for _, w := range leaving {
		if !busy || w.overdue {
			d.launch(ctx, w, nil)
		}
	}
}

// upstream returns the results that w can build on, and whether newer ones are to come.
func (d *Daemon) upstream(w *worker) (results map[string]*Result, waiting bool) {
	results = map[string]*Result{}
	for _, name := range d.dependsOn(w) {
		if other := d.workers[name]; other != nil {
			if waiting = waiting || other.isBusy(); other.checkout == d.checkout {
				results[name] = other.result
			}
		}
	}
	return results, waiting
}

// review takes in the end of a pass.
func (d *Daemon) review(w *worker) {
	w.stop()
	d.running--
	ended := w.outcome
	w.stop, w.outcome = nil, outcome{}
	if w.awaited = ended.result == nil && d.Store.Shared(); ended.result == nil {
		w.called = w.called || w.answering // its cause is left for the next
		return
	}
	if !ended.mirrored {
		d.logOutcome(w, ended)
	}
	if ended.result.foreign != (w.result != nil && w.result.foreign) {
		nudge(d.refetch) // the source's status tells of it
	}
	if w.checkout != ended.checkout || w.result.built != ended.result.built || !w.result.Outputs.Equal(ended.result.Outputs) && ended.result.built {
		d.news[w.name] = true
	}
	w.checkout, w.result, w.memory = ended.checkout, ended.result.withoutPlans(), ended.memory
	w.backOff(d.Interval)
	if w.acting().unfinished {
		w.call()
	}
	if ended.removal && ended.result.Condition == state.InSync {
		d.news[w.name], w.abandoned = true, nil
	}
	if d.Passed != nil && !ended.mirrored && !ended.result.foreign {
		d.Passed(ended.checkout.Revision, ended.result)
	}
}

// spreadNews calls for a pass over each stack that may have been waiting for another.
func (d *Daemon) spreadNews() {
	if len(d.news) == 0 {
		return
	}
	ofDeclared := false
	for name := range d.news {
		ofDeclared = ofDeclared || d.workers[name] != nil && d.workers[name].abandoned == nil
	}
	for _, w := range d.workers {
		concerned := slices.ContainsFunc(d.dependsOn(w), func(name string) bool { return d.news[name] })
		if w.abandoned != nil {
			ofOthers := len(d.news) > 1 || !d.news[w.name]
			concerned = ofDeclared || ofOthers && w.result != nil && w.result.Condition == state.Blocked
		}
		w.due = w.due || concerned
	}
	clear(d.news)
}

func (d *Daemon) collectApprovals(ctx context.Context) {
	for _, w := range d.workers {
		if w.result == nil || w.stop != nil || w.elsewhere || len(w.acting().Request) == 0 {
			continue
		}
		approval, err := d.Store.Approval(ctx, w.name)
		if seen := hash(approval); err == nil && approval.Plan == w.acting().PlanID && seen != w.approval {
			w.approval = seen
			w.call()
		}
	}
}
