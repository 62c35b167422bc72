package hot_test

import (
	"fmt"
	"slices"
	"strings"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
	"github.com/damperhq/damper/source/hot"
)

// world makes every resource at once: its ID is "id:" and its address, and its attributes are its
// properties. Resources of type Pending are never made, and those of type Strict have no attributes.
type world struct {
	t        rapid.TB
	nodes    map[graph.Address]*graph.Node
	order    []graph.Address
	recorded map[graph.Address]*graph.Node
	missing  []string
	warnings diag.List

	outputs value.Value
	err     error
}

func (w *world) Place(node *graph.Node) graph.Outcome {
	for _, need := range node.Needs {
		if w.nodes[need] == nil {
			w.t.Errorf("%s is placed before %s, which it needs", node.Address, need)
		}
	}
	if w.nodes[node.Address] != nil {
		w.t.Errorf("%s is placed twice", node.Address)
	}
	w.nodes[node.Address], w.order = node, append(w.order, node.Address)
	return outcome{node}
}

func (w *world) Recall(address graph.Address) (id, properties value.Value) {
	if node := w.recorded[address]; node != nil {
		return outcome{node}.Reference(), node.Properties
	}
	return value.Null, value.Null
}

func (w *world) Exists(collection string, name value.Value) error {
	if slices.Contains(w.missing, name.Text()) {
		return fmt.Errorf("%s has no %s", collection, name)
	}
	return nil
}

func (w *world) Project() value.Value { return value.String("project") }
func (w *world) Warn(err error)       { w.warnings.Add(err) }

type outcome struct{ *graph.Node }

func (o outcome) Reference() value.Value {
	if o.Type == "Pending" {
		return value.Unknown(string(o.Address))
	}
	return value.String("id:" + string(o.Address))
}

func (o outcome) Attribute(name string) (value.Value, error) {
	switch {
	case name == "refused":
		return value.Null, diag.Unsupportedf(diag.Pos{}, "attribute %s is not supported", name)
	case o.Type == "Strict":
		return value.Null, fmt.Errorf("%s has no attribute %q", o.Type, name)
	case o.Type == "Pending":
		return value.Unknown(string(o.Address) + "." + name), nil
	case name == "current_size":
		return o.Properties.Get("min_size"), nil
	}
	return o.Properties.Get(name), nil
}

func (o outcome) Attributes() value.Value { return o.Properties }

// setup is a repository whose template is main.yaml. Templates lack their first line, which states
// the version, and files named env*.yaml are its environments.
type setup struct {
	files      map[string]string
	version    string
	parameters value.Value
	allowUnset bool
	fetch      func(string) ([]byte, error)
	after      *world // what was applied before
	missing    []string
}

func (s setup) options() hot.Options {
	files := fstest.MapFS{}
	options := hot.Options{FS: files, Template: "main.yaml", Parameters: s.parameters, AllowUnset: s.allowUnset, Fetch: s.fetch}
	if s.version == "" {
		s.version = "wallaby"
	}
	for name, text := range s.files {
		switch {
		case strings.Contains(name, "env"):
			options.Environments = append(options.Environments, name)
		case strings.HasSuffix(name, ".yaml"):
			text = "heat_template_version: " + s.version + "\n" + strings.TrimPrefix(text, "\n")
		}
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	slices.Sort(options.Environments)
	return options
}

func (s setup) try(t rapid.TB) *world {
	t.Helper()
	w := &world{t: t, missing: s.missing}
	if s.after != nil {
		w.recorded = s.after.nodes
	}
	program, _ := hot.Compile(s.options()) // Expand repeats the faults
	w.expand(program)
	return w
}

func (w *world) expand(program *hot.Program) {
	w.nodes, w.order = map[graph.Address]*graph.Node{}, nil
	w.outputs, w.err = program.Expand(graph.Identity{Name: "stack", ID: "stack-id"}, w)
}

func (s setup) expand(t rapid.TB) *world {
	t.Helper()
	w := s.try(t)
	if w.err != nil || len(w.warnings) > 0 {
		t.Fatalf("faults: %v\nwarnings: %v", w.err, w.warnings.Err())
	}
	return w
}

func template(text string) setup { return setup{files: map[string]string{"main.yaml": text}} }

func (s setup) with(name, text string) setup {
	files := map[string]string{name: text}
	for other, text := range s.files {
		if other != name {
			files[other] = text
		}
	}
	s.files = files
	return s
}

func (s setup) given(parameters map[string]any) setup {
	s.parameters = value.Of(parameters)
	return s
}

func parse(t rapid.TB, text string) value.Value {
	t.Helper()
	v, err := yaml.Parse("want", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// wantValue compares what is shown: secrets are masked, and unknowns are placeholders.
func wantValue(t rapid.TB, got value.Value, want string) {
	t.Helper()
	if got.String() != parse(t, want).String() {
		t.Errorf("got  %s\nwant %s", got, parse(t, want))
	}
}

// wantResources compares the addresses of all but barriers, in order.
func (w *world) wantResources(want string) {
	w.t.Helper()
	var got []string
	for _, address := range w.order {
		if node := w.nodes[address]; node.Deferred {
			got = append(got, string(address)+"?")
		} else if node.Type != graph.Barrier {
			got = append(got, string(address))
		}
	}
	if strings.Join(got, " ") != want {
		w.t.Errorf("resources are %q, want %q", got, want)
	}
}

func (w *world) wantNeeds(address graph.Address, want ...graph.Address) {
	w.t.Helper()
	if got := w.nodes[address].Needs; !slices.Equal(got, want) {
		w.t.Errorf("%s needs %q, want %q", address, got, want)
	}
}

// wantFaults checks that each fault, in order, holds its piece of text.
func (w *world) wantFaults(want ...string) {
	w.t.Helper()
	if !slices.EqualFunc(diag.Split(w.err), want, func(fault *diag.Error, text string) bool { return strings.Contains(fault.Error(), text) }) {
		w.t.Errorf("faults are\n%v\nwant\n%s", w.err, strings.Join(want, "\n"))
	}
}
