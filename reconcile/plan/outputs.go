package plan

import (
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// Outputs returns the stack's outputs, unknown where they wait for a change. They follow from
// live attributes, while resources see one another as they were when they were built.
func (p *Plan) Outputs() value.Value {
	if p.planner.Program == nil {
		return value.Map()
	}
	outputs, _ := p.planner.Program.Expand(p.planner.Stack, liveWorld{p.planner}) // Make has reported the faults
	return outputs
}

// liveWorld answers a second expansion with what the first one decided.
type liveWorld struct{ *planner }

func (w liveWorld) Place(placed *graph.Node) graph.Outcome {
	node := *placed
	planned := w.byAddress[node.Address]
	if planned == nil || planned.kind == nil {
		return &resource{node: &node, id: value.Unknown(string(node.Address))}
	}
	r := *planned
	r.node, r.live = &node, !r.does(Create, Replace, Update, Wait)
	if r.kind.Pure && r.kind.Derive != nil && !r.want.External {
		w.prepare(&r)
		if derived, err := r.kind.Derive(node.Properties, value.Null); err == nil {
			r.derived = derived
		}
	}
	return &r
}
