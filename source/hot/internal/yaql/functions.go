package yaql

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/damperhq/damper/internal/value"
)

type function struct {
	least, most int // arguments, with the receiver
	apply       func(call) value.Value
	lazy        bool
	selects     bool // it looks at no more than the top of its arguments, so their size costs nothing
}

var functions = map[string]*function{
	".":      {least: 2, most: 2, apply: field, selects: true},
	"[]":     {least: 2, most: 2, apply: index, selects: true},
	"[list]": {most: math.MaxInt, apply: func(c call) value.Value { return value.List(c.values...) }},
	"{map}":  {most: math.MaxInt, apply: makeMap},

	"and": {least: 2, most: 2, lazy: true, selects: true, apply: shortCircuit(false)},
	"or":  {least: 2, most: 2, lazy: true, selects: true, apply: shortCircuit(true)},
	"=":   {least: 2, most: 2, apply: func(c call) value.Value { return value.Bool(c.values[0].Equal(c.values[1])) }},
	"!=":  {least: 2, most: 2, apply: func(c call) value.Value { return value.Bool(!c.values[0].Equal(c.values[1])) }},
	"<":   {least: 2, most: 2, apply: ordered(-1)},
	"<=":  {least: 2, most: 2, apply: ordered(-1, 0)},
	">":   {least: 2, most: 2, apply: ordered(1)},
	">=":  {least: 2, most: 2, apply: ordered(1, 0)},
	"in":  {least: 2, most: 2, apply: func(c call) value.Value { return holds(c, c.values[1], c.values[0]) }},
	"+":   {least: 2, most: 2, apply: func(c call) value.Value { return add(c, c.values[0], c.values[1]) }},
	"-":   {least: 2, most: 2, apply: func(c call) value.Value { return arithmetic(c, "-", c.values[0], c.values[1]) }},
	"*":   {least: 2, most: 2, apply: func(c call) value.Value { return arithmetic(c, "*", c.values[0], c.values[1]) }},
	"/":   {least: 2, most: 2, apply: func(c call) value.Value { return arithmetic(c, "/", c.values[0], c.values[1]) }},
	"mod": {least: 2, most: 2, apply: func(c call) value.Value { return arithmetic(c, "mod", c.values[0], c.values[1]) }},

	"unary not": {least: 1, most: 1, apply: func(c call) value.Value { return value.Bool(!truthy(c.values[0])) }},
	"unary -":   {least: 1, most: 1, apply: func(c call) value.Value { return arithmetic(c, "-", value.Int(0), c.values[0]) }},

	"bool":     {least: 1, most: 1, apply: func(c call) value.Value { return value.Bool(truthy(c.values[0])) }},
	"int":      {least: 1, most: 1, apply: toInt},
	"str":      {least: 1, most: 1, apply: func(c call) value.Value { return toText(c.values[0]) }},
	"len":      {least: 1, most: 1, apply: length},
	"coalesce": {least: 1, most: math.MaxInt, lazy: true, apply: coalesce},

	"startsWith": {least: 2, most: 2, apply: func(c call) value.Value { return value.Bool(strings.HasPrefix(c.text(0), c.text(1))) }},
	"endsWith":   {least: 2, most: 2, apply: func(c call) value.Value { return value.Bool(strings.HasSuffix(c.text(0), c.text(1))) }},
	"toLower":    {least: 1, most: 1, apply: func(c call) value.Value { return value.String(strings.ToLower(c.text(0))) }},
	"toUpper":    {least: 1, most: 1, apply: func(c call) value.Value { return value.String(strings.ToUpper(c.text(0))) }},
	"split":      {least: 2, most: 2, apply: split},
	"join":       {least: 2, most: 2, apply: join},

	"containsKey": {least: 2, most: 2, selects: true, apply: func(c call) value.Value { return value.Bool(c.arg(0, value.KindMap).Has(key(c.values[1]))) }},
	"get":         {least: 2, most: 3, selects: true, apply: get},
	"keys":        {least: 1, most: 1, apply: func(c call) value.Value { return value.Strings(c.arg(0, value.KindMap).Keys()...) }},
	"values":      {least: 1, most: 1, apply: values},

	"select":   {least: 2, most: 2, lazy: true, apply: func(c call) value.Value { return c.arg(0, value.KindList).Transform(c.lambda) }},
	"where":    {least: 2, most: 2, lazy: true, apply: func(c call) value.Value { return value.List(matching(c)...) }},
	"any":      {least: 1, most: 2, lazy: true, apply: anyItem},
	"all":      {least: 1, most: 2, lazy: true, apply: func(c call) value.Value { return value.Bool(len(matching(c)) == len(c.items())) }},
	"contains": {least: 2, most: 2, apply: func(c call) value.Value { return holds(c, c.arg(0, value.KindList), c.values[1]) }},
	"first":    {least: 1, most: 2, apply: func(c call) value.Value { return pick(c, 0) }},
	"last":     {least: 1, most: 2, apply: func(c call) value.Value { return pick(c, len(c.items())-1) }},
	"sum":      {least: 1, most: 1, apply: fold(add)},
	"min":      {least: 1, most: 1, apply: fold(extreme(-1))},
	"max":      {least: 1, most: 1, apply: fold(extreme(1))},
	"distinct": {least: 1, most: 1, apply: distinct},
	"flatten":  {least: 1, most: 1, apply: func(c call) value.Value { return value.List(flatten(nil, c.items())...) }},
	"toList":   {least: 1, most: 1, apply: func(c call) value.Value { return c.arg(0, value.KindList) }},
}

