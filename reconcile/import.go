package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
)

// Import names one object for a stack to take over.
type Import struct {
	Address graph.Address
	ID      string      // as in Heirloom
	Value   value.Value // unless null, the secret that was generated for it
	// Seize and Preview are as in Adoption.
	Seize, Preview bool
}

// Import adopts one object, and leaves the stack's other resources as they are.
func (r *Reconciler) Import(ctx context.Context, desired *Desired, one Import) *Adopted {
	fail := func(err error) *Adopted {
		return &Adopted{Result: &Result{Stack: desired.Name, Condition: state.Failed, Err: err}}
	}
	command := "damper import " + string(one.Address)
	probe := r.newAdopter(desired, nil, Adoption{command: command})
	if condition, err := probe.begin(ctx); err != nil {
		return &Adopted{Result: probe.end(condition, err)}
	}
	if condition, err := probe.guardImport(ctx, one); err != nil {
		return &Adopted{Result: probe.end(condition, err)}
	}
	var asked *state.Record
	adoption := Adoption{Seize: one.Seize, Preview: true, command: command, undoable: true, Find: func(want *state.Record) (*Heirloom, error) {
		if want.Address != one.Address {
			return nil, nil
		}
		asked = want
		return r.heirloomFor(want, one)
	}}
	adopted := r.Adopt(ctx, desired, adoption)
	switch {
	case !adopted.Done:
		return adopted
	case len(adopted.Objects) > 0:
	case asked != nil:
		return fail(fmt.Errorf("%s: there is no object as the template describes it; give its ID", one.Address))
	default:
		if err := probe.whyNotAsked(adopted, one); err != nil {
			return fail(err)
		}
	}
	if adoption.Preview = one.Preview; !one.Preview {
		adopted = r.Adopt(ctx, desired, adoption)
	}
	return adopted
}

// guardImport keeps one import from hiding that the state was lost.
func (a *adopter) guardImport(ctx context.Context, one Import) (state.Condition, error) {
	if a.interrupted || one.Seize {
		return "", nil
	}
	first, _ := a.planAsAdopted() // Adopt reports its faults
	return a.seekNamesakes(ctx, first)
}

func (r *Reconciler) heirloomFor(want *state.Record, one Import) (*Heirloom, error) {
	if !want.Properties.IsKnown() {
		return nil, errors.New("it refers to a resource that has no object yet; import or apply that one first")
	}
	heirloom := &Heirloom{ID: one.ID}
	kind, err := r.Catalog.Kind(want.Type)
	if err == nil && !one.Value.IsNull() {
		heirloom.Attributes, err = Generated(kind, one.Value)
	}
	return heirloom, err
}

// whyNotAsked says why an address takes no object. It is nil if it has this very one, as after an interruption.
func (a *adopter) whyNotAsked(adopted *Adopted, one Import) error {
	if err := adopted.Plan.Declares(one.Address); err != nil {
		return err
	}
	records := a.movedRecords()
	at := slices.IndexFunc(records, func(r *state.Record) bool { return r.Address == one.Address && r.Current() && r.Type != graph.Barrier })
	switch {
	case at < 0:
		return fmt.Errorf("%s has no object of its own; name a resource inside it, if it is a group or a nested stack", one.Address)
	case records[at].ID == one.ID || a.interrupted:
		return nil
	}
	return fmt.Errorf("%s has the object %s already", one.Address, records[at].ID)
}
