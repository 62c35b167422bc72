// Package plan compares what a template wants with what was applied and what is live,
// and says what has to change and what can start now. It writes nothing.
//
// A plan is never carried out to its end. The executor starts the changes that are ready,
// and plans again as their results arrive.
package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// Input is all that a plan follows from.
type Input struct {
	Catalog *providers.Catalog
	Stack   graph.Identity
	Program graph.Program // nil wants nothing
	Records []*state.Record
	// Observed holds what is live, for each record that has an object of its own.
	Observed map[providers.Mark]Observation
	Cloud    Cloud // nil leaves names as they are
	Premise  Premise

	// Applied means that this very program was built in full before, so a change to what it built is drift.
	Applied bool
	// Accepted means that the program's parameters have passed their checks against the cloud.
	// They are not checked again, or deleting an image would stop the repair of all else.
	Accepted bool
	// AwaitsUpstream means that other stacks have yet to build, so a name may not exist yet.
	AwaitsUpstream bool

	IgnoresDrift func(address graph.Address, field string) bool // may be nil
	// MayBeMapped, if set, says whether an environment that was not given may supply a node's unknown type.
	MayBeMapped func(*graph.Node) bool
	// Unchanged, if set, says whether a field that holds a secret which is kept from the plan is still as it was applied.
	Unchanged func(address graph.Address, field string, wanted value.Value) bool
	// Releases reports whether a kind's driver is a providers.Releaser. It may be nil.
	Releases func(*providers.Kind) bool
	Approved func(*Change) bool // of destructive changes; nil approves all
}

// Observation is the state of a recorded object.
type Observation struct {
	providers.Object
	Gone bool
	Err  error // it could not be read, which says nothing about whether it exists
}

func (o Observation) isLost() bool { return o.Gone || o.Remains }

// Cloud answers questions about objects that are not the stack's own.
type Cloud interface {
	Lookup(collection providers.Collection, nameOrID string) (string, error)
	Inspect(kind *providers.Kind, id string, whereabouts value.Value) (providers.Object, error)
}

// ErrNoAnswer is a Cloud's way to leave a value unknown, without it being a fault of the template.
var ErrNoAnswer = errors.New("the cloud cannot be asked")

// Plan is what stands between a stack and its template.
type Plan struct {
	// Changes are in an order in which they could be made one by one.
	Changes []*Change
	// Nodes are the resources as policy sees them: normalised, with names as they were written.
	Nodes []*graph.Node
	Facts Facts

	planner *planner
	doomed  *removals
}

// Make plans. With an error, which holds the template's faults, the plan is fit only for policy to judge.
func Make(in Input) (*Plan, error) {
	p := newPlanner(in)
	plan := &Plan{planner: p}
	if in.Program != nil {
		_, err := in.Program.Expand(in.Stack, newWitness(p, &plan.Facts))
		p.faults.Add(err)
		plan.Facts.Faulty = len(p.faults) > 0
	}
	p.settleNames()
	p.link()
	p.noteRecords()
	plan.doomed = p.prune()
	plan.Changes = p.schedule(plan.doomed)
	p.suggestMoves(plan.Changes)
	for _, r := range p.placed {
		if r.node.Type != graph.Barrier {
			plan.Nodes = append(plan.Nodes, r.node)
		}
	}
	return plan, p.faults.Err()
}

// Visible returns the changes that a reviewer cares about.
func (p *Plan) Visible() []*Change {
	return slices.DeleteFunc(slices.Clone(p.Changes), func(c *Change) bool { return c.Hidden })
}

// Faults returns why some changes cannot be made.
func (p *Plan) Faults() error {
	var faults diag.List
	for _, c := range p.Changes {
		faults.AddAt(c.Pos, string(c.Address), c.Err)
	}
	return faults.Err()
}

// Warnings returns the faults of the template that stop nothing.
func (p *Plan) Warnings() error { return p.planner.warnings.Err() }

// Declares fails unless the template has a resource or a group at an address, or may turn out to.
func (p *Plan) Declares(address graph.Address) error {
	var addresses []string
	for _, r := range p.planner.placed {
		if r.node.Address == address || r.node.Deferred && address.Within(r.node.Address) {
			return nil
		}
		addresses = append(addresses, string(r.node.Address))
	}
	return fmt.Errorf("the template has no resource %q%s", address, diag.Suggest(string(address), addresses))
}

// IDs returns the ID of each resource that has one and keeps it.
func (p *Plan) IDs() map[graph.Address]string {
	ids := map[graph.Address]string{}
	for _, r := range p.planner.placed {
		if r.id.IsKnown() {
			ids[r.node.Address] = r.id.Text()
		}
	}
	return ids
}

// Label returns the address or the name that an ID stands for.
func (p *Plan) Label(id string) (string, bool) {
	label, ok := p.planner.labels[id]
	return label, ok
}
