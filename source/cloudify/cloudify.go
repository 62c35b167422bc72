// Package cloudify compiles Cloudify blueprints to graphs.
//
// Each instance of a node becomes a chain between two barriers, in the order in which Cloudify installs it.
// An install operation runs when its link is created. An uninstall operation is a link too, which runs when
// it is deleted and comes just before what it undoes: so the records alone can take down whatever was begun.
package cloudify

import (
	"errors"
	"io/fs"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/sops"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/cloudify/internal/dsl"
	"github.com/damperhq/damper/source/cloudify/internal/plugin"
)

// Options say what to compile. Paths are relative to FS, and nothing outside it is read.
type Options struct {
	FS          fs.FS
	Template    string
	InputsFiles []string
	// Inputs is a map that wins over the files. Values may be unknown, secret or text.
	Inputs value.Value
	// AllowUnset is for offline checks. An unset input is unknown, and a group of unknown size has one member.
	AllowUnset bool
	// Fetch reads a URL that a blueprint imports. If it is nil, URLs that are not built in are refused.
	Fetch func(url string) ([]byte, error)
	// Decrypt opens the inputs files. If it is nil, their encrypted values are unknown.
	Decrypt sops.Opener
	// Secret answers get_secret. Compile asks it for each name that is known by then. If it is nil, every secret is unknown.
	Secret func(name string) (value.Value, error)
}

// Program is a blueprint with all the files and inputs that it needs. It is safe for concurrent use.
type Program struct {
	blueprint  *dsl.Blueprint
	allowUnset bool
	secret     func(name string) (value.Value, error)
	secrets    map[string]secret // those that Compile has read
	units      []*unit           // the outermost ones
	// resources maps the paths of the files that an operation may ask for to their content.
	resources map[*dsl.Operation]value.Value
}

// Compile reads every file that an expansion can need. It returns a Program even beside
// an error, so that expanding it can add the faults that only evaluation finds.
func Compile(options Options) (*Program, error) {
	blueprint, err := dsl.Read(dsl.Options{
		FS: options.FS, Blueprint: options.Template, InputsFiles: options.InputsFiles,
		Inputs: options.Inputs, AllowUnset: options.AllowUnset, Fetch: options.Fetch, Decrypt: options.Decrypt,
	})
	p := &Program{blueprint: blueprint, allowUnset: options.AllowUnset, secret: options.Secret}
	err = errors.Join(err, p.nest())
	return p, errors.Join(err, p.rehearse(options.FS))
}

// rehearse evaluates all that can be without instances, for the files and the secrets that it names.
// The faults of evaluating are met again by every real expansion.
func (p *Program) rehearse(fsys fs.FS) error {
	x := p.newExpansion(graph.Identity{}, nil)
	var faults diag.List
	p.resources = map[*dsl.Operation]value.Value{}
	operations := func(all dsl.Operations, s *scope, properties ...value.Value) {
		for _, operation := range all {
			inputs := x.evaluateEach(operation.Inputs, s)
			if operation.Plugin != dsl.Foreign && !plugin.Handles(operation) {
				resources, err := gatherResources(fsys, p.blueprint, operation.Pos, inputs, properties)
				p.resources[operation] = resources
				faults.Add(err)
			}
		}
	}
	properties := map[*dsl.Node]value.Value{}
	for _, node := range p.blueprint.Nodes {
		own := &scope{self: standIn(node)}
		properties[node] = x.evaluateEach(node.Properties, own)
		operations(node.Operations, own, properties[node])
		for _, r := range node.Relationships {
			s := &scope{link: &link{Relationship: r, source: own.self, target: standIn(r.Target)}}
			operations(r.SourceOperations, s, properties[node], properties[r.Target])
			operations(r.TargetOperations, s, properties[node], properties[r.Target])
		}
	}
	x.count(p.units, 1, map[*unit]int{})
	x.evaluateEach(p.blueprint.Outputs, &scope{})
	p.secrets = x.secrets
	return faults.Err()
}
