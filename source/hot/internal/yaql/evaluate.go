package yaql

import (
	"fmt"
	"strings"

	"github.com/damperhq/damper/internal/value"
)

// maxWork bounds the size of all the values that one evaluation touches, and so its time and memory.
const (
	maxWork    = 64 << 20
	nodeWeight = 16
)

var errTooMuchWork = fmt.Errorf("the expression computes more than the limit of %d MiB", maxWork>>20)

// Evaluate computes the expression with root as $, and says how many bytes of work that took.
// Marks are the caller's concern: root must be known and revealed.
func (x *Expression) Evaluate(root value.Value) (result value.Value, work int, err error) {
	var m machine
	result = m.evaluate(x, &scope{name: "$1", value: root})
	return result, m.work, m.err
}

// machine keeps its first error, after which everything evaluates to null.
type machine struct {
	work int
	err  error
}

// call is one application of a function. Lazy functions evaluate their own arguments, past the first.
type call struct {
	*machine
	*Expression
	values []value.Value
	scope  *scope
}

// scope is a chain of variables, the innermost first. $ is short for $1.
type scope struct {
	name  string
	value value.Value
	outer *scope
}

func (s *scope) with(name string, v value.Value) *scope {
	return &scope{name: name, value: v, outer: s}
}

// variable returns null for a name that is not bound.
func (m *machine) variable(name string, in *scope) value.Value {
	for ; in != nil; in = in.outer {
		if m.spend(1); in.name == name {
			return in.value
		}
	}
	return value.Null
}

func (m *machine) evaluate(x *Expression, in *scope) value.Value {
	switch m.spend(nodeWeight); {
	case m.err != nil:
		return value.Null
	case x.variable != "":
		return m.variable(x.variable, in)
	case x.function == nil:
		return x.literal
	}
	c := call{machine: m, Expression: x, scope: in}
	for i, arg := range x.args {
		if i == 0 || !x.function.lazy {
			c.values = append(c.values, m.evaluate(arg, in))
		}
	}
	if !x.function.selects {
		m.weigh(value.List(c.values...))
	}
	if m.err != nil {
		return value.Null
	}
	return x.function.apply(c)
}

func (m *machine) spend(work int) {
	if m.work += work; m.work > maxWork {
		m.fail(errTooMuchWork)
	}
}

// weigh charges for v as if it were written out, although its parts may be shared.
func (m *machine) weigh(v value.Value) {
	if m.spend(nodeWeight + len(v.Text())); m.err != nil {
		return
	}
	for _, item := range v.Items() {
		m.weigh(item)
	}
	for _, entry := range v.Entries() {
		m.spend(len(entry.Key))
		m.weigh(entry.Value)
	}
}

func (m *machine) fail(err error) value.Value {
	if m.err == nil {
		m.err = err
	}
	return value.Null
}

// mismatch fails a call whose arguments are of the wrong kinds.
func (c call) mismatch() value.Value {
	var kinds []string
	for _, v := range c.values {
		kinds = append(kinds, v.Kind().String())
	}
	return c.fail(fmt.Errorf("%s cannot take %s", c.name, strings.Join(kinds, " and ")))
}

// arg returns argument i, and fails the call if it is of another kind.
func (c call) arg(i int, kind value.Kind) value.Value {
	if c.values[i].Kind() != kind {
		return c.mismatch()
	}
	return c.values[i]
}

func (c call) text(i int) string { return c.arg(i, value.KindString).Text() }

func (c call) items() []value.Value { return c.arg(0, value.KindList).Items() }

// lambda evaluates the second argument with item as $. Without one it returns the item.
func (c call) lambda(item value.Value) value.Value {
	if len(c.args) < 2 {
		return item
	}
	return c.evaluate(c.args[1], c.scope.with("$1", item))
}

// force evaluates argument i of a lazy function.
func (c call) force(i int) value.Value { return c.evaluate(c.args[i], c.scope) }

// optional returns argument i, or the fallback if it is left out or null.
func (c call) optional(i int, fallback value.Value) value.Value {
	if i >= len(c.values) || c.values[i].IsNull() {
		return fallback
	}
	return c.arg(i, fallback.Kind())
}

func truthy(v value.Value) bool {
	if isNumber(v) {
		return v.Float() != 0
	}
	return v.Bool() || v.Kind() != value.KindBool && !v.IsEmpty()
}

func isNumber(v value.Value) bool { return v.Kind() == value.KindInt || v.Kind() == value.KindFloat }
