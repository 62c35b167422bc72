package plugin

import (
	"maps"
	"slices"

	"github.com/damperhq/damper/internal/value"
)

// get looks into a map that may be unknown.
func get(v value.Value, key string) value.Value {
	if v.IsUnknown() {
		return unknownFrom(v)
	}
	return v.Get(key)
}

// with sets a key of a map that may be unknown.
func with(v value.Value, key string, item value.Value) value.Value {
	if v.IsUnknown() {
		return unknownFrom(v, item)
	}
	return v.With(key, item)
}

// unknownFrom returns an unknown that is secret if any of its sources is.
func unknownFrom(sources ...value.Value) value.Value {
	return value.Unknown("").DerivedFrom(sources...)
}

func or(v, fallback value.Value) value.Value {
	if v.IsEmpty() {
		return fallback
	}
	return v
}

// isTrue tests a known value as Python does.
func isTrue(v value.Value) bool {
	return v.Bool() || v.Float() != 0 || v.Len() > 0
}

// fields are properties of a native resource.
type fields map[string]value.Value

// value leaves out those that are empty, and gives each key the position of its value.
func (f fields) value() value.Value {
	var entries []value.Entry
	for _, key := range slices.Sorted(maps.Keys(f)) {
		if !f[key].IsEmpty() {
			entries = append(entries, value.Entry{Key: key, Value: f[key], Pos: f[key].Pos()})
		}
	}
	return value.Map(entries...)
}

// each converts the maps in a list of params.
func (t *task) each(params value.Value, key string, convert func(item value.Value) fields) value.Value {
	list := get(params, key)
	if list.IsUnknown() {
		return list
	}
	if !t.is(list, key, value.KindList) {
		return value.Null
	}
	return list.Transform(func(item value.Value) value.Value {
		if !t.is(item, "an item of "+key, value.KindMap) {
			return unknownFrom(item)
		}
		return convert(item).value().At(item.Pos())
	})
}

// size spells a number of params, which may be text, with its unit.
func size(number value.Value, unit string) value.Value {
	if number.IsEmpty() || number.Kind() == value.KindInt && number.Int() == 0 {
		return value.Null
	}
	return value.Concat(number, value.String(unit)).At(number.Pos())
}
