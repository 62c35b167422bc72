// Package hot compiles Heat templates to graphs, with the meaning that Heat gives them.
//
// Compile reads files and checks what does not depend on a value. Expand evaluates the rest, a resource
// at a time as others refer to it, and runs again whenever the world learns something new.
package hot

import (
	"bytes"
	"io/fs"
	"regexp"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/sops"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
	"github.com/damperhq/damper/source/internal/load"
)

// Options say what to compile. Paths are relative to FS, and nothing outside it is read.
type Options struct {
	FS           fs.FS
	Template     string
	Environments []string
	// Parameters is a map that wins over the environments. Values may be unknown, secret or text.
	Parameters value.Value
	// AllowUnset is for offline checks. An unset parameter is unknown; a resource whose condition is
	// unknown is placed all the same, and so is one member of a group of unknown size.
	AllowUnset bool
	// Fetch reads a URL that a template names. If it is nil, URLs are refused.
	Fetch func(url string) ([]byte, error)
	// Decrypt opens the environments. If it is nil, their encrypted values are unknown.
	Decrypt sops.Opener
}

// Program is a template with all the files and parameters that it needs. It is safe for concurrent use.
type Program struct {
	root       *template // nil if it could not be read
	templates  map[string]*template
	embeddings map[embedding]*template
	env        environment
	allowUnset bool
	faults     diag.List
	warnings   diag.List
}

// Compile reads every file that an expansion can need. It returns a Program even beside
// an error, so that expanding it can add the faults that only evaluation finds.
func Compile(options Options) (*Program, error) {
	p := &Program{templates: map[string]*template{}, embeddings: map[embedding]*template{}, allowUnset: options.AllowUnset}
	c := &compiler{Program: p, options: options, files: load.New(options.FS, options.Fetch), contents: map[string]string{}, searched: map[*parameter]bool{}}
	c.readEnvironments()
	p.root = c.template(diag.Pos{File: options.Template}, options.Template)
	c.loadRegistry(p.env.registry.types)
	c.loadRegistry(p.env.registry.resources)
	c.mergeParameters()
	return p, p.faults.Err()
}

var versionLine = regexp.MustCompile(`(?m)(^\x{FEFF}?'?|")` + versionKey + `["']?\s*:`)

// IsTemplate reports whether data is meant to be a Heat template, even one with broken YAML.
func IsTemplate(data []byte) bool {
	if key := []byte("\n" + versionKey + ": "); bytes.HasPrefix(data, key[1:]) || bytes.Contains(data, key) {
		return true // as nearly all are written, which spares parsing each twice
	}
	document, err := yaml.Parse("", data)
	if err != nil {
		return versionLine.Match(data)
	}
	return document.Has(versionKey)
}
