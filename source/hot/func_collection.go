package hot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/hot/internal/yaql"
)

// operands returns the items of args, which are all null or of one kind, and whether their shapes are known.
func operands(args value.Value, kind value.Kind) (items []value.Value, known bool, err error) {
	err = expect(args, "the argument", value.KindList)
	for _, item := range args.Items() {
		err = cmp.Or(err, expect(item, "each item", kind, value.KindNull))
	}
	return args.Items(), !slices.ContainsFunc(args.Items(), value.Value.IsUnknown), err
}

func mapMerge(_ *evaluation, args value.Value) (value.Value, error) {
	maps, known, err := operands(args, value.KindMap)
	if err != nil || !known {
		return unknown.DerivedFrom(args), err
	}
	var entries []value.Entry
	for _, m := range maps {
		entries = append(entries, m.Entries()...)
	}
	if slices.ContainsFunc(maps, func(m value.Value) bool { return m.IsSecret() && m.Len() > 0 }) {
		return value.Map(entries...).Secret(), nil
	}
	return value.Map(entries...), nil
}

func mapReplace(_ *evaluation, args value.Value) (value.Value, error) {
	_, formErr := arguments(args, 2, 2, "[map, {keys: map, values: map}]")
	_, _, kindErr := operands(args, value.KindMap)
	input, rules := args.Index(0), args.Index(1)
	keys, values := rules.Get("keys"), rules.Get("values")
	if err := cmp.Or(formErr, kindErr, expectKeys(rules, "the second argument", "keys", "values"),
		expect(keys, "keys", value.KindMap, value.KindNull), expect(values, "values", value.KindMap, value.KindNull)); err != nil {
		return unknown, err
	}
	entries, taken := slices.Clone(input.Entries()), map[string]bool{}
	for i, entry := range entries {
		if renamed := keys.Get(entry.Key); !renamed.IsNull() {
			key := asKey(renamed)
			if taken[key] || key != entry.Key && input.Has(key) {
				return unknown, fmt.Errorf("the new key %s is already in the map", show(renamed))
			}
			entries[i].Key, taken[key] = key, true
		}
		if replaced, ok := values.Entry(asKey(entry.Value)); ok && !isCollection(entry.Value) {
			entries[i].Value = replaced.Value
		}
	}
	if input.IsSecret() || keys.HasSecret() {
		return value.Map(entries...).Secret(), nil
	}
	return value.Map(entries...), nil
}

// asKey spells a value as it is spelt when it is the key of a map.
func asKey(v value.Value) string {
	if v.Kind() == value.KindString {
		return plain(v)
	}
	return v.Key()
}

func listConcat(_ *evaluation, args value.Value) (value.Value, error) {
	lists, known, err := operands(args, value.KindList)
	if err != nil || !known {
		return unknown.DerivedFrom(args), err
	}
	var items []value.Value
	for _, list := range lists {
		items = append(items, list.Items()...)
	}
	return value.List(items...), nil
}

func listConcatUnique(e *evaluation, args value.Value) (value.Value, error) {
	all, err := listConcat(e, args)
	var items []value.Value
	seen := map[string]bool{}
	for _, item := range all.Items() {
		if id := identity(item); !seen[id] {
			items, seen[id] = append(items, item), true
		}
	}
	return value.List(items...), err
}

func filter(_ *evaluation, args value.Value) (value.Value, error) {
	_, err := arguments(args, 2, 2, "[values to drop, list]")
	unwanted, list := args.Index(0), args.Index(1)
	if err != nil || !truthy(list) {
		return list, err
	}
	if err = expect(list, "what is filtered", value.KindList); err != nil || !truthy(unwanted) {
		return list, err
	}
	dropped := map[string]bool{}
	for _, item := range unwanted.Items() {
		dropped[identity(item)] = true
	}
	kept := slices.DeleteFunc(slices.Clone(list.Items()), func(item value.Value) bool { return dropped[identity(item)] })
	return value.List(kept...), expect(unwanted, "the values to drop", value.KindList)
}

func contains(_ *evaluation, args value.Value) (value.Value, error) {
	_, err := arguments(args, 2, 2, "[value, list]")
	wanted, list := args.Index(0), args.Index(1)
	if wanted.Kind() == value.KindString && list.Kind() == value.KindString {
		return value.Bool(strings.Contains(plain(list), plain(wanted))).DerivedFrom(args), err
	}
	found := slices.ContainsFunc(list.Items(), func(item value.Value) bool { return same(item, wanted) })
	return value.Bool(found).DerivedFrom(args), cmp.Or(err, expect(list, "the second argument", value.KindList))
}

func evaluateYAQL(e *evaluation, args value.Value) (value.Value, error) {
	text, data := args.Get("expression"), args.Get("data")
	if !args.Has("data") {
		data = value.Map()
	}
	if err := cmp.Or(expectKeys(args, "the argument", "expression", "data"), expect(text, "the expression", value.KindString)); err != nil || text.IsUnknown() {
		return unknown.DerivedFrom(args), err
	}
	expression, err := yaql.Parse(plain(text))
	if err != nil && text.HasSecret() {
		return unknown, diag.Unsupportedf(e.pos, "the expression, which holds a secret, is not supported")
	}
	if err != nil {
		return unknown, diag.Unsupportedf(e.pos, "%v", err)
	}
	if !data.IsKnown() {
		return unknown.DerivedFrom(args), nil
	}
	result, work, err := expression.Evaluate(value.Map(value.Entry{Key: "data", Value: data.Reveal()}))
	if !e.spend(e.pos, work) || !e.admit(e.pos, result) {
		return unknown, nil
	}
	if err != nil && args.HasSecret() {
		return unknown, diag.Errorf(e.pos, "the expression fails on its data, which holds a secret")
	}
	return result.DerivedFrom(args), err
}
