package cloudify

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// world records what is placed. An attribute is unknown unless the test gives it.
type world struct {
	nodes    map[graph.Address]*graph.Node
	order    []graph.Address
	recorded map[graph.Address]*graph.Node
	give     func(node *graph.Node, attribute string) value.Value
	warnings []error
	outputs  value.Value
}

type outcome struct {
	*world
	node *graph.Node
}

func (w *world) Place(node *graph.Node) graph.Outcome {
	w.nodes[node.Address], w.order = node, append(w.order, node.Address)
	return outcome{w, node}
}

func (w *world) Recall(address graph.Address) (id, properties value.Value) {
	if node := w.recorded[address]; node != nil {
		return value.String("id"), node.Properties
	}
	return value.Null, value.Null
}

func (*world) Exists(string, value.Value) error { return nil }
func (*world) Project() value.Value             { return value.Null }
func (w *world) Warn(err error)                 { w.warnings = append(w.warnings, err) }

func (o outcome) Reference() value.Value  { return value.Unknown("") }
func (o outcome) Attributes() value.Value { return value.Unknown("") }

func (o outcome) Attribute(name string) (value.Value, error) {
	if o.give == nil {
		return value.Unknown(""), nil
	}
	return o.give(o.node, name), nil
}

const header = `tosca_definitions_version: cloudify_dsl_1_3
imports: [http://www.getcloudify.org/spec/cloudify/4.6/types.yaml, plugin:cloudify-libvirt-plugin, plugin:cloudify-fabric-plugin]
`

func (w *world) try(stack, body string, inputs value.Value) error {
	w.nodes, w.order = map[graph.Address]*graph.Node{}, nil
	program, err := Compile(Options{
		FS: fstest.MapFS{"b.yaml": {Data: []byte(header + body)}, "run.sh": {Data: []byte("true\n")}}, Template: "b.yaml", Inputs: inputs,
		Secret: func(name string) (value.Value, error) { return value.String(`{"of": "` + name + `"}`), nil },
	})
	if err == nil {
		w.outputs, err = program.Expand(graph.Identity{Name: stack, ID: stack}, w)
	}
	return err
}

func (w *world) expand(t *testing.T, body string) *world {
	t.Helper()
	if err := w.try("stack", body, value.Null); err != nil {
		t.Fatal(err)
	}
	return w
}

// instances describes each instance, with those that it starts after: "web<db,cache".
func (w *world) instances() string {
	var all []string
	for _, address := range w.order {
		if name, ok := strings.CutSuffix(string(address), "/"); ok {
			var targets []string
			for _, need := range w.nodes[address].Needs {
				targets = append(targets, string(need))
			}
			all = append(all, strings.TrimSuffix(name+"<"+strings.Join(targets, ","), "<"))
		}
	}
	return strings.Join(all, " ")
}

func (w *world) id(address graph.Address) string {
	return w.nodes[address.Start()].Properties.Get("id").Text()
}
