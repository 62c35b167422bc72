package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
)

// acquiring is the adoption of one object.
type acquiring struct {
	Acquisition
	change   *plan.Change
	given    value.Value // the properties as the template has them
	written  value.Value // normalised, with names not yet resolved
	heirloom *Heirloom
	step     *step
	record   *state.Record // nil if there is no such object
	err      error
}

// acquire records an object before it marks it, as a create does.
func (a *adopter) acquire(ctx context.Context, q *acquiring) error {
	c, s := q.change, q.step
	driver, err := a.cloud.driver(ctx, c.Kind)
	if err != nil {
		return err
	}
	if a.Deaf && c.Kind.AwaitsGuest != nil && c.Kind.AwaitsGuest(c.Want.Properties) {
		return errors.New("guests call it, so Damper needs an address to listen at: pass --listen")
	}
	record := *c.Want
	record.ID, record.Properties = q.heirloom.ID, record.Properties.WithoutUnknowns()
	found, err := providers.Adopt(ctx, driver, record.Instance(), q.heirloom.Attributes)
	if errors.Is(err, providers.ErrGone) && q.heirloom.ID == "" {
		return nil
	} else if err != nil {
		return err
	}
	if err := a.checkOwner(c, found); err != nil {
		return err
	}
	if found.Mark.Whole() && found.Mark.Of(a.stack.Identity) {
		record.Mark = found.Mark
	}
	record.ID, record.Private, record.Since, record.Phase, record.Adopted = found.ID, found.Private, time.Now(), state.Adopting, true
	q.Acquisition = Acquisition{Address: c.Address, Type: c.Type, ID: found.ID, Lost: found.Lost, Caveats: found.Caveats}
	session, _ := a.cloud.open(ctx, a.Catalog.Owner(c.Kind)) // it gave the driver
	if _, inCloud := session.(providers.Surveyor); inCloud {
		q.Inferred = q.heirloom.ID == "" && found.Mark == ""
	}
	if err := q.fit(&record, found.Properties); err != nil {
		return err
	}
	q.record = &record

	if err := s.drop(ctx, c.Have); err != nil { // of an object that is gone, or was external
		return err
	}
	if err := s.put(ctx, &record); err != nil {
		return err
	}
	if s.lease != nil {
		if found.Object, err = q.claim(ctx, driver); err != nil {
			return err
		}
	}
	s.seen[record.Mark] = plan.Observation{Object: found.Object}
	q.record = s.edit(&record, func(r *state.Record) { r.Phase, r.Attributes = state.Settled, found.Attributes })
	return s.put(ctx, q.record)
}

// claim writes the mark, and asks for every field as it is, so that nothing else changes.
func (q *acquiring) claim(ctx context.Context, driver providers.Driver) (providers.Object, error) {
	s, record := q.step, q.record
	note := func(receipt providers.Receipt, err error) error {
		if err != nil || receipt.Private.IsNull() {
			return err
		}
		record = s.edit(record, func(r *state.Record) { keepNotes(r, receipt) })
		return s.put(ctx, record)
	}
	if claimer, ok := driver.(providers.Claimer); ok {
		if err := note(claimer.Claim(ctx, record.Instance(), q.heirloom.Attributes)); err != nil {
			return providers.Object{}, err
		}
	}
	object, err := driver.Read(ctx, record.Instance(), providers.Freshness{})
	if err != nil || !object.Unmarked || object.Status != providers.Ready { // a later pass marks one that is busy
		return object, err
	}
	asItIs := record.Instance()
	asItIs.Properties = asItIs.Properties.Merge(object.Properties)
	if err := note(driver.Update(ctx, asItIs, asItIs, []string{providers.MarkField})); err != nil {
		return object, fmt.Errorf("mark it: %w", err)
	}
	for poll, deadline := quickestPoll, time.Now().Add(s.timeout); ; poll = min(2*poll, slowestPoll) {
		object, err = driver.Read(ctx, record.Instance(), providers.Freshness{})
		if err != nil || object.Status != providers.Busy || time.Now().After(deadline) {
			return object, err
		}
		select {
		case <-ctx.Done():
			return object, ctx.Err()
		case <-time.After(poll):
		}
	}
}

// fit makes a record what it would be had Damper built the object: with the name that was generated then,
// and with names pinned to what they stood for then.
func (q *acquiring) fit(record *state.Record, live value.Value) error {
	kind, wanted := q.change.Kind, q.change.Want.Properties
	record.Pins = maps.Clone(record.Pins)
	for i := range kind.Fields {
		field := &kind.Fields[i]
		want, is, written := wanted.Get(field.Name), live.Get(field.Name), q.written.Get(field.Name)
		if field.DefaultsToName && is.IsEmpty() && q.heirloom.Name != "" {
			is = value.String(q.heirloom.Name)
		}
		switch {
		case field.DefaultsToName && q.given.Get(field.Name).IsEmpty() && is.Text() != "":
			record.DefaultName = is.Text()
		case !live.Has(field.Name):
			if !want.IsEmpty() && !field.Internal && field.Cost != providers.Free && !want.Equal(value.Of(field.Default)) {
				q.Unverified = append(q.Unverified, field.Name)
			}
			continue
		case field.DefaultsToName && field.Cost == providers.Replace && field.CostOf == nil && want.IsKnown() && !is.Equal(want):
			return fmt.Errorf("it is named %s and cannot be renamed, but the template says %s", is, want)
		case isOutdatedName(kind, field, wanted, written, is):
			record.Pins[plan.PinKey(field.Refers, written)] = is.Reveal().Text()
			q.Kept = append(q.Kept, fmt.Sprintf("its %s stays %s, which is not what the name %s stands for today", field.Name, is.Text(), written))
		case want.IsKnown():
			continue
		}
		record.Properties = record.Properties.With(field.Name, is)
	}
	return nil
}

// isOutdatedName reports whether following a name to what it means today would destroy an object's data.
func isOutdatedName(kind *providers.Kind, field *providers.Field, wanted, written, is value.Value) bool {
	want, cost := wanted.Get(field.Name), field.Cost
	if field.CostOf != nil {
		cost = field.CostOf(wanted, wanted)
	}
	byName := field.Refers != "" && written.Kind() == value.KindString && !written.Equal(want)
	return byName && is.Kind() == value.KindString && !is.Equal(want) && cost >= providers.Rebuild && kind.Holds(wanted) != providers.NoData
}

// drop forgets a record, if there is one. In a preview it stays in the state.
func (s *step) drop(ctx context.Context, record *state.Record) error {
	switch {
	case record == nil:
		return nil
	case s.lease == nil:
		s.written[record.Mark] = nil
		return nil
	}
	return s.forget(ctx, record.Mark)
}

// lookAgain reads the objects once more, since adopting one can change how another looks, as a rule does its group.
func (a *adopter) lookAgain(ctx context.Context) error {
	if a.lease != nil {
		return a.observe(ctx, slices.Collect(maps.Values(a.records)))
	}
	next, _ := a.plan() // finish reports its faults
	for _, c := range next.Visible() {
		q := a.acquired[c.Address]
		if q == nil {
			continue
		}
		driver, err := a.cloud.driver(ctx, c.Kind)
		if err != nil {
			return err
		}
		record := *q.record
		record.ID = q.heirloom.ID
		found, err := providers.Adopt(ctx, driver, record.Instance(), q.heirloom.Attributes)
		if err != nil {
			return scrub(err, &record)
		}
		seen := a.observed[record.Mark]
		seen.Properties = found.Properties
		a.observed[record.Mark] = seen
	}
	return nil
}
