package reconcile

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source"
)

// On a shared state each stack is tended by one daemon. The others mirror its
// status, for the sake of the stacks that depend on it and of the revision's standing.

// refetchPause comes before a fetch that is repeated because another daemon's has overtaken it.
const refetchPause = 200 * time.Millisecond

var errOutdated = errors.New("another daemon has moved on since the pass was prepared")

// Tends reports whether a stack, or another job for the repository, falls to this daemon.
func (d *Daemon) Tends(job string) bool { return d.Store.Tends(d.Source.Origin(), job) }

// fetch has the daemons agree on the newest revision. behind means that this one cannot get it.
func (d *Daemon) fetch(ctx context.Context) (revision *source.Revision, behind bool, err error) {
	for ctx.Err() == nil {
		head, err := d.Store.Head(ctx, d.Source.Origin())
		if err != nil {
			return nil, false, err
		}
		if revision, err = d.Source.Fetch(ctx); err != nil {
			if head.Revision != "" && (revision == nil || revision.ID != head.Revision) {
				return nil, true, err
			}
			return revision, false, err
		}
		if err := d.Store.Advance(ctx, head, revision.ID); err == nil {
			return revision, false, nil
		} else if !errors.Is(err, state.ErrOvertaken) {
			return nil, false, err
		}
		time.Sleep(refetchPause)
	}
	return nil, false, ctx.Err()
}

// offer tells the other daemons whether this one has a revision to work from.
func (d *Daemon) offer(checkout *Checkout) {
	fitness := state.Current
	if checkout.Revision == "" {
		fitness = state.Behind
	}
	d.Store.Offer(checkout.Origin, fitness)
}

// imported returns the results of the stacks upstream with the outputs that the state has for them now.
func (d *Daemon) imported(ctx context.Context, stack *source.Stack, upstream map[string]*Result) (map[string]*Result, error) {
	if !d.Store.Shared() || stack == nil {
		return upstream, nil
	}
	fresh := map[string]*Result{}
	for name, result := range upstream {
		built, err := d.asBuilt(ctx, name)
		if err != nil {
			return nil, err
		}
		fresh[name] = &Result{Stack: name, Condition: result.Condition, Outputs: built.Outputs, built: result.built && built.built}
	}
	return fresh, nil
}

// upToDate is asked under a stack's lease, so it sees all that earlier holders have worked from.
// A checkout with no revision only repairs, from what the state holds.
func (d *Daemon) upToDate(ctx context.Context, checkout *Checkout, stack *source.Stack, upstream map[string]*Result) error {
	head, err := d.Store.Head(ctx, checkout.Origin)
	if err != nil {
		return err
	}
	if checkout.Revision != "" && head.Revision != "" && head.Revision != checkout.Revision {
		nudge(d.refetch)
		return errOutdated
	}
	now, err := d.imported(ctx, stack, upstream)
	if err == nil && !maps.EqualFunc(now, upstream, func(a, b *Result) bool { return a == b || a.Outputs.Equal(b.Outputs) }) {
		return errOutdated
	}
	return err
}

// reshare calls for a pass over each stack that has come to this daemon or left it.
func (d *Daemon) reshare() {
	for _, w := range d.workers {
		if w.awaited || w.elsewhere == d.Tends(w.name) {
			w.call()
		}
	}
}

// remirror has the named stacks read again, if another daemon tends them. The empty name stands for all.
func (d *Daemon) remirror(names map[string]bool) {
	for _, w := range d.workers {
		w.due = w.due || w.elsewhere && (names[""] || names[w.name])
	}
}

// mirror stands in for a pass over a stack that another daemon tends.
func (d *Daemon) mirror(ctx context.Context, w *worker) {
	checkout, removal := d.checkout, d.checkout.stack(w.name) == nil
	w.setbacks, w.logged = nil, ""
	d.start(ctx, w, func(ctx context.Context) outcome {
		return outcome{checkout: checkout, result: d.reflect(ctx, checkout, w.name, removal), removal: removal, mirrored: true}
	})
}

// reflect returns nil until a pass over the checkout's revision has ended.
func (d *Daemon) reflect(ctx context.Context, checkout *Checkout, name string, removal bool) *Result {
	status, statusErr := d.Store.Status(ctx, name) // read first, so that the outputs are no older
	stack, err := d.Store.Stack(ctx, name)
	switch {
	case removal && errors.Is(err, state.ErrNoStack):
		return &Result{Stack: name, Condition: state.InSync}
	case err != nil || statusErr != nil:
		return nil
	case !belongs(stack, checkout.Origin):
		return foreign(checkout, stack)
	case status.Revision != checkout.Revision || status.Condition == state.Applying && status.Applied != checkout.Revision:
		return nil
	}
	return &Result{
		Stack: name, Condition: status.Condition, Outputs: value.Value(stack.Outputs),
		built: status.Applied == checkout.Revision,
	}
}
