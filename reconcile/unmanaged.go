package reconcile

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// Orphan is an object that no stack of the state owns.
type Orphan struct {
	providers.Sighting
	// Place is the provider's scope, such as a project and region.
	Place string `json:"place"`
	// Stack is the name in its mark, if the state has a stack of that name.
	Stack string `json:"stack,omitempty"`
	// StackID is the ID in its mark.
	StackID string `json:"stack_id,omitempty"`
}

// site is one place to list: a provider, a cloud, and the properties that locate objects within it.
type site struct {
	provider providers.Provider
	cloud    *connection
	where    value.Value
}

// Unmanaged lists what no stack owns, wherever the state has objects, and in the default place of each provider that is named.
// With an error, the list lacks the places that could not be read.
func (r *Reconciler) Unmanaged(ctx context.Context, defaults ...string) ([]Orphan, error) {
	owners, err := r.loadOwners(ctx)
	if err != nil {
		return nil, err
	}
	var faults diag.List
	orphans := map[Orphan]bool{}
	for _, s := range r.sites(owners, defaults) {
		sightings, scope, err := s.list(ctx)
		faults.Add(err)
		for _, seen := range sightings {
			if !owners.have(seen, s.provider.Name(), scope) {
				orphans[owners.orphan(seen, scope)] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(orphans), func(a, b Orphan) int {
		return cmp.Or(cmp.Compare(a.Place, b.Place), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	}), faults.Err()
}

func (r *Reconciler) sites(all owners, defaults []string) map[[4]string]site {
	sites := map[[4]string]site{}
	add := func(provider providers.Provider, in inputs, properties value.Value) {
		where := value.Map().With("uri", properties.Get("uri")) // a survey takes in all the pools of a host
		sites[[4]string{provider.Name(), in.Cloud, in.Region, where.Key()}] = site{provider, r.connect(in), where}
	}
	for _, kind := range r.Catalog.Kinds() {
		if provider := r.Catalog.Owner(kind); provider != nil && slices.Contains(defaults, provider.Name()) {
			add(provider, inputs{Cloud: r.Cloud}, value.Null)
		}
	}
	for _, o := range all.byMark {
		if kind, err := r.Catalog.Kind(o.record.Type); err == nil && !kind.Pure {
			add(r.Catalog.Owner(kind), r.whereabouts(o.stack), o.record.Properties)
		}
	}
	return sites
}

func (s site) list(ctx context.Context) (sightings []providers.Sighting, scope string, err error) {
	session, err := s.cloud.open(ctx, s.provider)
	if err != nil {
		return nil, "", err
	}
	var faults diag.List
	survey := newSurvey(s.cloud)
	for _, kind := range s.provider.Kinds() {
		_, err := survey.around(ctx, kind, s.where)
		faults.Add(err)
	}
	return survey.all(), session.Scope(), faults.Err()
}

// have reports whether a stack owns an object, or the one that it is a part of.
func (all owners) have(seen providers.Sighting, provider, scope string) bool {
	if _, intended := all.byMark[seen.Mark]; intended && all.byMark[seen.Mark].record.ID == "" {
		return true
	}
	// A tie such as an attachment has the ID of an object that it does not own.
	owns := func(o owner) bool {
		return cmp.Or(o.stack.Scopes[provider], scope) == scope && (o.record.Type == seen.Type || o.record.Mark == seen.Mark)
	}
	return slices.ContainsFunc(all.byID[seen.ID], owns) || seen.PartOf != "" && len(all.byID[seen.PartOf]) > 0
}

func (all owners) orphan(seen providers.Sighting, scope string) Orphan {
	orphan := Orphan{Sighting: seen, Place: scope, StackID: seen.Mark.StackID()}
	for _, stack := range all.stacks {
		if seen.Mark.Stack() == providers.StackHash(stack.Name) || stack.ID == orphan.StackID {
			orphan.Stack = stack.Name
		}
	}
	return orphan
}
