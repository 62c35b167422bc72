package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
)

const (
	// lateArrival is how long a create that got no answer is given to show its object, before it is sent again.
	lateArrival = 30 * time.Second
	// latestArrival is how long after that each pass still looks for the first object, to delete it.
	latestArrival = time.Hour
)

// adopt looks for the object of an intent, and returns the record with its ID if there is one.
func (s *step) adopt(ctx context.Context, kind *providers.Kind, driver providers.Driver, intent *state.Record) (*state.Record, error) {
	ids, err := driver.Find(ctx, intent.Instance())
	if err == nil && len(ids) == 0 && time.Since(intent.Since) >= lateArrival {
		ids, err = driver.Find(ctx, intent.Instance()) // one short listing is not enough to give it up
	}
	if err == nil && isGuessed(kind, intent) {
		ids, err = s.onlyCandidate(ctx, intent, ids)
	}
	if err != nil || len(ids) == 0 {
		return intent, err
	}
	adopted := s.edit(intent, func(r *state.Record) { r.ID, r.Phase = ids[0], state.Creating })
	return adopted, s.put(ctx, append(s.duplicates(adopted, ids, true), adopted)...)
}

// isGuessed reports whether Find may take someone else's object for the record's. A default name is as good as a mark.
func isGuessed(kind *providers.Kind, record *state.Record) bool {
	return kind.FoundByName && record.Properties.Get("name").Text() != record.DefaultName
}

// onlyCandidate leaves out the objects that any stack has recorded, and will not choose among the rest.
func (s *step) onlyCandidate(ctx context.Context, intent *state.Record, ids []string) ([]string, error) {
	var free []string
	for _, id := range ids {
		if taken, err := s.store.IsRecorded(ctx, intent.Type, id); err != nil {
			return nil, err
		} else if !taken {
			free = append(free, id)
		}
	}
	if len(free) > 1 {
		return nil, fmt.Errorf("a create was interrupted, and any of %s may be its result; delete the one that nobody uses", strings.Join(free, ", "))
	}
	return free, nil
}

// retireDuplicates follows a create that was sent twice. What it misses is left to retireLateArrivals.
func (s *step) retireDuplicates(ctx context.Context, driver providers.Driver, made *state.Record) {
	if made.Resent.IsZero() {
		return
	}
	ids, err := driver.Find(ctx, made.Instance())
	if duplicates := s.duplicates(made, ids, true); err == nil && len(duplicates) > 0 {
		_ = s.put(ctx, duplicates...) // a failure is in s.fatal
	}
}

// retireLateArrivals looks again for the first object of each create that was sent twice.
func (p *pass) retireLateArrivals(ctx context.Context) error {
	for _, record := range p.sortedRecords() {
		if record.Resent.IsZero() || record.Phase == state.Intended {
			continue
		}
		s := p.newStep(nil)
		if err := p.retireLateArrival(ctx, s, record); s.fatal != nil {
			return s.fatal
		} else if err != nil {
			s.seen[record.Mark] = plan.Observation{Err: fmt.Errorf("it could not be read: %w", scrub(err, record))}
		}
		p.absorb(s)
	}
	return nil
}

func (p *pass) retireLateArrival(ctx context.Context, s *step, record *state.Record) error {
	kind, err := p.Catalog.Kind(record.Type)
	if err != nil {
		return err
	}
	driver, err := p.cloud.driver(ctx, kind)
	if err != nil {
		return err
	}
	ids, err := driver.Find(ctx, record.Instance())
	if err != nil {
		return err
	}
	if !slices.Contains(ids, record.ID) {
		ids = nil // with no mark to go by, Find may have met what someone made in its place
	}
	for _, known := range p.records {
		ids = slices.DeleteFunc(ids, func(id string) bool { return known.Type == record.Type && known.ID == id })
	}
	changed := s.duplicates(record, ids, false)
	if time.Since(record.Resent) > latestArrival {
		changed = append(changed, s.edit(record, func(r *state.Record) { r.Resent = time.Time{} }))
	}
	if len(changed) == 0 {
		return nil
	}
	return s.put(ctx, changed...)
}

// duplicates returns records for the other objects that carry the mark of kept, so that they are pruned.
// Unless they are unused for sure, one that can hold data waits for approval.
func (s *step) duplicates(kept *state.Record, ids []string, unused bool) []*state.Record {
	var records []*state.Record
	for _, id := range ids {
		if id != kept.ID {
			duplicate := *kept
			duplicate.Mark, duplicate.ID, duplicate.Phase = providers.NewMark(s.stack, kept.Address), id, state.Settled
			duplicate.Superseded, duplicate.Stillborn, duplicate.Resent = true, unused, time.Time{}
			duplicate.OnDelete = graph.Delete
			records = append(records, &duplicate)
			s.seen[duplicate.Mark] = plan.Observation{Object: providers.Object{Status: providers.Failed, Note: "it was made twice"}}
		}
	}
	return records
}
