package plan

import (
	"slices"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// Premise says whether a plan's objects are real. With imaginary ones, two revisions can be
// compared with no cloud: the first is Assumed, and the second Imagined on the first one's Records.
type Premise int

// The premises.
const (
	Real Premise = iota
	// Assumed takes every resource as built just as it is wanted.
	Assumed
	// Imagined plans on the records of an Assumed plan.
	Imagined
)

// assume gives a resource an imaginary object. Its ID is the address at which it was made.
func (p *planner) assume(r *resource) {
	p.bind(r, nil, nil)
	r.want.ID, r.want.Phase = string(r.node.Address), state.Settled
	r.have = r.want
	p.identify(r)
}

// identify gives r the ID of the object that it keeps.
func (p *planner) identify(r *resource) {
	switch {
	case p.Premise != Real:
		r.id, r.imaginary = value.Existing(p.Stack.Name, r.have.ID), true
	case r.have.ID != "":
		r.id = value.String(r.have.ID)
	}
}

// retains reports whether an attribute of an imaginary object outlasts the resource's change.
func (r *resource) retains(attribute string) bool {
	return r.imaginary && (!r.does(Update) || outdated(r.kind, value.Null.With(attribute, value.Null), r.change.FieldNames()).Has(attribute))
}

// Records returns what the state would hold once an Assumed plan was built.
func (p *Plan) Records() []*state.Record {
	var records []*state.Record
	for _, r := range p.planner.placed {
		if r.want == nil { // of a type that Damper does not know
			records = append(records, &state.Record{
				Mark: providers.NewMark(p.planner.Stack, r.node.Address), Address: r.node.Address, Type: r.node.Type,
				Phase: state.Settled, Properties: r.node.Properties.Comparable(),
			})
		} else {
			records = append(records, r.want)
		}
	}
	return records
}

// Edits returns the visible changes of an Imagined plan, less those that any plan has for want of a cloud.
func (p *Plan) Edits() []*Change {
	var edits []*Change
	for _, c := range p.Visible() {
		switch node := p.node(c.Address); {
		case c.Action == Defer && c.Want.External:
			if c.Have == nil {
				c.Reason = "it stands for an object that Damper does not own"
				edits = append(edits, c)
			}
		case c.Kind == nil && c.Action == Create && p.planner.current(c.Address) != nil:
			if c.Have = p.planner.current(c.Address); c.Have.Type != c.Type || !c.Have.Properties.Equal(node.Properties) {
				c.Action, c.Reason = Update, "its type is not built in, so the cost is not known"
				edits = append(edits, c)
			}
		default:
			edits = append(edits, c)
		}
	}
	return slices.Clip(edits)
}

func (p *Plan) node(address graph.Address) *graph.Node {
	if r := p.planner.byAddress[address]; r != nil {
		return r.node
	}
	return nil
}
