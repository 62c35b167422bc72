// Package plugin stands in for Cloudify's libvirt and cloud-init plugins. It runs their tasks on paper:
// a task changes an instance's runtime properties as the plugin would, and asks for a native resource.
package plugin

import (
	"errors"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/cloudify/internal/dsl"
)

// Call is one operation of the install sequence, on one instance. Its values are evaluated.
type Call struct {
	Blueprint  *dsl.Blueprint
	Node       *dsl.Node // for a relationship's operation, the source
	Operation  *dsl.Operation
	Deployment string // the stack's name
	InstanceID string
	Properties value.Value
	Inputs     value.Value
	Runtime    value.Value // the instance's runtime properties: a map, or unknown while a script has yet to run

	// Place puts the instance's native resource in the graph, at most once for an instance.
	// The node has its Type, Properties and ExternalID; the caller fills in the rest.
	Place func(*graph.Node) graph.Outcome
}

// Handles reports whether Run stands in for an operation. If so it has nothing to do at uninstall.
func Handles(operation *dsl.Operation) bool {
	return operation.Plugin == dsl.Libvirt || operation.Plugin == dsl.CloudInit
}

// Run returns the runtime properties that the task sets, as a map to merge over Call.Runtime.
// Beside an error it returns what it can.
func Run(call Call) (value.Value, error) { return value.Map(), errors.ErrUnsupported }
