package cloudify

import (
	"maps"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/cloudify/internal/dsl"
)

// The limits on one stack. docs/scripts.md states them.
const (
	maxInstances = 5000 // of nodes and of groups
	maxLinks     = 50_000
	maxResources = 50_000
	maxValue     = 16 << 20  // the weight of one value
	maxWork      = 512 << 20 // the weight of all that one expansion computes
)

// expansion is one run of a Program.
type expansion struct {
	*Program
	stack graph.Identity
	world graph.World

	nodes      map[string]*dsl.Node
	inputs     map[string]value.Value
	secrets    map[string]secret
	evaluating map[string]bool // inputs and properties, to tell a cycle

	whole     *replica // nil until the instances are laid out
	replicas  []*replica
	instances []*instance // each after its targets
	byID      map[string]*instance
	installs  []*instance // those under way
	armed     []func()    // each places an uninstall operation
	placed    map[graph.Address]bool

	faults      diag.List
	population  int64
	links, work int
	halted      bool
}

func (p *Program) newExpansion(stack graph.Identity, world graph.World) *expansion {
	x := &expansion{
		Program: p, stack: stack, world: world,
		nodes: map[string]*dsl.Node{}, inputs: map[string]value.Value{}, secrets: map[string]secret{},
		evaluating: map[string]bool{}, byID: map[string]*instance{}, placed: map[graph.Address]bool{},
	}
	maps.Copy(x.secrets, p.secrets)
	for _, node := range p.blueprint.Nodes {
		x.nodes[node.Name] = node
	}
	for _, input := range p.blueprint.Inputs.Entries() {
		x.input(input.Key, input.Pos)
	}
	return x
}

// Expand implements graph.Program.
func (p *Program) Expand(stack graph.Identity, world graph.World) (value.Value, error) {
	x := p.newExpansion(stack, world)
	for _, warning := range p.blueprint.Warnings {
		world.Warn(warning)
	}
	if !x.layOut() {
		x.postpone(p.units)
		return p.blueprint.Outputs.Transform(func(value.Value) value.Value { return value.Unknown("") }), x.faults.Err()
	}
	for _, i := range x.instances {
		x.install(i)
	}
	for _, r := range x.replicas {
		x.place(&graph.Node{Address: r.address, Type: graph.Barrier, Pos: r.unit.pos, Name: r.unit.name}) // for "moved" to name
	}
	for _, place := range x.armed {
		place()
	}
	outputs := x.outputs()
	x.testify(world, outputs)
	return outputs, x.faults.Err()
}

// postpone keeps all that is recorded from being pruned, while the number of instances is not known.
func (x *expansion) postpone(units []*unit) {
	for _, u := range units {
		x.place(&graph.Node{Address: graph.Address(u.name), Type: graph.Barrier, Pos: u.pos, Name: u.name, Deferred: true})
		if u.node != nil {
			x.postpone(u.inside)
		}
	}
}

// outputs follow the runtime properties as they are now.
func (x *expansion) outputs() value.Value {
	return value.Map().Merge(x.evaluateEach(x.blueprint.Outputs, &scope{output: true}))
}

// place hands a node to the world.
func (x *expansion) place(node *graph.Node) graph.Outcome {
	switch {
	case x.placed[node.Address]:
		x.halt(node.Pos, "two things would have the address %s; rename a node or a group", node.Address)
	case len(x.placed) == maxResources:
		x.halt(node.Pos, "the stack has more than the limit of %d resources", maxResources)
	}
	if x.placed[node.Address] = true; !x.admit(node.Pos, node.Properties) {
		return nowhere{}
	}
	slices.Sort(node.Needs)
	node.Needs, node.Stack, node.Generated = slices.Compact(node.Needs), x.stack, true
	if node.TypePos == (diag.Pos{}) {
		node.TypePos = node.Pos
	}
	return x.world.Place(node)
}

// nowhere is the outcome of a node that comes after a limit was passed.
type nowhere struct{}

func (nowhere) Reference() value.Value                { return value.Unknown("") }
func (nowhere) Attribute(string) (value.Value, error) { return value.Unknown(""), nil }
func (nowhere) Attributes() value.Value               { return value.Unknown("") }

// admit charges a new value to the expansion, and reports whether the expansion may go on.
func (x *expansion) admit(pos diag.Pos, v value.Value) bool {
	if x.halted {
		return false
	}
	weight := v.Weight(maxValue)
	if x.work += weight; weight > maxValue {
		x.halt(pos, "the value is larger than the limit of %d MiB", maxValue>>20)
	} else if x.work > maxWork {
		x.halt(pos, "the stack computes more than the limit of %d MiB of values", maxWork>>20)
	}
	return !x.halted
}

// halt ends an expansion that cannot go on. Whatever is evaluated afterwards is unknown.
func (x *expansion) halt(pos diag.Pos, format string, args ...any) {
	if !x.halted {
		x.faults.Addf(pos, format, args...)
	}
	x.halted = true
}
