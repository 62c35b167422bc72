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
	selects     bool     // it looks at no more than the top of its arguments, so their size costs nothing
	streams     bool     // in yaql its result is an iterator, which list splices in
	keywords    []string // the names of its arguments after the first
}

var functions = map[string]*function{
	".":      {least: 2, most: 2, apply: field, selects: true},
	"[]":     {least: 2, most: 2, apply: index, selects: true},
	"[list]": {most: math.MaxInt, apply: func(c call) value.Value { return value.List(c.values...) }},
	"?.":     {least: 2, most: 2, lazy: true, selects: true, apply: unlessNull},
	"let":    {least: 1, most: math.MaxInt, lazy: true, selects: true, apply: let},
	"switch": {least: 2, most: math.MaxInt, lazy: true, selects: true, apply: firstMatch},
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
	"float":    {least: 1, most: 1, apply: toFloat},
	"concat":   {least: 1, most: math.MaxInt, streams: true, apply: concat},
	"str":      {least: 1, most: 1, apply: func(c call) value.Value { return toText(c.values[0]) }},
	"len":      {least: 1, most: 1, apply: length},
	"coalesce": {least: 1, most: math.MaxInt, lazy: true, apply: coalesce},

	"startsWith": {least: 2, most: 2, apply: func(c call) value.Value { return value.Bool(strings.HasPrefix(c.text(0), c.text(1))) }},
	"endsWith":   {least: 2, most: 2, apply: func(c call) value.Value { return value.Bool(strings.HasSuffix(c.text(0), c.text(1))) }},
	"toLower":    {least: 1, most: 1, apply: func(c call) value.Value { return value.String(strings.ToLower(c.text(0))) }},
	"toUpper":    {least: 1, most: 1, apply: func(c call) value.Value { return value.String(strings.ToUpper(c.text(0))) }},
	"split":      {least: 1, most: 3, keywords: splitKeywords, apply: split},
	"rightSplit": {least: 1, most: 3, keywords: splitKeywords, apply: split},
	"trim":       {least: 1, most: 2, apply: trim(strings.TrimFunc)},
	"trimLeft":   {least: 1, most: 2, apply: trim(strings.TrimLeftFunc)},
	"trimRight":  {least: 1, most: 2, apply: trim(strings.TrimRightFunc)},
	"isEmpty":    {least: 1, most: 1, apply: isBlank},
	"replace":    {least: 3, most: 4, apply: replace},
	"substring":  {least: 2, most: 3, apply: substring},
	"format":     {least: 1, most: math.MaxInt, apply: format},
	"join":       {least: 2, most: 2, apply: join},

	"containsKey": {least: 2, most: 2, selects: true, apply: func(c call) value.Value { return value.Bool(c.arg(0, value.KindMap).Has(key(c.values[1]))) }},
	"get":         {least: 2, most: 3, selects: true, keywords: []string{"key", "default"}, apply: get},
	"keys":        {least: 1, most: 1, apply: func(c call) value.Value { return value.Strings(c.arg(0, value.KindMap).Keys()...) }},
	"values":      {least: 1, most: 1, apply: values},
	"items":       {least: 1, most: 1, apply: pairsOf},
	"dict":        {least: 1, most: 1, apply: fromPairs},
	"mergeWith":   {least: 2, most: 2, apply: func(c call) value.Value { return merge(c, c.arg(0, value.KindMap), c.arg(1, value.KindMap)) }},

	"select":     {least: 2, most: 2, lazy: true, streams: true, apply: func(c call) value.Value { return c.arg(0, value.KindList).Transform(c.lambda) }},
	"where":      {least: 2, most: 2, lazy: true, streams: true, apply: func(c call) value.Value { return value.List(matching(c)...) }},
	"any":        {least: 1, most: 2, lazy: true, apply: anyItem},
	"all":        {least: 1, most: 2, lazy: true, apply: func(c call) value.Value { return value.Bool(len(matching(c)) == len(c.items())) }},
	"contains":   {least: 2, most: 2, apply: func(c call) value.Value { return holds(c, c.arg(0, value.KindList), c.values[1]) }},
	"first":      {least: 1, most: 2, keywords: []string{"default"}, apply: func(c call) value.Value { return pick(c, 0) }},
	"last":       {least: 1, most: 2, keywords: []string{"default"}, apply: func(c call) value.Value { return pick(c, len(c.items())-1) }},
	"sum":        {least: 1, most: 2, apply: fold(add)},
	"min":        {least: 1, most: 2, apply: fold(extreme(-1))},
	"max":        {least: 1, most: 2, apply: fold(extreme(1))},
	"distinct":   {least: 1, most: 1, streams: true, apply: func(c call) value.Value { return distinct(c.items()) }},
	"flatten":    {least: 1, most: 1, streams: true, apply: func(c call) value.Value { return value.List(flatten(nil, c.items())...) }},
	"toList":     {least: 1, most: 1, apply: func(c call) value.Value { return c.arg(0, value.KindList) }},
	"list":       {most: math.MaxInt, apply: makeList},
	"range":      {least: 1, most: 3, streams: true, apply: numbers},
	"selectMany": {least: 2, most: 2, lazy: true, streams: true, apply: selectMany},
	"orderBy":    {least: 2, most: 2, lazy: true, apply: orderBy},
	"reverse":    {least: 1, most: 1, streams: true, apply: reverse},
	"skip":       {least: 2, most: 2, streams: true, apply: func(c call) value.Value { return value.List(c.items()[count(c):]...) }},
	"take":       {least: 2, most: 2, streams: true, apply: func(c call) value.Value { return value.List(c.items()[:count(c)]...) }},
	"zip":        {least: 1, most: math.MaxInt, streams: true, apply: zip},
	"reduce":     {least: 2, most: 3, lazy: true, apply: reduce},
	"aggregate":  {least: 2, most: 3, lazy: true, apply: reduce},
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
			result = c.evaluate(arg, c.scope)
		}
	}
	return result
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

