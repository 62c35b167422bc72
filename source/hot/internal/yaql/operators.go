package yaql

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/value"
)

// field reads a key of a map, or of each map in a list.
func field(c call) value.Value {
	from := c.values[0]
	if from.Kind() != value.KindList {
		c.arg(0, value.KindMap)
		return index(c)
	}
	c.spend(from.Len() * nodeWeight)
	return from.Transform(func(item value.Value) value.Value {
		each := c
		each.values = []value.Value{item, c.values[1]}
		return field(each)
	})
}

// let has a name and a value for each variable, and then the expression that uses them.
func let(c call) value.Value {
	inner, last := c.scope, len(c.args)-1
	for i := 0; i < last; i += 2 {
		inner = inner.with("$"+key(c.force(i)), c.force(i+1))
	}
	return c.evaluate(c.args[last], inner)
}

// unlessNull is ?., whose second argument is the rest of the step, with its receiver in a variable.
func unlessNull(c call) value.Value {
	if c.values[0].IsNull() {
		return value.Null
	}
	return c.evaluate(c.args[1], c.scope.with("?.", c.values[0]))
}

func firstMatch(c call) value.Value {
	for i := 0; i < len(c.args); i += 2 {
		condition := c.values[0]
		if i > 0 {
			condition = c.force(i)
		}
		if truthy(condition) {
			return c.force(i + 1)
		}
	}
	return value.Null
}

func index(c call) value.Value {
	from, at := c.values[0], c.values[1]
	if from.Kind() == value.KindMap {
		if !from.Has(key(at)) {
			return c.fail(fmt.Errorf("the map has no key %s", at))
		}
		return from.Get(key(at))
	}
	i, count := int(c.arg(1, value.KindInt).Int()), len(c.items())
	if i < -count || i >= count {
		return c.fail(fmt.Errorf("a list of %d has no item %d", count, i))
	}
	return from.Index((i + count) % count)
}

func makeMap(c call) value.Value {
	var entries []value.Entry
	for pair := range slices.Chunk(c.values, 2) {
		entries = append(entries, value.Entry{Key: key(pair[0]), Value: pair[1]})
	}
	return value.Map(entries...)
}

// shortCircuit gives one of its operands, as Python's and and or do.
func shortCircuit(settling bool) func(call) value.Value {
	return func(c call) value.Value {
		if truthy(c.values[0]) == settling {
			return c.values[0]
		}
		return c.force(1)
	}
}

// compare orders numbers or strings, with null before all.
func compare(c call, a, b value.Value) int {
	switch {
	case a.IsNull() || b.IsNull():
		return cmp.Compare(a.Kind(), b.Kind())
	case a.Kind() == value.KindString && b.Kind() == value.KindString:
		return cmp.Compare(a.Text(), b.Text())
	case !isNumber(a) || !isNumber(b):
		c.mismatch()
	}
	return cmp.Compare(a.Float(), b.Float())
}

func ordered(signs ...int) func(call) value.Value {
	return func(c call) value.Value {
		return value.Bool(slices.Contains(signs, compare(c, c.values[0], c.values[1])))
	}
}

func holds(c call, whole, part value.Value) value.Value {
	switch {
	case whole.Kind() == value.KindString && part.Kind() == value.KindString:
		return value.Bool(strings.Contains(whole.Text(), part.Text()))
	case whole.Kind() != value.KindList:
		return c.mismatch()
	}
	return value.Bool(slices.ContainsFunc(whole.Items(), part.Equal))
}

func add(c call, a, b value.Value) value.Value {
	c.spend((a.Len() + b.Len()) * nodeWeight)
	switch {
	case a.Kind() != b.Kind() || c.err != nil:
	case a.Kind() == value.KindString:
		return value.Concat(a, b)
	case a.Kind() == value.KindList:
		return value.List(slices.Concat(a.Items(), b.Items())...)
	case a.Kind() == value.KindMap:
		return a.Merge(b)
	}
	return arithmetic(c, "+", a, b)
}

// arithmetic computes in floats, and refuses integers that those cannot hold exactly.
func arithmetic(c call, operator string, a, b value.Value) value.Value {
	x, y := a.Float(), b.Float()
	switch {
	case !isNumber(a) || !isNumber(b):
		return c.mismatch()
	case y == 0 && (operator == "/" || operator == "mod"):
		return c.fail(errors.New("division by zero"))
	}
	result := map[string]float64{"+": x + y, "-": x - y, "*": x * y, "/": x / y, "mod": x - y*math.Floor(x/y)}[operator]
	switch {
	case a.Kind() == value.KindFloat || b.Kind() == value.KindFloat:
		return value.Float(result)
	case max(math.Abs(x), math.Abs(y), math.Abs(result)) >= 1<<53:
		return c.fail(errors.New("an integer is too large to compute with"))
	}
	return value.Int(int64(math.Floor(result)))
}
