package reconcile

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/source"
)

// follow sends a checkout for each new revision of the source.
func (d *Daemon) follow(ctx context.Context, checkouts chan<- *Checkout) {
	changed := d.refetch
	defer d.Store.Offer(d.Source.Origin(), state.Absent)
	defer d.Store.Subscribe(state.FetchWanted, func(origin string) {
		if origin == "" || origin == d.Source.Origin() {
			nudge(changed)
		}
	})()
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { d.watch(ctx, changed) })

	var latest *Checkout
	var trouble, stored string
	for {
		tickets, _ := d.Store.Tickets(ctx) // a state that fails does so in the passes too
		revision, behind, err := d.fetch(ctx)
		if ctx.Err() != nil {
			return
		}
		trouble = d.logFetch(err, trouble)
		if latest == nil || revision != nil && revision.ID != latest.Revision || behind && latest.Revision != "" {
			latest = d.checkOut(revision, err)
			d.offer(latest)
			latest.answer(tickets)
			select {
			case checkouts <- latest:
			case <-ctx.Done():
			}
		}
		stored = d.saveStatus(ctx, latest, tickets, err, stored)
		latest.answer(tickets)
		select {
		case <-changed:
		case <-time.After(d.Interval):
		case <-ctx.Done():
			return
		}
	}
}

// logFetch tells of a failure when it is new, and when it has passed. It takes and returns the text of the latest.
func (d *Daemon) logFetch(err error, trouble string) string {
	if d.Polled != nil {
		d.Polled(d.Source.Origin(), err)
	}
	if now := fmt.Sprint(err); now != trouble && err != nil {
		d.Log.Error("cannot read the source; drift is still repaired", "source", d.Source.Origin(), "error", err)
	} else if now != trouble && trouble != "" {
		d.Log.Info("the source can be read again", "source", d.Source.Origin())
	}
	return fmt.Sprint(err)
}

// saveStatus stores the source's status if it is news. It takes and returns the hash of the one that it stored last.
func (d *Daemon) saveStatus(ctx context.Context, latest *Checkout, tickets state.Tickets, err error, stored string) string {
	problems := diag.Split(errors.Join(err, latest.Err, d.takenNames(ctx, latest)))
	status := state.SourceStatus{Origin: latest.Origin, Revision: latest.Revision, Problems: lines(problems.Err())}
	status.Stacks, status.Synced = latest.names(), tickets.Latest()
	lastWord := d.Store.Shared() && d.Tends(".source")                                        // over a daemon that has trouble of its own, or had
	if (hash(status) != stored || lastWord) && d.Store.SaveSourceStatus(ctx, status) == nil { // a state that fails does so in the passes too
		return hash(status)
	}
	return stored
}

// watch tells of changes to the source. A watch breaks when its folder is replaced, so it is set up again.
func (d *Daemon) watch(ctx context.Context, changed chan<- struct{}) {
	var trouble string
	for {
		err := d.Source.Watch(ctx, func() { nudge(changed) })
		if err == nil || ctx.Err() != nil {
			return
		}
		if err.Error() != trouble {
			d.Log.Warn("cannot watch the source, and will poll it meanwhile", "error", err)
		}
		trouble = err.Error()
		select {
		case <-time.After(d.Interval):
		case <-ctx.Done():
			return
		}
	}
}

func (d *Daemon) checkOut(revision *source.Revision, err error) *Checkout {
	if revision == nil { // every recorded stack is then held to its last good source
		return &Checkout{Repository: &source.Repository{Err: err}, FS: source.Files{}.FS(), Origin: d.Source.Origin()}
	}
	checkout := &Checkout{Repository: source.Load(revision.FS), FS: revision.FS, Origin: d.Source.Origin(), Revision: revision.ID}
	checkout.commit = api.Commit{Author: api.Shorten(revision.Author, longestCaption), Subject: api.Shorten(revision.Subject, longestCaption)}
	d.Log.Info("new revision", "revision", short(revision.ID), "subject", revision.Subject, "stacks", len(checkout.Stacks))
	for _, problem := range lines(checkout.Err) {
		d.Log.Error("revision has a fault", "revision", short(revision.ID), "problem", problem)
	}
	if len(checkout.Manifests) == 0 && checkout.Err == nil {
		d.Log.Warn("revision has no damper.yaml", "revision", short(revision.ID))
	}
	return checkout
}

func short(revision string) string { return revision[:min(len(revision), 8)] }
