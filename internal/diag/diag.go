// Package diag describes faults in users' files: where they are and what is wrong.
package diag

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Pos is a place in a file. File is slash-separated and relative to the repository; Line starts at 1.
type Pos struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Error is one fault.
type Error struct {
	Pos      Pos
	Resource string // the address of the resource at fault, if there is one
	Message  string
	// Unsupported marks input that is valid but that Damper cannot apply.
	// It stops a plan, while a check only warns.
	Unsupported bool
}

// Errorf returns a fault at pos.
func Errorf(pos Pos, format string, args ...any) *Error {
	return &Error{Pos: pos, Message: fmt.Sprintf(format, args...)}
}

// Unsupportedf returns a refusal, at pos, of valid input.
func Unsupportedf(pos Pos, format string, args ...any) *Error {
	return &Error{Pos: pos, Message: fmt.Sprintf(format, args...), Unsupported: true}
}

func (e *Error) Error() string {
	parts := []string{e.Pos.String(), e.Resource, e.Message}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// List gathers faults, so that a user sees all of them at once.
type List []*Error

// Add appends the faults in err, which may be nil, joined or a List.
func (l *List) Add(err error) { l.AddAt(Pos{}, "", err) }

// AddAt is Add, and gives pos and resource to the faults that have none.
func (l *List) AddAt(pos Pos, resource string, err error) {
	if err == nil {
		return
	}
	if several, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range several.Unwrap() {
			l.AddAt(pos, resource, each)
		}
		return
	}
	fault := Error{Message: err.Error()}
	if located, ok := errors.AsType[*Error](err); ok {
		fault = *located
	}
	fault.Pos = cmp.Or(fault.Pos, pos)
	fault.Resource = cmp.Or(fault.Resource, resource)
	*l = append(*l, &fault)
}

// Addf appends a new fault at pos.
func (l *List) Addf(pos Pos, format string, args ...any) {
	*l = append(*l, Errorf(pos, format, args...))
}

// Err returns nil for an empty list, and otherwise the faults in file order.
// A fault that every member of a group shares is kept once.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	sorted := slices.Clone(l)
	slices.SortStableFunc(sorted, compare)
	return slices.CompactFunc(sorted, func(a, b *Error) bool { return compare(a, b) == 0 })
}

func compare(a, b *Error) int {
	return cmp.Or(cmp.Compare(a.Pos.File, b.Pos.File), cmp.Compare(a.Pos.Line, b.Pos.Line), cmp.Compare(a.Message, b.Message))
}

func (l List) Error() string { return errors.Join(l.Unwrap()...).Error() }

// Unwrap lets errors.Is and errors.As see each fault.
func (l List) Unwrap() []error {
	faults := make([]error, len(l))
	for i, fault := range l {
		faults[i] = fault
	}
	return faults
}

// Split returns the single faults in err.
func Split(err error) List {
	var faults List
	faults.Add(err)
	return faults
}
