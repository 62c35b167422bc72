package providers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// Normalize checks properties against the kind's fields. In the result aliases are resolved,
// values have their field's type, defaults are filled in, and unset fields are left out.
// A faulty value becomes unknown, so that the rest can still be judged.
func (k *Kind) Normalize(properties value.Value, pos diag.Pos) (value.Value, error) {
	if k.Lenient || properties.IsUnknown() {
		return properties, nil
	}
	n := normalizer{kind: k.Type}
	result := n.fields(k.Fields, properties.OrAt(pos), "")
	return result, n.faults.Err()
}

type normalizer struct {
	kind   string
	faults diag.List
}

func (n *normalizer) fields(fields []Field, given value.Value, prefix string) value.Value {
	var names []string
	entries := make([]value.Entry, 0, len(fields))
	for i := range fields {
		field := &fields[i]
		if field.Internal {
			continue
		}
		names = append(append(names, field.Name), field.Aliases...)
		entry := n.pick(field, given, prefix)
		switch {
		case !entry.Value.IsNull():
			entry.Value = n.field(field, entry.Value.OrAt(entry.Pos).OrAt(given.Pos()), prefix+field.Name)
		case field.IfNull != nil && given.Has(field.Name):
			entry.Value = value.Of(field.IfNull).At(entry.Pos)
		case field.Default != nil && field.Unsupported == "":
			entry.Value = value.Of(field.Default)
		case field.Required:
			n.faults.Addf(given.Pos(), "property %s%s is required", prefix, field.Name)
			entry.Value = value.Unknown("")
		}
		if !entry.Value.IsNull() {
			entries = append(entries, entry)
		}
	}
	for _, entry := range given.Entries() {
		if !slices.Contains(names, entry.Key) {
			at := cmp.Or(entry.Pos, given.Pos())
			n.faults.Addf(at, "%s has no property %q%s", n.kind, prefix+entry.Key, diag.Suggest(entry.Key, names))
		}
	}
	return value.Map(entries...).At(given.Pos())
}

// pick finds a field's entry under any of its names. Templates pass "" for an alias that they do not use.
func (n *normalizer) pick(field *Field, given value.Value, prefix string) value.Entry {
	picked, _ := given.Entry(field.Name)
	for _, alias := range field.Aliases {
		switch entry, _ := given.Entry(alias); {
		case entry.Value.IsNull():
		case picked.Value.IsEmpty():
			picked = entry
		case !entry.Value.IsEmpty() && entry.Value.IsKnown() && picked.Value.IsKnown():
			n.faults.Addf(entry.Pos, "%s%s and %s are the same property; set one", prefix, picked.Key, alias)
		}
	}
	picked.Key = field.Name
	return picked
}

func (n *normalizer) field(field *Field, v value.Value, path string) value.Value {
	if field.Secret {
		v = v.Secret()
	}
	result, err := coerce(field.Type, v)
	switch {
	case field.Unsupported != "":
		if !v.IsEmpty() && !result.Equal(value.Of(field.Default)) {
			n.faults.Add(diag.Unsupportedf(v.Pos(), "property %s is not supported: %s", path, field.Unsupported))
		}
		return value.Null
	case v.IsUnknown():
		return v
	case err == nil:
		result, err = clean(field, n.parts(field, result.At(v.Pos()), path))
	}
	if err != nil {
		for _, fault := range diag.Split(err) {
			fault.Message = fmt.Sprintf("property %s: %s", path, value.Scrub(fault.Message, v))
			n.faults.AddAt(v.Pos(), "", fault)
		}
		return value.Unknown("").At(v.Pos())
	}
	return result.At(v.Pos())
}

func (n *normalizer) parts(field *Field, v value.Value, path string) value.Value {
	if field.Fields != nil {
		return n.fields(field.Fields, v, path+".")
	}
	if field.Item == nil {
		return v
	}
	items := make([]value.Value, 0, v.Len())
	for i, item := range v.Items() {
		if !item.IsNull() {
			items = append(items, n.field(field.Item, item.OrAt(v.Pos()), fmt.Sprintf("%s[%d]", path, i)))
		}
	}
	return value.List(items...)
}

func clean(field *Field, v value.Value) (value.Value, error) {
	if !v.IsKnown() {
		return v, nil
	}
	if field.Allowed != nil {
		if text := v.Reveal().PythonText().Text(); !slices.Contains(field.Allowed, text) {
			return v, fmt.Errorf("%s is not one of %s%s", v, strings.Join(field.Allowed, ", "), diag.Suggest(v.Text(), field.Allowed))
		}
	}
	if field.Clean == nil {
		return v, nil
	}
	cleaned, err := field.Clean(v.Reveal())
	switch {
	case err != nil && v.HasSecret():
		return v, &diag.Error{Message: "the value, which is secret, is not valid", Unsupported: diag.Split(err)[0].Unsupported}
	case err != nil || v.HasSecret() && cleaned.Equal(v):
		return v, err
	}
	return cleaned.DerivedFrom(v), nil
}

// coerce converts v as Heat converts a property.
func coerce(to Type, v value.Value) (value.Value, error) {
	kind, text := v.Kind(), strings.TrimSpace(v.Reveal().Text())
	switch {
	case to == Any, kind == value.KindUnknown,
		to == String && kind == value.KindString,
		to == Boolean && kind == value.KindBool,
		to == List && kind == value.KindList,
		to == Map && kind == value.KindMap,
		to == Number && kind == value.KindFloat,
		(to == Integer || to == Number) && kind == value.KindInt:
		return v, nil
	case to == String && (kind == value.KindInt || kind == value.KindBool):
		return v.PythonText(), nil
	case to == Integer && kind == value.KindFloat:
		return value.Int(int64(v.Float())).DerivedFrom(v), nil
	case kind == value.KindString:
		if parsed, ok := parse(to, text); ok {
			return parsed.DerivedFrom(v), nil
		}
	}
	article := "a"
	if to == Integer {
		article = "an"
	}
	if kind == value.KindList || kind == value.KindMap {
		return v, fmt.Errorf("expected %s %s, found %s", article, to, kind)
	}
	return v, fmt.Errorf("expected %s %s, found %s", article, to, v)
}

func parse(to Type, text string) (value.Value, bool) {
	switch to {
	case Integer, Number:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil || to == Integer {
			return value.Int(n), err == nil
		}
		f, err := strconv.ParseFloat(text, 64)
		return value.Float(f), err == nil
	case Boolean:
		yes := strings.EqualFold(text, "true")
		return value.Bool(yes), yes || strings.EqualFold(text, "false")
	case List:
		return value.List(), text == ""
	case Map:
		var parsed value.Value
		err := json.Unmarshal([]byte(cmp.Or(text, "{}")), &parsed)
		return parsed, err == nil && parsed.Kind() == value.KindMap
	}
	return value.Null, false
}
