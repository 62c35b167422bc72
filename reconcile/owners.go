package reconcile

import (
	"context"
	"fmt"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
)

// owners tells which stack of the state has an object.
type owners struct {
	stacks []*state.Stack
	byMark map[providers.Mark]owner
	byID   map[string][]owner
}

type owner struct {
	stack  *state.Stack
	record *state.Record
}

func (r *Reconciler) loadOwners(ctx context.Context) (all owners, err error) {
	all = owners{byMark: map[providers.Mark]owner{}, byID: map[string][]owner{}}
	if r.Store == nil {
		return all, nil
	}
	if all.stacks, err = r.Store.Stacks(ctx); err != nil {
		return all, err
	}
	for _, stack := range all.stacks {
		records, err := r.Store.Records(ctx, stack.Name)
		if err != nil {
			return all, err
		}
		for _, record := range records {
			if !record.External {
				all.byMark[record.Mark] = owner{stack, record}
				all.byID[record.ID] = append(all.byID[record.ID], owner{stack, record})
			}
		}
	}
	return all, nil
}

// checkOwner refuses an object that is another resource's, in this state or by its mark.
func (a *adopter) checkOwner(c *plan.Change, found providers.Found) error {
	provider := a.Catalog.Owner(c.Kind).Name()
	holders := a.owners.byID[found.ID]
	if holder, ok := a.owners.byMark[found.Mark]; ok && holder.record.ID == found.ID {
		holders = []owner{holder}
	}
	for _, holder := range holders {
		record, scope := holder.record, holder.stack.Scopes[provider]
		same := record.Mark == found.Mark || record.Type == c.Type && (scope == "" || scope == a.cloud.scopes()[provider])
		if holder.stack.Name == a.stack.Name { // the attachments of one volume share an ID
			same = same && a.records[record.Mark] != nil && record.Address != c.Address && !isDistinct(c, record)
		}
		if same {
			return fmt.Errorf("%s belongs to stack %s, as %s", found.ID, holder.stack.Name, record.Address)
		}
	}
	if original := a.records[found.Mark]; original != nil && original.ID != found.ID {
		return fmt.Errorf("%s carries a copy of the mark of %s; take that off first", found.ID, original.Address)
	}
	if found.Mark != "" && !found.Mark.Of(a.stack.Identity) && !a.Seize {
		return fmt.Errorf("%s carries the mark %s, so another Damper stack owns it or once did; "+
			"if that stack is gone or has retained it, pass --seize", found.ID, found.Mark)
	}
	return nil
}

// isDistinct reports whether a record with the same ID stands for something else, which is so only for the ties between objects.
func isDistinct(c *plan.Change, record *state.Record) bool {
	return c.Kind.Collection == "" && len(c.Kind.LinksOf(record.Properties).Claims) > 0 && !record.Properties.Equal(c.Want.Properties)
}

// checkUnique refuses one object for two addresses.
func (a *adopter) checkUnique(q *acquiring) error {
	for _, other := range a.acquired {
		if other.ID == q.ID && other.Type == q.Type && q.heirloom.ID != "" && !isDistinct(q.change, other.record) {
			return fmt.Errorf("%s is given for %s too", q.ID, other.Address)
		}
	}
	return nil
}
