package reconcile

import (
	"context"
	"strings"
	"sync"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// veil keeps stored secrets from the templates of a live review. Masks would not do: a template
// that has a secret can spell it out in what it builds, or in the faults that it causes.
//
// Both revisions see each secret as unknown. So that this does not seem to change all that uses one,
// a field which both compute in the same way keeps its applied value.
type veil struct {
	base    string // the revision, which is planned first
	secrets *value.Redactor

	mu        sync.Mutex
	fields    map[fieldKey]value.Value // the veiled ones of the base
	externals map[[3]string]bool       // the objects that the base reads: cloud, type, and ID with its host
}

type fieldKey struct {
	stack   string
	address graph.Address
	name    string
}

func (r *Reconciler) newVeil(ctx context.Context, base *Checkout) (*veil, error) {
	stacks, err := r.Store.Stacks(ctx)
	if err != nil {
		return nil, err
	}
	// The cloud echoes them with no mark, also in the attributes of objects of other stacks.
	var stored []value.Value
	for _, stack := range stacks {
		records, err := r.Store.Records(ctx, stack.Name)
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			stored = append(stored, record.Properties, record.Attributes, record.Private)
		}
	}
	return &veil{base: base.Revision, secrets: value.NewRedactor(stored...), fields: map[fieldKey]value.Value{}, externals: map[[3]string]bool{}}, nil
}

// cover returns a stack's program behind the veil, if there is one.
func (v *veil) cover(d *Desired) graph.Program {
	if v == nil || d.program == nil {
		return d.program
	}
	return &veiledStack{v, d}
}

type veiledStack struct {
	*veil
	desired *Desired
}

func (s *veiledStack) isBase() bool { return s.desired.Revision == s.base }

func (s *veiledStack) Expand(stack graph.Identity, world graph.World) (value.Value, error) {
	return s.desired.program.Expand(stack, veiledWorld{world, s})
}

// unchanged reports whether a field with a veiled secret in it is the same as in the base.
func (s *veiledStack) unchanged(address graph.Address, name string, wanted value.Value) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := fieldKey{s.desired.Name, address, name}
	if s.isBase() {
		s.fields[key] = wanted.Comparable()
		return true
	}
	for from, to := range s.desired.Moved {
		if _, known := s.fields[key]; !known && address.Within(graph.Address(to)) {
			key.address = graph.Address(from + strings.TrimPrefix(string(address), to))
		}
	}
	return s.fields[key].Equal(wanted)
}

// mayRead keeps a proposal from having an object of its choice, on a host of its choice, read out by way of external_id.
func (s *veiledStack) mayRead(node *graph.Node) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := [3]string{s.desired.Inputs.Cloud + "\x00" + s.desired.Inputs.Region, node.Type, value.List(node.ExternalID, node.Properties).Key()}
	if s.isBase() {
		s.externals[key] = true
	}
	return s.externals[key]
}

type veiledWorld struct {
	graph.World
	stack *veiledStack
}

func (w veiledWorld) Place(placed *graph.Node) graph.Outcome {
	node := *placed
	if !node.ExternalID.IsNull() && !w.stack.mayRead(&node) {
		node.ExternalID = value.Unknown("")
	}
	return veiledOutcome{w.World.Place(&node), w.stack.secrets}
}

func (w veiledWorld) Bound(parameter graph.Parameter) {
	if witness, ok := w.World.(graph.Witness); ok {
		witness.Bound(parameter)
	}
}

func (w veiledWorld) Evaluated(output graph.Output) {
	if witness, ok := w.World.(graph.Witness); ok {
		witness.Evaluated(output)
	}
}

// veiledOutcome has no embedded Outcome, so that a method added to that cannot slip past.
type veiledOutcome struct {
	real    graph.Outcome
	secrets *value.Redactor
}

func (o veiledOutcome) Reference() value.Value  { return veiled(o.real.Reference()) }
func (o veiledOutcome) Attributes() value.Value { return veiled(o.secrets.Value(o.real.Attributes())) }

func (o veiledOutcome) Attribute(name string) (value.Value, error) {
	attribute, err := o.real.Attribute(name)
	return veiled(o.secrets.Value(attribute)), err
}

func veiled(v value.Value) value.Value {
	switch {
	case !v.HasSecret() || v.IsUnknown():
		return v
	case v.IsSecret() || v.Kind() == value.KindString:
		return value.Unknown("").Following(v).Secret()
	}
	return v.Transform(veiled)
}