func toFloat(c call) value.Value {
	if v := c.values[0]; isNumber(v) || v.IsNull() {
		return value.Float(v.Float())
	}
	f, err := strconv.ParseFloat(strings.TrimSpace(c.text(0)), 64)
	if err != nil {
		return c.fail(errors.New("float cannot read the text as a number"))
	}
	return value.Float(f)
}

func concat(c call) value.Value {
	if isNumber(c.values[0]) || c.values[0].Kind() == value.KindMap {
		return c.mismatch()
	}
	result := c.values[0]
	for _, next := range c.values[1:] {
		result = add(c, result, next)
	}
	return result
}

func pairsOf(c call) value.Value {
	var pairs []value.Value
	for _, entry := range c.arg(0, value.KindMap).Entries() {
		pairs = append(pairs, value.List(value.String(entry.Key), entry.Value))
	}
	return value.List(pairs...)
}

func fromPairs(c call) value.Value {
	var entries []value.Entry
	for _, pair := range c.items() {
		if len(pair.Items()) < 2 {
			return c.fail(errors.New("dict takes a list of pairs"))
		}
		entries = append(entries, value.Entry{Key: key(pair.Index(0)), Value: pair.Index(1)})
	}
	return value.Map(entries...)
}

// merge joins maps key by key and lists without repeats. Otherwise the second value wins.
func merge(c call, a, b value.Value) value.Value {
	switch {
	case b.Kind() != value.KindMap && b.Kind() != value.KindList:
		return b
	case a.Kind() != b.Kind():
		return c.fail(fmt.Errorf("mergeWith cannot merge %s with %s", a.Kind(), b.Kind()))
	case b.Kind() == value.KindList:
		return distinct(slices.Concat(a.Items(), b.Items()))
	}
	entries := slices.Clone(b.Entries())
	for i, entry := range entries {
		if a.Has(entry.Key) {
			entries[i].Value = merge(c, a.Get(entry.Key), entry.Value)
		}
	}
	return a.Merge(value.Map(entries...))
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
