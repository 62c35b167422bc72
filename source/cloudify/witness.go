package cloudify

import (
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// testify tells a world that asks of the inputs, as far as they were evaluated, and of the outputs.
func (x *expansion) testify(world graph.World, outputs value.Value) {
	witness, ok := world.(graph.Witness)
	if !ok {
		return
	}
	for _, p := range x.blueprint.Parameters() {
		if evaluated, used := x.inputs[p.Name]; used {
			p.Value = evaluated.OrAt(p.Value.Pos())
		}
		witness.Bound(p)
	}
	for _, e := range outputs.Entries() {
		witness.Evaluated(graph.Output{Name: e.Key, Pos: e.Pos, Value: e.Value})
	}
}