func key(v value.Value) string { return toText(v).Text() }

func toText(v value.Value) value.Value {
	if v.IsNull() || v.Kind() == value.KindBool {
		return v.PythonJSON()
	}
	return v.PythonText()
}

func get(c call) value.Value {
	if entry, ok := c.arg(0, value.KindMap).Entry(key(c.values[1])); ok {
		return entry.Value
	}
	return value.List(c.values...).Index(2)
}

func values(c call) value.Value {
	var items []value.Value
	for _, entry := range c.arg(0, value.KindMap).Entries() {
		items = append(items, entry.Value)
	}
	return value.List(items...)
}

func coalesce(c call) value.Value {
	result := c.values[0]
	for _, arg := range c.args[1:] {
		if result.IsNull() {
			result = c.evaluate(arg, c.this)
		}
	}
	return result
}

func extreme(sign int) func(c call, a, b value.Value) value.Value {
	return func(c call, a, b value.Value) value.Value {
		if compare(c, b, a) == sign {
			return b
		}
		return a
	}
}

func toInt(c call) value.Value {
	switch v := c.values[0]; {
	case v.Kind() == value.KindInt:
		return v
	case v.Bool():
		return value.Int(1)
	case v.IsNull() || v.Kind() == value.KindBool || v.Kind() == value.KindFloat:
		return value.Int(int64(v.Float()))
	}
	n, err := strconv.ParseInt(strings.TrimSpace(c.text(0)), 10, 64)
	if err != nil {
		return c.fail(errors.New("int cannot read the text as an integer"))
	}
	return value.Int(n)
}

func length(c call) value.Value {
	switch v := c.values[0]; v.Kind() {
	case value.KindString:
		return value.Int(utf8.RuneCountInString(v.Text()))
	case value.KindList, value.KindMap:
		return value.Int(v.Len())
	}
	return c.mismatch()
}

func split(c call) value.Value {
	if c.spend(strings.Count(c.text(0), c.text(1)) * nodeWeight); c.err != nil || c.text(1) == "" {
		return c.fail(errors.New("split needs a separator"))
	}
	return value.Strings(strings.Split(c.text(0), c.text(1))...)
}

// join takes the list and the separator in either order.
func join(c call) value.Value {
	list, separator := 0, 1
	if c.values[0].Kind() == value.KindString {
		list, separator = 1, 0
	}
	var pieces []string
	for _, item := range c.arg(list, value.KindList).Items() {
		pieces = append(pieces, key(item))
	}
	if c.spend(len(pieces) * len(c.text(separator))); c.err != nil {
		return value.Null
	}
	return value.String(strings.Join(pieces, c.text(separator)))
}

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

func fold(combine func(c call, a, b value.Value) value.Value) func(call) value.Value {
	return func(c call) value.Value {
		result := pick(c, 0)
		for _, item := range c.items()[min(1, len(c.items())):] {
			result = combine(c, result, item)
		}
		return result
	}
}

func distinct(c call) value.Value {
	var items []value.Value
	seen := map[string]bool{}
	for _, item := range c.items() {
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
