// Package plugin stands in for Cloudify's libvirt and cloud-init plugins. It runs their tasks on paper:
// a task changes an instance's runtime properties as the plugin would, and asks for a native resource.
package plugin

import (
	"cmp"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/jinja"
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
	Target     value.Value // for a relationship's operation, the target's runtime properties

	// Place puts the instance's native resource in the graph, at most once for an instance.
	// The node has its Type, Properties, ExternalID and OnDelete; the caller fills in the rest.
	Place func(*graph.Node) graph.Outcome
}

// Handles reports whether Run stands in for an operation. If so it has nothing to do at uninstall.
func Handles(operation *dsl.Operation) bool {
	return operation.Plugin == dsl.Libvirt || operation.Plugin == dsl.CloudInit
}

// Run returns the runtime properties that the task sets, as a map to merge over Call.Runtime.
// Beside an error it returns what it can.
func Run(call Call) (value.Value, error) {
	t := &task{Call: call, sets: value.Map()}
	switch name := call.Operation.Task; name {
	case "cloudify_cloudinit.tasks.update":
		t.cloudConfig()
	case libvirtTasks + "network_tasks.link":
		t.link()
	default:
		t.libvirt(strings.TrimPrefix(name, libvirtTasks))
	}
	var faults diag.List
	faults.AddAt(call.Operation.Pos, "", t.faults.Err())
	return t.sets, faults.Err()
}

// task is a call under way.
type task struct {
	Call
	sets   value.Value
	faults diag.List
}

func (t *task) set(key string, v value.Value) { t.sets = t.sets.With(key, v) }

// runtime returns a runtime property as it is by now.
func (t *task) runtime(key string) value.Value {
	if t.sets.Has(key) {
		return t.sets.Get(key)
	}
	return get(t.Runtime, key)
}

// setting returns what the operation's input says, or else the runtime property, or else the node's.
func (t *task) setting(key string) value.Value {
	for _, v := range []value.Value{get(t.Inputs, key), t.runtime(key)} {
		if !v.IsEmpty() {
			return v
		}
	}
	return get(t.Properties, key)
}

// merged lays the operation's input over the runtime property, and that over the node's, key by key.
func (t *task) merged(key string) value.Value {
	layers := []value.Value{get(t.Properties, key), t.runtime(key), get(t.Inputs, key)}
	merged := value.Map()
	for _, layer := range layers {
		if layer.IsUnknown() {
			return unknownFrom(layers...)
		}
		if t.is(layer, key, value.KindMap) {
			merged = merged.Merge(layer)
		}
	}
	return merged
}

// is reports whether v is of a kind. It is no fault for it to be null or unknown.
func (t *task) is(v value.Value, what string, kind value.Kind) bool {
	if v.Kind() != kind && !v.IsNull() && !v.IsUnknown() {
		t.faults.Addf(v.Pos(), "%s must be %s, not %s", what, kind, v.Kind())
	}
	return v.Kind() == kind
}

func (t *task) refuse(pos diag.Pos, format string, args ...any) {
	t.faults.Add(diag.Unsupportedf(pos, format, args...))
}

// resource returns the text of a file of the blueprint, or an unknown.
func (t *task) resource(name value.Value) value.Value {
	if !t.is(name, "the name of a file", value.KindString) {
		return unknownFrom(name)
	}
	if name.HasSecret() {
		t.faults.Addf(name.Pos(), "the name of a file cannot be a secret")
		return unknownFrom(name)
	}
	content, err := t.Blueprint.Resource(name.Text(), cmp.Or(name.Pos(), t.Operation.Pos))
	if t.faults.Add(err); err != nil {
		return unknownFrom()
	}
	return value.String(string(content)).At(name.Pos())
}

// render returns the text of a Jinja2 template, which sees ctx beside the variables.
func (t *task) render(name string, template, variables value.Value) value.Value {
	if !t.is(template, name, value.KindString) || variables.IsUnknown() {
		return unknownFrom(template, variables)
	}
	ctx := value.Of(map[string]any{
		"deployment": map[string]any{"id": t.Deployment},
		"node":       map[string]any{"id": t.Node.Name, "name": t.Node.Name, "type": t.Node.Types[0], "properties": t.Properties},
		"instance":   map[string]any{"id": t.InstanceID, "runtime_properties": t.Runtime.Merge(t.sets).DerivedFrom(t.Runtime)},
	})
	text, err := jinja.Render(name, template.Reveal().Text(), value.Map().With("ctx", ctx).Merge(variables))
	if err != nil {
		t.faults.Addf(template.Pos(), "%s", value.Scrub(err.Error(), template))
	}
	return text.DerivedFrom(template).At(template.Pos())
}
