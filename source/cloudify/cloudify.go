// Package cloudify compiles Cloudify blueprints to graphs.
//
// Each instance of a node becomes a chain between two barriers, in the order in which Cloudify installs it.
// An install operation runs when its link is created. An uninstall operation is a link too, which runs when
// it is deleted and comes just before what it undoes: so the records alone can take down whatever was begun.
package cloudify

import (
	"errors"
	"io/fs"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/cloudify/internal/dsl"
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
	// Secret answers get_secret, once for each name in an expansion. If it is nil, every secret is unknown.
	Secret func(name string) (value.Value, error)
}

// Program is a blueprint with all the files and inputs that it needs. It is safe for concurrent use.
type Program struct {
	blueprint  *dsl.Blueprint
	allowUnset bool
	secret     func(name string) (value.Value, error)
	units      []*unit // the outermost ones
	// resources maps the paths of the files that an operation may ask for to their content.
	resources map[*dsl.Operation]value.Value
}

// Compile reads every file that an expansion can need. It returns a Program even beside
// an error, so that expanding it can add the faults that only evaluation finds.
func Compile(options Options) (*Program, error) {
	blueprint, err := dsl.Read(dsl.Options{
		FS: options.FS, Blueprint: options.Template, InputsFiles: options.InputsFiles,
		Inputs: options.Inputs, AllowUnset: options.AllowUnset, Fetch: options.Fetch,
	})
	p := &Program{blueprint: blueprint, allowUnset: options.AllowUnset}
	err = errors.Join(err, p.nest(), p.gatherResources(options.FS))
	p.secret = options.Secret // only now, so that compiling reads none
	return p, err
}
