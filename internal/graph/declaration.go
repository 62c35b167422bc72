package graph

import (
	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// Parameter is an input of a template, with the value that it was bound to.
type Parameter struct {
	Name, Type string
	Stack      Address // of the nested stack that has it; empty at the top
	Pos        diag.Pos
	Hidden     bool
	Unhideable bool // its language has no way to hide one
	// Default is as the template wrote it. The position of Value is where it was set, or else Pos.
	Default, Value value.Value
}

// Output is a result of a template.
type Output struct {
	Name  string
	Stack Address
	Pos   diag.Pos
	Value value.Value
	Needs []Address
}

// Witness is a World that also hears what templates declare besides resources, for policy to judge.
type Witness interface {
	Bound(Parameter)
	Evaluated(Output)
}
