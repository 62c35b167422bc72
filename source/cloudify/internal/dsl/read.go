package dsl

import (
	"errors"
	"io/fs"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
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
}

// Read returns a Blueprint even beside an error, so that evaluating it can add the faults that only evaluation finds.
func Read(options Options) (*Blueprint, error) {
	return &Blueprint{File: options.Blueprint}, errors.ErrUnsupported
}

type files struct{}

// Resource returns a file that is named relative to the blueprint, such as a script, and its path in the repository.
func (b *Blueprint) Resource(name string, at diag.Pos) (location string, content []byte, err error) {
	return name, nil, errors.ErrUnsupported
}

// CheckInput checks an input's value, with its calls evaluated, against its type and constraints.
// It returns the value as that type: a secret's text "3" is 3 to an integer.
func (b *Blueprint) CheckInput(name string, evaluated value.Value) (value.Value, error) {
	return evaluated, errors.ErrUnsupported
}
