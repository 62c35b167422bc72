package openstack

import (
	"slices"

	"github.com/damperhq/damper/internal/value"
)

// text returns a string as it is sent to the cloud, secret or not.
func text(v value.Value) string { return v.Reveal().Text() }

// texts is text for each item of a list.
func texts(list value.Value) []string {
	all := make([]string, list.Len())
	for i, item := range list.Items() {
		all[i] = text(item)
	}
	return all
}

// pluck returns one key of each map in a list.
func pluck(list value.Value, key string) value.Value {
	return list.Transform(func(item value.Value) value.Value { return item.Get(key) })
}

// filled returns a map of the fields that are not empty. Nova refuses nulls and empty names.
func filled(fields map[string]any) value.Value { return withoutEmpty(value.Of(fields)) }

func withoutEmpty(object value.Value) value.Value {
	if object.Kind() != value.KindMap {
		return object
	}
	entries := slices.DeleteFunc(slices.Clone(object.Entries()), func(e value.Entry) bool { return e.Value.IsEmpty() })
	return value.Map(entries...).At(object.Pos())
}

// subset returns the entries of a map under keys, with null for those that it lacks.
func subset(object value.Value, keys ...string) value.Value {
	entries := make([]value.Entry, len(keys))
	for i, key := range keys {
		entries[i] = value.Entry{Key: key, Value: object.Get(key)}
	}
	return value.Map(entries...)
}

func distinct(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

func hasAny(changed []string, fields ...string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return slices.Contains(changed, field) })
}

// surelySet returns the keys under which a map holds something, or a reference that will be something.
func surelySet(object value.Value, keys ...string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		v := object.Get(key)
		return v.IsEmpty() || v.IsUnknown() && v.Ref() == ""
	})
}

// surelyUnset reports whether a map is known to hold nothing under any of the keys.
func surelyUnset(object value.Value, keys ...string) bool {
	return !object.IsUnknown() && !slices.ContainsFunc(keys, func(key string) bool { return !object.Get(key).IsEmpty() })
}
