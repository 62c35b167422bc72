package hot

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/internal/pattern"
)

// constraint is a test of a known value that has its parameter's type, or a collection that must hold it.
type constraint struct {
	test        func(value.Value) error
	collection  string
	description string
}

func (c constraint) asksCloud() bool { return c.collection != "" }

func (c constraint) check(world graph.World, v value.Value) (err error) {
	if !c.asksCloud() {
		err = c.test(v)
	}
	for _, name := range itemsOrSelf(v) {
		if c.asksCloud() && err == nil && !name.IsEmpty() {
			err = world.Exists(c.collection, name.PythonText())
		}
	}
	if err != nil && c.description != "" {
		return fmt.Errorf("%w (%s)", err, c.description)
	}
	return err
}

func itemsOrSelf(v value.Value) []value.Value {
	if v.Kind() == value.KindList {
		return v.Items()
	}
	return []value.Value{v}
}

// constraintKinds is in the order in which Heat looks for the keys; it heeds only the first that it finds.
var constraintKinds = []struct {
	key   string
	since version
	types []string
	parse func(p *parameter, definition value.Value) (constraint, error)
}{
	{"modulo", ocata, []string{numberType}, moduloConstraint},
	{"range", icehouse, []string{numberType}, rangeConstraint},
	{"length", icehouse, []string{stringType, listType, jsonType}, lengthConstraint},
	{"allowed_values", icehouse, []string{stringType, numberType, booleanType, listType}, valuesConstraint},
	{"allowed_pattern", icehouse, []string{stringType}, patternConstraint},
	{"custom_constraint", icehouse, []string{stringType, numberType, booleanType, listType}, customConstraint},
}

func parseConstraint(v version, p *parameter, definition value.Value) (constraint, error) {
	keys := []string{"description"}
	for _, kind := range constraintKinds {
		keys = append(keys, kind.key)
	}
	if err := expectKeys(definition, "a constraint", keys...); err != nil {
		return constraint{}, err
	}
	for _, kind := range constraintKinds {
		switch {
		case !definition.Has(kind.key):
			continue
		case v < kind.since:
			return constraint{}, fmt.Errorf("%s needs %s %s or later", kind.key, versionKey, kind.since)
		case !slices.Contains(kind.types, p.typeName):
			return constraint{}, fmt.Errorf("%s cannot constrain a parameter of type %s", kind.key, p.typeName)
		}
		c, err := kind.parse(p, definition.Get(kind.key))
		c.description = strings.Join(strings.Fields(definition.Get("description").Text()), " ")
		return c, err
	}
	return constraint{}, fmt.Errorf("a constraint needs one of %s", strings.Join(keys[1:], ", "))
}

// numbers reads a map of two numbers, either of which may be absent and is then NaN.
func numbers(definition value.Value, what, firstKey, secondKey string) (first, second float64, err error) {
	err = expectKeys(definition, what, firstKey, secondKey)
	read := func(key string) float64 {
		n, ok := toNumber(definition.Get(key))
		if ok {
			return n.Float()
		}
		if !definition.Get(key).IsNull() {
			err = fmt.Errorf("%s of %s must be a number", key, what)
		}
		return math.NaN()
	}
	first, second = read(firstKey), read(secondKey)
	return first, second, err
}

// bounds returns a test that a measure of a value lies within the definition's min and max.
func bounds(definition value.Value, what, subject string, measure func(value.Value) float64) (constraint, error) {
	least, most, err := numbers(definition, what, "min", "max")
	if math.IsNaN(least) && math.IsNaN(most) {
		err = cmp.Or(err, fmt.Errorf("%s needs a min or a max", what))
	}
	return constraint{test: func(v value.Value) error {
		switch n := measure(v); {
		case n < least:
			return fmt.Errorf("%s%s is less than %s", subject, show(v), definition.Get("min").PythonText().Text())
		case n > most:
			return fmt.Errorf("%s%s is more than %s", subject, show(v), definition.Get("max").PythonText().Text())
		}
		return nil
	}}, err
}

func rangeConstraint(_ *parameter, definition value.Value) (constraint, error) {
	return bounds(definition, "range", "", value.Value.Float)
}

func lengthConstraint(_ *parameter, definition value.Value) (constraint, error) {
	return bounds(definition, "length", "the length of ", func(v value.Value) float64 {
		if v.Kind() == value.KindString {
			return float64(utf8.RuneCountInString(plain(v)))
		}
		return float64(v.Len())
	})
}

func moduloConstraint(_ *parameter, definition value.Value) (constraint, error) {
	step, offset, err := numbers(definition, "modulo", "step", "offset")
	if step != math.Trunc(step) || offset != math.Trunc(offset) || math.Abs(offset) >= math.Abs(step) || step*offset < 0 {
		err = cmp.Or(err, errors.New("modulo needs a whole step, and a smaller whole offset of the same sign"))
	}
	return constraint{test: func(v value.Value) error {
		if math.Mod(v.Float()-offset, step) != 0 {
			return fmt.Errorf("%s is not a multiple of %v plus %v", show(v), step, offset)
		}
		return nil
	}}, err
}

func valuesConstraint(p *parameter, definition value.Value) (constraint, error) {
	allowed := map[string]bool{}
	for _, item := range definition.Items() {
		if p.typeName == listType {
			item = item.PythonText()
		} else if converted, err := p.convert(item); err == nil {
			item = converted
		}
		allowed[identity(item)] = true
	}
	return constraint{test: func(v value.Value) error {
		for _, item := range itemsOrSelf(v) {
			if !allowed[identity(item)] {
				return fmt.Errorf("%s is not one of %s", show(item), show(definition))
			}
		}
		return nil
	}}, expect(definition, "allowed_values", value.KindList)
}

// patternConstraint needs the first match to be the one that spans the value, as Heat does.
func patternConstraint(_ *parameter, definition value.Value) (constraint, error) {
	if err := expect(definition, "allowed_pattern", value.KindString); err != nil {
		return constraint{}, err
	}
	compiled, err := pattern.Compile(definition.Text())
	if err != nil {
		return constraint{}, fmt.Errorf("allowed_pattern %s is not a valid regular expression", show(definition))
	}
	return constraint{test: func(v value.Value) error {
		match, err := compiled.FindStringMatch(plain(v))
		if err != nil { // it quotes the value
			return fmt.Errorf("%w: %s", errSlowPattern, show(definition))
		}
		if match == nil || match.String() != plain(v) {
			return fmt.Errorf("%s does not match %s", show(v), show(definition))
		}
		return nil
	}}, nil
}

var errSlowPattern = fmt.Errorf("the pattern takes longer than %s to match", pattern.Timeout)
