package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
	"golang.org/x/sync/errgroup"
)

const maxReaders = 16

func (r *Reconciler) timeout() time.Duration { return cmp.Or(r.Timeout, time.Hour) }

// observe reads the objects of records as they are now.
// It fails only if the cloud or the state is out of reach; any other failure is an Observation.
func (p *pass) observe(ctx context.Context, records []*state.Record) error {
	return p.observeSince(ctx, records, time.Now(), true)
}

// observeSince lets a Tracer answer from the listings that it has begun since a time, which all stacks share.
// In a hurry, a few objects of a long listing are asked for one by one.
func (p *pass) observeSince(ctx context.Context, records []*state.Record, since time.Time, hurry bool) error {
	now, batches := time.Now(), map[string]int{}
	for _, record := range records {
		if hurry {
			batches[record.Type]++
		}
	}
	steps := make([]*step, len(records))
	var readers errgroup.Group
	readers.SetLimit(maxReaders)
	for i, record := range pioneersFirst(records) {
		steps[i] = p.newStep(nil)
		fresh := providers.Freshness{ListedSince: now, Batch: batches[record.Type]}
		if p.isTraced(record) {
			fresh.ListedSince = since
		}
		readers.Go(func() error {
			steps[i].observe(ctx, record, fresh)
			return steps[i].fatal
		})
	}
	err := readers.Wait()
	for _, s := range steps {
		p.absorb(s)
	}
	if p.desired.faults != nil {
		return errors.Join(err, ctx.Err()) // the plan goes on, to find all the other faults
	}
	return cmp.Or(err, ctx.Err(), p.cloud.err())
}

// pioneersFirst starts with one record of each type, so that their listings run side by side.
func pioneersFirst(records []*state.Record) []*state.Record {
	var pioneers, rest []*state.Record
	for _, record := range records {
		if slices.ContainsFunc(pioneers, func(r *state.Record) bool { return r.Type == record.Type }) {
			rest = append(rest, record)
		} else {
			pioneers = append(pioneers, record)
		}
	}
	return append(pioneers, rest...)
}

func (s *step) observe(ctx context.Context, record *state.Record, fresh providers.Freshness) {
	kind, err := s.cloud.catalog.Kind(record.Type)
	if err != nil || kind.Pure || record.External {
		return
	}
	var seen plan.Observation
	driver, err := s.cloud.driver(ctx, kind)
	if err == nil && record.Phase == state.Intended {
		record, err = s.adopt(ctx, kind, driver, record)
		fresh = providers.Freshness{}
	}
	switch {
	case err != nil:
	case record.Phase != state.Intended:
		seen.Object, err = driver.Read(ctx, record.Instance(), fresh)
	case time.Since(record.Since) < lateArrival:
		seen.Status, seen.Note = providers.Busy, "the call to create it got no answer; looking for it"
	default:
		seen.Gone = true
	}
	if errors.Is(err, providers.ErrGone) && record.Phase != state.Intended {
		seen = plan.Observation{Gone: true}
	} else if err != nil {
		seen = plan.Observation{Err: fmt.Errorf("it could not be read: %w", scrub(err, record))}
	}
	seen.Note = scrubText(seen.Note, record)
	s.seen[record.Mark] = s.conclude(ctx, kind, record, seen)
}

// conclude applies the clock to a reading, and stores what follows from it.
func (s *step) conclude(ctx context.Context, kind *providers.Kind, record *state.Record, seen plan.Observation) plan.Observation {
	age, timeout := time.Since(record.Since), cmp.Or(record.Timeout, s.timeout)
	if seen.Status == providers.Busy && !kind.OwnTimeout && age > timeout {
		note := fmt.Sprintf("still busy after %s: %s", timeout, seen.Note)
		switch record.Phase {
		case state.Creating, state.Deleting:
			seen.Status, seen.Note = providers.Failed, note
		case state.Updating:
			seen.Err = errors.New(note)
		}
	}
	// Long after the create, an object may well have worked in between, with nobody watching.
	watched := age < timeout+lateArrival && !record.Worked || kind.Holds(record.Properties) == providers.NoData
	switch {
	case seen.Status == providers.Failed && record.Phase == state.Creating && watched && !record.Stillborn:
		_ = s.put(ctx, s.edit(record, func(r *state.Record) { r.Stillborn = true })) // a failure is in s.fatal
	case seen.Gone && record.Phase == state.Deleting && s.lease != nil:
		_ = s.forget(ctx, record.Mark)
	}
	return seen
}
