package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
	"github.com/damperhq/damper/source"
)

// step is one write or one reading, on a goroutine of its own. It stores what it does as it goes,
// and the pass learns of it only at the end, so that no plan sees a step half-done.
type step struct {
	lease   *state.Lease // nil stores nothing
	store   *state.Store
	cloud   *connection
	timeout time.Duration
	stack   graph.Identity
	change  *plan.Change

	written map[providers.Mark]*state.Record // nil for one that is forgotten
	seen    map[providers.Mark]plan.Observation
	err     error
	// fatal is a failure to store, after which the records cannot be trusted.
	fatal error
}

func (s *step) put(ctx context.Context, records ...*state.Record) error {
	records = slices.DeleteFunc(records, func(r *state.Record) bool { return r == nil })
	if s.lease != nil {
		if err := s.lease.Put(ctx, records...); err != nil {
			s.fatal = err
			return err
		}
	}
	for _, record := range records {
		s.written[record.Mark] = record
	}
	return nil
}

func (s *step) forget(ctx context.Context, marks ...providers.Mark) error {
	if err := s.lease.Forget(ctx, marks...); err != nil {
		s.fatal = err
		return err
	}
	for _, mark := range marks {
		s.written[mark] = nil
	}
	return nil
}

// edit returns a changed copy of the newest version of a record. Records are never changed in place.
func (s *step) edit(record *state.Record, change func(*state.Record)) *state.Record {
	if record == nil {
		return nil
	}
	edited := *record
	if newer := s.written[record.Mark]; newer != nil {
		edited = *newer
	}
	change(&edited)
	return &edited
}

func supersede(record *state.Record) { record.Superseded = true }

// perform makes the calls for the step's change.
func (s *step) perform(ctx context.Context) {
	c := s.change
	driver, err := s.cloud.driver(ctx, c.Kind)
	if err == nil {
		err = s.release(ctx)
	}
	if err == nil {
		switch c.Action {
		case plan.Update:
			err = s.update(ctx, driver)
		case plan.Delete:
			err = s.delete(ctx, driver)
		default:
			err = s.create(ctx, driver)
		}
	}
	s.err = scrub(err, c.Have, c.Want)
}

func (s *step) release(ctx context.Context) error {
	for _, release := range s.change.Releases {
		driver, err := s.cloud.driver(ctx, release.Kind)
		if err != nil {
			return err
		}
		if err := driver.(providers.Releaser).Release(ctx, release.Holder.Instance(), release.Claims); err != nil {
			return fmt.Errorf("take over from the old %s: %w", release.Holder.Address, scrub(err, release.Holder))
		}
		released := s.edit(release.Holder, func(r *state.Record) { r.Released = slices.Concat(r.Released, release.Claims) })
		if err := s.put(ctx, released); err != nil {
			return err
		}
		s.observe(ctx, released, providers.Freshness{})
	}
	return nil
}

// create stores its intent first. Whatever happens next, the mark leads back to the object.
func (s *step) create(ctx context.Context, driver providers.Driver) error {
	c := s.change
	resent := c.Have != nil && c.Have.Mark == c.Want.Mark
	intent := s.edit(c.Want, func(r *state.Record) { r.Phase, r.Since, r.Born = state.Intended, time.Now(), time.Now() })
	if resent && !isGuessed(c.Kind, intent) {
		intent.Resent = intent.Since
	}
	if reserver, ok := driver.(providers.Reserver); ok && !resent {
		var err error
		if intent.Private, err = reserver.Reserve(ctx, intent.Instance()); err != nil {
			return refusal{err}
		}
	}
	if err := s.put(ctx, intent, s.edit(c.Supersedes, supersede)); err != nil {
		return err
	}

	receipt, err := driver.Create(ctx, intent.Instance())
	err = scrub(err, intent)
	switch {
	case receipt.ID != "":
		made := s.edit(intent, func(r *state.Record) { r.ID, r.Phase = receipt.ID, state.Creating; keepNotes(r, receipt) })
		if s.put(ctx, made) == nil {
			s.retireDuplicates(ctx, driver, made)
		}
		s.observe(ctx, made, providers.Freshness{})
		return nil // what a later call of Create failed to set is left for Update
	case errors.Is(err, providers.ErrRefused) && resent:
		return errors.Join(err, s.put(ctx, c.Have))
	case errors.Is(err, providers.ErrRefused):
		if s.forget(ctx, intent.Mark) == nil && c.Supersedes != nil {
			_ = s.put(ctx, s.edit(c.Supersedes, func(r *state.Record) { r.Superseded = false })) // it is in s.fatal
		}
		return err
	}
	// The cloud may still be at it, however long the call took.
	unanswered := s.edit(intent, func(r *state.Record) { r.Since = time.Now() })
	if s.put(ctx, unanswered) == nil {
		s.observe(ctx, unanswered, providers.Freshness{})
	}
	return err
}

