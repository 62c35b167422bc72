package openstack

import (
	"slices"
	"strconv"
	"strings"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// wireKey is Neutron's name for a field: where Heat takes a network by name or ID, it takes network_id.
func wireKey(field *providers.Field) string {
	if field.Refers != "" && !strings.HasSuffix(field.Name, "_id") {
		return field.Name + "_id"
	}
	return field.Name
}

// toWire spells a field's value as Neutron does.
func toWire(field *providers.Field, v value.Value) value.Value {
	if field.Item != nil {
		return v.Transform(func(item value.Value) value.Value { return toWire(field.Item, item) })
	}
	if field.Fields == nil || v.IsNull() {
		return v
	}
	wire := value.Map()
	for i := range field.Fields {
		if part := &field.Fields[i]; !v.Get(part.Name).IsNull() {
			wire = wire.With(wireKey(part), toWire(part, v.Get(part.Name)))
		}
	}
	return wire
}

// fromWire gives a live value the form that Normalize gives a wanted one.
func fromWire(field *providers.Field, live value.Value) value.Value {
	switch {
	case live.IsNull():
		return live
	case field.Item != nil:
		live = live.Transform(func(item value.Value) value.Value { return fromWire(field.Item, item) })
	case field.Fields != nil:
		parts := value.Map()
		for i := range field.Fields {
			if part := &field.Fields[i]; live.Has(wireKey(part)) {
				parts = parts.With(part.Name, fromWire(part, live.Get(wireKey(part))))
			}
		}
		live = parts
	case field.Type == providers.String:
		live = live.PythonText()
	case field.Type == providers.Integer:
		if n, err := strconv.Atoi(live.Text()); err == nil {
			live = value.Int(n)
		}
	}
	if field.Clean != nil {
		if cleaned, err := field.Clean(live); err == nil {
			return cleaned
		}
	}
	return live
}

// blankOnWire is what unsets a field.
func blankOnWire(field *providers.Field) value.Value {
	switch {
	case field.Type == providers.List:
		return value.List()
	case field.Type == providers.String && field.Refers == "":
		return value.String("")
	}
	return value.Null
}

// fulfils reports whether a live value is what a value_specs entry asked for. Damper has no schema
// for these, so it allows for what Neutron does to any field: converting "1400" and "true",
// filling in defaults, and reordering lists.
func fulfils(want, live value.Value) bool {
	switch {
	case want.IsEmpty() && live.IsEmpty():
		return true
	case want.Kind() == value.KindMap:
		return !slices.ContainsFunc(want.Entries(), func(e value.Entry) bool { return !fulfils(e.Value, live.Get(e.Key)) })
	case want.Kind() == value.KindList:
		return want.Len() == live.Len() && !slices.ContainsFunc(want.Items(), func(w value.Value) bool {
			return !slices.ContainsFunc(live.Items(), func(l value.Value) bool { return fulfils(w, l) })
		})
	case live.Kind() == value.KindBool:
		asked, err := strconv.ParseBool(strings.ToLower(text(want.PythonText())))
		return err == nil && asked == live.Bool()
	}
	return strings.EqualFold(text(want.PythonText()), live.PythonText().Text())
}
