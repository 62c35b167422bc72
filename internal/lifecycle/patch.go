package lifecycle

import (
	"slices"

	"github.com/damperhq/damper/internal/value"
)

// A patch is a list of edits, each a map with a "path" and, unless it removes a key, a "value".
//
// What scripts write is kept as a patch, as deep as can be, and not as the result. So a script may
// add a disk to a domain's params, and the memory size beside it still follows the blueprint.

// Diff returns the patch that leads from one map of runtime properties to another.
func Diff(before, after value.Value) value.Value { return value.List(diff(nil, nil, before, after)...) }

func diff(edits, path []value.Value, before, after value.Value) []value.Value {
	below := func(step value.Value) []value.Value { return append(slices.Clip(path), step) }
	switch {
	case len(path) == 0, before.Kind() == value.KindMap && after.Kind() == value.KindMap:
		for _, key := range before.Merge(after).Keys() {
			switch at := below(value.String(key)); {
			case !after.Has(key):
				edits = append(edits, removal(at))
			case !before.Has(key):
				edits = append(edits, removal(at).With("value", after.Get(key)))
			default:
				edits = diff(edits, at, before.Get(key), after.Get(key))
			}
		}
	case before.Kind() == value.KindList && after.Kind() == value.KindList && before.Len() == after.Len():
		for i, item := range after.Items() {
			edits = diff(edits, below(value.Int(i)), before.Index(i), item)
		}
	case !before.Equal(after):
		edits = append(edits, removal(path).With("value", after))
	}
	return edits
}

func removal(path []value.Value) value.Value { return value.Null.With("path", value.List(path...)) }

// Apply returns runtime properties with a patch's edits. An edit to a list's item that is no longer there is dropped.
func Apply(runtime, patch value.Value) value.Value {
	if patch.IsUnknown() {
		return value.Unknown("")
	}
	for _, edit := range patch.Items() {
		runtime = apply(runtime, edit.Get("path").Reveal().Items(), edit)
	}
	return runtime
}

func apply(v value.Value, path []value.Value, edit value.Value) value.Value {
	if len(path) == 0 {
		return edit.Get("value")
	}
	key, index := path[0].Text(), int(path[0].Int())
	switch {
	case v.IsUnknown():
		return v
	case path[0].Kind() == value.KindInt:
		items := slices.Clone(v.Items())
		if index >= len(items) {
			return v
		}
		items[index] = apply(items[index], path[1:], edit)
		return value.List(items...)
	case !v.Has(key) && (!edit.Has("value") || len(path) > 1 && path[1].Kind() == value.KindInt):
		return v
	case !edit.Has("value") && len(path) == 1:
		return v.Without(key)
	}
	return v.With(key, apply(v.Get(key), path[1:], edit))
}

// Then returns one patch that does what two do in turn, without the edits that the second makes void.
func Then(first, second value.Value) value.Value {
	overwritten := map[string]bool{}
	for _, edit := range second.Items() {
		overwritten[edit.Get("path").Key()] = true
	}
	kept := slices.DeleteFunc(slices.Clone(first.Items()), func(edit value.Value) bool {
		for path := edit.Get("path").Items(); len(path) > 0; path = path[:len(path)-1] {
			if overwritten[value.List(path...).Key()] {
				return true
			}
		}
		return false
	})
	return value.List(append(kept, second.Items()...)...)
}
