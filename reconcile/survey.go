package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
	"github.com/damperhq/damper/source"
	"golang.org/x/sync/errgroup"
)

// survey lists each kind once for each place.
type survey struct {
	cloud  *connection
	fresh  providers.Freshness
	only   string // if set, the StackHash of all that is sought
	listed map[[2]string]answer[[]providers.Sighting]
}

func newSurvey(cloud *connection) *survey {
	return &survey{cloud: cloud, fresh: providers.Freshness{ListedSince: time.Now()}, listed: map[[2]string]answer[[]providers.Sighting]{}}
}

// placeOf returns the properties that say where an object would lie, if it has a place and that is known.
func placeOf(kind *providers.Kind, properties value.Value) (where value.Value, known bool) {
	where = value.Map()
	for _, field := range kind.Fields {
		if field.Locates {
			where = where.With(field.Name, properties.Get(field.Name))
		}
	}
	return where, !kind.Pure && !properties.IsUnknown() && where.IsKnown()
}

// around lists the objects that lie where one with these properties would.
func (s *survey) around(ctx context.Context, kind *providers.Kind, properties value.Value) ([]providers.Sighting, error) {
	where, known := placeOf(kind, properties)
	if !known {
		return nil, nil
	}
	return remember(s.listed, [2]string{kind.Type, where.Key()}, func() ([]providers.Sighting, error) { return s.list(ctx, kind, where) })
}

func (s *survey) list(ctx context.Context, kind *providers.Kind, where value.Value) ([]providers.Sighting, error) {
	session, err := s.cloud.open(ctx, s.cloud.catalog.Owner(kind))
	surveyor, ok := session.(providers.Surveyor)
	if !ok {
		return nil, err
	}
	sightings, err := surveyor.Survey(ctx, kind, where, s.only, s.fresh)
	if err != nil && !errors.Is(err, providers.ErrNoService) {
		return nil, fmt.Errorf("list the objects of type %s: %s", kind.Type, value.Scrub(err.Error(), where))
	}
	return sightings, nil
}

// marked surveys where a plan would create, and returns all so far that carry the marks of a stack's name.
func (s *survey) marked(ctx context.Context, stack string, changes []*plan.Change) ([]providers.Sighting, error) {
	var listers errgroup.Group
	listers.SetLimit(maxReaders)
	asked := map[[2]string]*answer[[]providers.Sighting]{}
	for _, c := range changes {
		if c.Action != plan.Create || c.Want == nil {
			continue
		}
		where, known := placeOf(c.Kind, c.Want.Properties)
		key := [2]string{c.Kind.Type, where.Key()}
		if _, listed := s.listed[key]; known && !listed && asked[key] == nil {
			found := &answer[[]providers.Sighting]{}
			asked[key] = found
			listers.Go(func() error {
				found.value, found.err = s.list(ctx, c.Kind, where)
				return found.err
			})
		}
	}
	if err := listers.Wait(); err != nil {
		return nil, err
	}
	for key, found := range asked {
		s.listed[key] = *found
	}
	return slices.DeleteFunc(s.all(), func(seen providers.Sighting) bool { return seen.Mark.Stack() != providers.StackHash(stack) }), nil
}

func (s *survey) all() (sightings []providers.Sighting) {
	for _, listed := range s.listed {
		sightings = append(sightings, listed.value...)
	}
	slices.SortFunc(sightings, func(a, b providers.Sighting) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return slices.Compact(sightings)
}

// namesakesSetting is set for a name whose marks in the cloud are known not to be from a lost state.
func namesakesSetting(stack string) string { return "namesakes/" + stack }

// AllowNamesakes lets a stack be built although objects carry marks with its name.
func (r *Reconciler) AllowNamesakes(ctx context.Context, stack string) error {
	return r.Store.Remember(ctx, namesakesSetting(stack), true)
}

// disown notes that whatever still carries the marks of a removed stack was left on purpose.
func (p *pass) disown(ctx context.Context) error {
	if p.stack.Accepted == "" && len(p.result.Made) == 0 {
		return nil
	}
	return p.AllowNamesakes(ctx, p.stack.Name)
}

// namesakes keeps a stack whose state was lost from being built a second time.
func (p *pass) namesakes(ctx context.Context, first *plan.Plan) (state.Condition, error) {
	if p.offline || p.lease == nil && !p.Wary || p.desired.Mode == source.Observe {
		return "", nil
	}
	return p.seekNamesakes(ctx, first)
}

func (p *pass) seekNamesakes(ctx context.Context, first *plan.Plan) (state.Condition, error) {
	if len(p.records) > 0 {
		return "", nil
	}
	if p.Store != nil {
		var allowed bool
		if err := p.Store.Setting(ctx, namesakesSetting(p.stack.Name), &allowed); allowed || err != nil {
			return state.Failed, err
		}
	}
	survey := newSurvey(p.cloud.connection)
	survey.only = providers.StackHash(p.stack.Name)
	marked, err := survey.marked(ctx, p.stack.Name, first.Changes)
	if err != nil {
		return state.Failed, err
	}
	// It has retained these itself. A part of a mark cannot tell, but only a stack that was accepted has built anything.
	marked = slices.DeleteFunc(marked, func(seen providers.Sighting) bool { return seen.Mark.Of(p.stack.Identity) && p.stack.Accepted != "" })
	if len(marked) == 0 {
		return "", nil
	}
	return state.Blocked, fmt.Errorf("the state has no record of this stack, but objects carry its mark, such as %s. "+
		"If the state was lost, run: damper recover --stack %s. If they are another installation's, run: damper recover --stack %[2]s --anew",
		describeSighting(marked[0]), p.stack.Name)
}

func describeSighting(seen providers.Sighting) string {
	if seen.Name == "" || seen.Name == seen.ID {
		return seen.Type + " " + seen.ID
	}
	return fmt.Sprintf("%s %s (%s)", seen.Type, seen.Name, seen.ID)
}

// reachedCloud reports whether any kind so far lives outside the state.
func (s *survey) reachedCloud() bool {
	s.cloud.mu.Lock()
	defer s.cloud.mu.Unlock()
	for _, session := range s.cloud.sessions {
		if _, ok := session.(providers.Surveyor); ok {
			return true
		}
	}
	return false
}

// among returns those of the sightings that a kind could stand for.
func (s *survey) among(kind *providers.Kind, sightings []providers.Sighting) (fitting []providers.Sighting) {
	for _, seen := range sightings {
		for key, listed := range s.listed {
			if key[0] == kind.Type && slices.Contains(listed.value, seen) {
				fitting = append(fitting, seen)
			}
		}
	}
	return fitting
}
