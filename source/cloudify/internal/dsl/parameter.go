package dsl

import "github.com/damperhq/damper/internal/graph"

// Parameters describes the inputs for policy. A value may hold calls.
func (b *Blueprint) Parameters() (parameters []graph.Parameter) {
	for _, e := range b.Inputs.Entries() {
		if in := b.definitions[e.Key]; in != nil {
			parameters = append(parameters, graph.Parameter{
				Name: e.Key, Type: in.valueType.name, Pos: in.pos, Unhideable: true, Default: in.fallback, Value: e.Value,
			})
		}
	}
	return parameters
}
