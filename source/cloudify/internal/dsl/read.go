package dsl

import (
	"io/fs"
	"maps"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/sops"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/internal/load"
)

// Options say what to read. Paths are relative to FS, and nothing outside it is read.
type Options struct {
	FS          fs.FS
	Blueprint   string
	InputsFiles []string
	// Inputs is a map that wins over the files. Values may be unknown, secret or text.
	Inputs value.Value
	// AllowUnset is for offline checks: an input with no value is unknown.
	AllowUnset bool
	// Fetch reads a URL that is not built in. If it is nil, such URLs are refused.
	Fetch func(url string) ([]byte, error)
	// Decrypt opens the inputs files. If it is nil, their encrypted values are unknown.
	Decrypt sops.Opener
}

// reader fills in a Blueprint.
type reader struct {
	*Blueprint
	checker
	options Options
	version version

	imported map[string]bool        // by location, or by the name of a built-in file
	sections map[string]value.Value // of all files, merged
	// vendored holds the imported files that define a plugin: copies of a plugin.yaml or types.yaml.
	vendored map[string]bool

	plugins           map[string]Executor
	dataTypes         map[string]*dataType
	nodeTypes         map[string]*entityType
	relationshipTypes map[string]*entityType
	nodes             map[string]*Node
	mentioned         map[string]bool // texts that have been tried as the names of files
}

// Read returns a Blueprint even beside an error, so that evaluating it can add the faults that only evaluation finds.
func Read(options Options) (*Blueprint, error) {
	r := newReader(options)
	if r.readMain() {
		r.readPlugins()
		r.readTypes()
		r.readInputs()
		r.readNodes()
		r.readGroups()
		r.readOutputs()
	}
	if r.exhausted() {
		r.Nodes, r.Groups, r.Outputs = nil, nil, value.Map()
		return r.Blueprint, diag.Errorf(diag.Pos{File: r.File, Line: 1}, "with their types written out, the nodes have more than the limit of %d parts", maxWork)
	}
	return r.Blueprint, r.faults.Err()
}

func newReader(options Options) *reader {
	return &reader{
		Blueprint: &Blueprint{
			File: options.Blueprint, Inputs: value.Map(), Outputs: value.Map(),
			files: load.New(options.FS, options.Fetch), definitions: map[string]*input{},
		},
		options: options, imported: map[string]bool{}, sections: map[string]value.Value{}, vendored: map[string]bool{},
		plugins: map[string]Executor{}, dataTypes: map[string]*dataType{}, nodeTypes: map[string]*entityType{},
		relationshipTypes: map[string]*entityType{}, nodes: map[string]*Node{}, mentioned: map[string]bool{},
	}
}

// readOutputs takes capabilities for outputs, since any output of a stack may be used by another.
func (r *reader) readOutputs() {
	var outputs []value.Entry
	for _, section := range []string{"outputs", "capabilities"} {
		for _, e := range r.sections[section].Entries() {
			what := named(sectionNouns[section], e.Key)
			if r.fields(e, what, "value", "description") && !e.Value.Has("value") {
				r.faults.Addf(e.Pos, "%s needs a value", what)
			}
			e.Value = e.Value.Get("value")
			if output, both := r.sections["outputs"].Entry(e.Key); both && section == "capabilities" && !output.Value.Get("value").Equal(e.Value) {
				r.refuse(e.Pos, "%s differs from the output of that name at %s; a stack has one set of outputs", what, output.Pos)
			}
			outputs = append(outputs, e)
		}
	}
	r.Outputs = value.Map(outputs...)
}

var functions = []string{
	"concat", "get_attribute", "get_attributes_dict", "get_attributes_list", "get_capability", "get_consumers",
	"get_environment_capability", "get_group_capability", "get_input", "get_label", "get_property", "get_secret", "get_sys",
	"merge", "string_find", "string_lower", "string_replace", "string_split", "string_upper",
}

// IsCall reports whether v calls an intrinsic function of any version of the DSL.
func IsCall(v value.Value) bool {
	return len(v.Entries()) == 1 && slices.Contains(functions, v.Entries()[0].Key)
}

// hasCall reports whether any part of v is a call.
func hasCall(v value.Value) bool {
	return IsCall(v) || slices.ContainsFunc(v.Items(), hasCall) ||
		slices.ContainsFunc(v.Entries(), func(e value.Entry) bool { return hasCall(e.Value) })
}

func keysOf[T any](m map[string]T) func() []string {
	return func() []string { return slices.Sorted(maps.Keys(m)) }
}