func (s *step) update(ctx context.Context, driver providers.Driver) error {
	c := s.change
	begun := s.edit(c.Want, func(r *state.Record) {
		r.Properties, r.Pins, r.Since = c.Have.Properties, c.Have.Pins, time.Now()
		if c.Destructive {
			r.Born = r.Since
		}
		if r.Phase != state.Creating {
			r.Phase = state.Updating
		} else if c.Kind.Holds(c.Have.Properties) != providers.NoData {
			r.Worked, r.Stillborn = true, false
		}
	})
	want := begun.Instance()
	want.Properties = c.Want.Properties.Merge(c.Ignored)
	if reserver, ok := driver.(providers.UpdateReserver); ok {
		private, err := reserver.ReserveUpdate(ctx, begun.Instance(), want, c.FieldNames())
		if err != nil {
			return err
		}
		begun.Private, want.Private = private, private
	}
	if err := s.put(ctx, begun, s.edit(c.Supersedes, supersede)); err != nil {
		return err
	}
	receipt, err := driver.Update(ctx, begun.Instance(), want, c.FieldNames())

	ended := s.edit(begun, func(r *state.Record) {
		keepNotes(r, receipt)
		if errors.Is(err, providers.ErrRefused) || len(receipt.Remaining) > 0 {
			r.Born = c.Have.Born // the rebuild is yet to come
		}
		if err != nil {
			return
		}
		r.Properties, r.Pins = c.Want.Properties, c.Want.Pins
		for _, field := range receipt.Remaining {
			r.Properties = r.Properties.With(field, c.Have.Properties.Get(field))
		}
	})
	if s.put(ctx, ended) == nil {
		s.observe(ctx, ended, providers.Freshness{})
	}
	return err
}

func (s *step) delete(ctx context.Context, driver providers.Driver) error {
	have := s.change.Have
	doomed := s.edit(have, func(r *state.Record) { r.Phase, r.Since = state.Deleting, time.Now() })
	// The plan may rest on a listing that is a while old.
	if _, err := driver.Read(ctx, doomed.Instance(), providers.Freshness{}); errors.Is(err, providers.ErrGone) {
		return s.forget(ctx, have.Mark)
	} else if err != nil {
		return err
	}
	if err := s.put(ctx, doomed); err != nil {
		return err
	}
	if err := driver.Delete(ctx, doomed.Instance()); err != nil {
		return errors.Join(err, s.put(ctx, have))
	}
	s.observe(ctx, doomed, providers.Freshness{})
	return nil
}

func keepNotes(record *state.Record, receipt providers.Receipt) {
	if !receipt.Private.IsNull() {
		record.Private = receipt.Private
	}
}

// refusal is an error from before any create was sent.
type refusal struct{ error }

func (refusal) Is(target error) bool { return target == providers.ErrRefused }

func (p *pass) newStep(change *plan.Change) *step {
	s := &step{
		store: p.Store, cloud: p.cloud.connection, timeout: p.timeout(), stack: p.stack.Identity, change: change,
		written: map[providers.Mark]*state.Record{}, seen: map[providers.Mark]plan.Observation{},
	}
	if p.desired.Mode != source.Observe {
		s.lease = p.lease
	}
	return s
}

// absorb takes in what a step did.
func (p *pass) absorb(s *step) {
	maps.Copy(p.observed, s.seen)
	for mark, record := range s.written {
		if p.records[mark] = record; record == nil {
			delete(p.records, mark)
			delete(p.observed, mark)
		}
	}
}
