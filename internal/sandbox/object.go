package sandbox

import (
	"fmt"
	"maps"
	"slices"
)

// An object is a JSON object. Once a schema has parsed it, its values are nil, string, bool, int,
// object, []string or []object. The accessors give the zero value for anything else.
type object map[string]any

func (o object) id() string { return o.str("id") }

func (o object) has(key string) bool { _, ok := o[key]; return ok }

func (o object) str(key string) string { v, _ := o[key].(string); return v }

func (o object) flag(key string) bool { v, _ := o[key].(bool); return v }

func (o object) num(key string) int { v, _ := o[key].(int); return v }

func (o object) child(key string) object { v, _ := asObject(o[key]); return v }

func (o object) strs(key string) []string { v, _ := o[key].([]string); return v }

func (o object) children(key string) []object { v, _ := o[key].([]object); return v }

// with returns a copy of o with changes laid over it.
func (o object) with(changes object) object {
	out := make(object, len(o)+len(changes))
	maps.Copy(out, o)
	maps.Copy(out, changes)
	return out
}

// pick returns a copy of o with only the given keys.
func (o object) pick(keys ...string) object {
	out := object{}
	for _, key := range keys {
		if o.has(key) {
			out[key] = o[key]
		}
	}
	return out
}

// omit returns a copy of o without the given keys.
func (o object) omit(keys ...string) object {
	out := o.with(nil)
	for _, key := range keys {
		delete(out, key)
	}
	return out
}

// key spells out the given fields, so that objects can be compared or indexed by them.
func (o object) key(fields ...string) string {
	return fmt.Sprint(each(fields, func(field string) any { return o[field] }))
}

func asObject(v any) (object, bool) {
	switch v := v.(type) {
	case object:
		return v, true
	case map[string]any:
		return v, true
	}
	return nil, false
}

// each maps a slice. The result is never nil, so that it is never sent as null.
func each[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// pluck returns what each item has under key.
func pluck(items []object, key string) []string {
	return each(items, func(o object) string { return o.str(key) })
}

func sum(items []object, key string) (total int) {
	for _, o := range items {
		total += o.num(key)
	}
	return total
}

// those returns the items that match, never nil.
func those(items []object, matches func(object) bool) []object {
	return slices.DeleteFunc(append([]object{}, items...), func(o object) bool { return !matches(o) })
}

// orNull sends an empty string as null.
func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}

func link(rel, href string) object { return object{"rel": rel, "href": href} }

func selfLinks(href string) []object { return []object{link("self", href)} }
