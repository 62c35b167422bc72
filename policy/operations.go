package policy

import (
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// operation is a step of a Cloudify blueprint that runs a script. Its text is among the scripts.
type operation struct {
	place
	Name   value.Value `json:"name"`
	When   value.Value `json:"when"`
	RunsOn value.Value `json:"runs_on"`
	Host   value.Value `json:"host"`
	Path   value.Value `json:"path"`
	Inputs any         `json:"inputs"`
}

func (s *stack) operations() (operations []operation) {
	for _, node := range s.ofType(operationType) {
		operations = append(operations, operation{
			place: s.placeOf(node, node.Pos), Name: textOf(node, "operation"), When: textOf(node, "when"), RunsOn: textOf(node, "runs_on"),
			Host: textOf(node, "host"), Path: textOf(node, "path"), Inputs: masked(node.Properties.Get("inputs")),
		})
	}
	return operations
}

func textOf(node *graph.Node, property string) value.Value {
	if v := node.Properties.Get(property); !v.IsNull() {
		return v
	}
	return value.String("")
}
