package dsl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

const (
	// maxWork bounds the properties, operations and ancestors that are written out, since types multiply them.
	maxWork = 1_000_000
	// mostHints bounds the search for near names, which is quadratic in a file that is full of faults.
	mostHints = 200
)

// checker checks the shape of definitions. A faulty part is noted, and read as empty.
type checker struct {
	faults diag.List
	hinted int
	work   int
	// stalled means that a pattern has run out of time, so that no more are tried.
	stalled bool
}

func named(noun, name string) string { return fmt.Sprintf("%s %q", noun, name) }

// refuse notes valid input that Damper cannot apply.
func (c *checker) refuse(pos diag.Pos, format string, args ...any) {
	c.faults.Add(diag.Unsupportedf(pos, format, args...))
}

func (c *checker) hint(name string, valid func() []string) string {
	if c.hinted++; c.hinted > mostHints {
		return ""
	}
	return diag.Suggest(name, valid())
}

// spend reports whether reading may go on.
func (c *checker) spend(work int) bool {
	c.work += work
	return !c.exhausted()
}

func (c *checker) exhausted() bool { return c.work > maxWork }

// is reports whether an entry's value is of a kind. Null is no fault.
func (c *checker) is(e value.Entry, what string, kind value.Kind) bool {
	if actual := e.Value.Kind(); actual != kind && actual != value.KindNull {
		c.faults.Addf(e.Pos, "%s must be %s, not %s", what, kind, actual)
	}
	return e.Value.Kind() == kind
}

// fields reports whether an entry is a map, or null, that has only the known keys.
func (c *checker) fields(e value.Entry, what string, known ...string) bool {
	sound := c.is(e, what, value.KindMap) || e.Value.IsNull()
	for _, field := range e.Value.Entries() {
		if !slices.Contains(known, field.Key) {
			hint := cmp.Or(c.hint(field.Key, func() []string { return known }), "; it takes "+strings.Join(known, ", "))
			c.faults.Addf(field.Pos, "%s has no key %q%s", what, field.Key, hint)
			sound = false
		}
	}
	return sound
}

// child returns the value at a key of parent if it is of a kind, and otherwise null.
func (c *checker) child(parent value.Value, key string, kind value.Kind) value.Value {
	if e, _ := parent.Entry(key); c.is(e, key, kind) {
		return e.Value
	}
	return value.Null
}

func (c *checker) entries(parent value.Value, key string) []value.Entry {
	return c.child(parent, key, value.KindMap).Entries()
}

// items returns those of a list as entries, so that they can be checked alike.
func (c *checker) items(parent value.Value, key string) []value.Entry {
	var items []value.Entry
	for _, item := range c.child(parent, key, value.KindList).Items() {
		items = append(items, value.Entry{Key: key, Value: item, Pos: item.Pos()})
	}
	return items
}

func (c *checker) text(parent value.Value, key string) string {
	return c.child(parent, key, value.KindString).Text()
}

// flag returns a boolean, or its default.
func (c *checker) flag(parent value.Value, key string, fallback bool) bool {
	if v := c.child(parent, key, value.KindBool); !v.IsNull() {
		return v.Bool()
	}
	return fallback
}

// field returns the entry at a key, which is null if there is none.
func field(parent value.Value, key string) value.Entry {
	e, _ := parent.Entry(key)
	return e
}
