package yaql

import (
	"errors"
	"fmt"
	"slices"

	"github.com/damperhq/damper/internal/value"
)

func matching(c call) []value.Value {
	return slices.DeleteFunc(slices.Clone(c.items()), func(item value.Value) bool { return !truthy(c.lambda(item)) })
}

func anyItem(c call) value.Value {
	return value.Bool(slices.ContainsFunc(c.items(), func(item value.Value) bool { return len(c.args) == 1 || truthy(c.lambda(item)) }))
}

// pick returns item i, or for an empty list the default, if there is one.
func pick(c call, i int) value.Value {
	switch {
	case len(c.items()) > 0:
		return c.items()[i]
	case len(c.values) > 1:
		return c.values[1]
	}
	return c.fail(fmt.Errorf("%s cannot take an empty list", c.name))
}

// fold also takes a value to start from, which makes max(a, b) the greater of two.
func fold(combine func(c call, a, b value.Value) value.Value) func(call) value.Value {
	return func(c call) value.Value {
		if len(c.values) > 1 && c.values[0].Kind() != value.KindList && c.name != "sum" {
			return combine(c, c.values[0], c.values[1])
		}
		return foldItems(c, slices.Concat(c.values[1:], c.items()), combine)
	}
}

func foldItems(c call, items []value.Value, combine func(c call, a, b value.Value) value.Value) value.Value {
	if len(items) == 0 {
		return c.fail(fmt.Errorf("%s cannot take an empty list", c.name))
	}
	result := items[0]
	for _, item := range items[1:] {
		result = combine(c, result, item)
	}
	return result
}

func reduce(c call) value.Value {
	items := c.items()
	if len(c.args) > 2 {
		items = slices.Concat([]value.Value{c.force(2)}, items)
	}
	return foldItems(c, items, func(c call, a, b value.Value) value.Value {
		return c.evaluate(c.args[1], c.scope.with("$2", b).with("$1", a))
	})
}

func extreme(sign int) func(c call, a, b value.Value) value.Value {
	return func(c call, a, b value.Value) value.Value {
		if compare(c, b, a) == sign {
			return b
		}
		return a
	}
}

func distinct(all []value.Value) value.Value {
	var items []value.Value
	seen := map[string]bool{}
	for _, item := range all {
		if id := item.Key(); !seen[id] {
			items, seen[id] = append(items, item), true
		}
	}
	return value.List(items...)
}

func flatten(flat, items []value.Value) []value.Value {
	for _, item := range items {
		if item.Kind() == value.KindList {
			flat = flatten(flat, item.Items())
		} else {
			flat = append(flat, item)
		}
	}
	return flat
}

// makeList splices in what yaql holds as an iterator. Values do not say so here, but their expressions do.
func makeList(c call) value.Value {
	var items []value.Value
	for i, arg := range c.args {
		switch v := c.values[i]; {
		case v.Kind() != value.KindList:
			items = append(items, v)
		case arg.function != nil && arg.function.streams, arg.name == "." && c.evaluate(arg.args[0], c.scope).Kind() == value.KindList:
			items = append(items, v.Items()...)
		case slices.Contains([]string{".", "[]", "[list]", "get", "list", "toList", "split"}, arg.name):
			items = append(items, v)
		default:
			return c.fail(errors.New("list cannot tell whether to splice in its argument; use toList or brackets"))
		}
	}
	return value.List(items...)
}

// numbers is range, with Python's arguments.
func numbers(c call) value.Value {
	start, stop, step := int64(0), c.arg(0, value.KindInt).Int(), c.optional(2, value.Int(1)).Int()
	if len(c.values) > 1 {
		start, stop = stop, c.arg(1, value.KindInt).Int()
	}
	if step == 0 {
		return c.fail(errors.New("range cannot take a step of 0"))
	}
	var items []value.Value
	for n := start; c.err == nil && (step > 0 && start <= n && n < stop || step < 0 && stop < n && n <= start); n += step {
		c.spend(nodeWeight * nodeWeight)
		items = append(items, value.Int(n))
	}
	return value.List(items...)
}

func selectMany(c call) value.Value {
	var items []value.Value
	for _, item := range c.items() {
		selected := c.lambda(item)
		if selected.Kind() != value.KindList {
			selected = value.List(selected)
		}
		if c.weigh(selected); c.err == nil {
			items = append(items, selected.Items()...)
		}
	}
	return value.List(items...)
}

func orderBy(c call) value.Value {
	keyed := slices.Clone(c.items())
	for i, item := range keyed {
		keyed[i] = value.List(c.lambda(item), item)
	}
	if c.weigh(value.List(keyed...)); c.err != nil {
		return value.Null
	}
	slices.SortStableFunc(keyed, func(a, b value.Value) int { return compare(c, a.Index(0), b.Index(0)) })
	return value.List(keyed...).Transform(func(pair value.Value) value.Value { return pair.Index(1) })
}

func reverse(c call) value.Value {
	items := slices.Clone(c.items())
	slices.Reverse(items)
	return value.List(items...)
}

// count reads how many of the receiver's items the second argument asks for.
func count(c call) int {
	n := c.arg(1, value.KindInt).Int()
	if n < 0 {
		c.fail(fmt.Errorf("%s cannot take a negative count", c.name))
	}
	return int(min(max(n, 0), int64(len(c.items()))))
}

func zip(c call) value.Value {
	shortest := len(c.items())
	for i := range c.values {
		shortest = min(shortest, c.arg(i, value.KindList).Len())
	}
	rows := make([]value.Value, shortest)
	for i := range rows {
		rows[i] = value.List(c.values...).Transform(func(list value.Value) value.Value { return list.Index(i) })
	}
	return value.List(rows...)
}
