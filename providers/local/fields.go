package local

import (
	"fmt"
	"math"
	"slices"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// The actions in the life of a resource. Damper never suspends or resumes one.
const (
	actionCreate = "CREATE"
	actionUpdate = "UPDATE"
	actionDelete = guest.DeleteAction
)

var allActions = []string{actionCreate, actionUpdate, actionDelete, "SUSPEND", "RESUME"}

// between returns a Field.Clean for a number in a range.
func between(least, most float64) func(value.Value) (value.Value, error) {
	return func(v value.Value) (value.Value, error) {
		switch n := v.Float(); {
		case n >= least && n <= most:
			return v, nil
		case n < least && most == math.MaxFloat64:
			return v, fmt.Errorf("%s is less than %g", v, least)
		}
		return v, fmt.Errorf("%s is not between %g and %g", v, least, most)
	}
}

var notNegative = between(0, math.MaxFloat64)

// plain returns the real text of a property, for comparing and never for showing.
func plain(properties value.Value, name string) string { return properties.Get(name).Reveal().Text() }

func contains(list value.Value, text string) bool {
	return slices.ContainsFunc(list.Items(), value.String(text).Equal)
}

// part is Get, except that every part of an unknown is unknown.
func part(whole value.Value, key string) value.Value {
	if whole.IsUnknown() {
		return value.Null.DerivedFrom(whole)
	}
	return whole.Get(key)
}

// convert treats v as a property whose type another property states.
func convert(field providers.Field, v value.Value) (value.Value, error) {
	converted, err := (&providers.Kind{Fields: []providers.Field{field}}).Normalize(value.Null.With(field.Name, v), v.Pos())
	return converted.Get(field.Name), err
}
