package dsl

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/internal/pattern"
)

// constraint is a test of an input's value, which is known and revealed.
type constraint struct {
	rule   string // "it must be less than 3"
	admits func(value.Value) bool
}

// operator makes the test of a constraint from its argument. It returns nil for an argument that is not what it takes.
type operator struct {
	rule, takes string
	test        func(argument value.Value) func(value.Value) bool
}

var operators = map[string]operator{
	"equal":            {"it must be", "a value", func(argument value.Value) func(value.Value) bool { return oneOf(value.List(argument)) }},
	"valid_values":     {"it must be one of", "a list", oneOf},
	"greater_than":     {"it must be more than", "a number", compares(magnitude, 1)},
	"greater_or_equal": {"it must be at least", "a number", compares(magnitude, 0, 1)},
	"less_than":        {"it must be less than", "a number", compares(magnitude, -1)},
	"less_or_equal":    {"it must be at most", "a number", compares(magnitude, -1, 0)},
	"in_range":         {"it must be in the range", "a list of two numbers", inRange},
	"length":           {"its length must be", "a number", compares(length, 0)},
	"min_length":       {"its length must be at least", "a number", compares(length, 0, 1)},
	"max_length":       {"its length must be at most", "a number", compares(length, -1, 0)},
	"pattern":          {"it must match", "a regular expression", matches},
}

// managerOperators select among the things in a Cloudify manager.
var managerOperators = []string{"blueprint_id", "deployment_id", "filter_id", "labels", "name_pattern", "tenants"}

func (r *reader) readConstraints(definition value.Value) (constraints []constraint) {
	for _, item := range r.items(definition, "constraints") {
		r.is(item, "a constraint", value.KindMap)
		for _, e := range item.Value.Without("error_message").Entries() {
			op, known := operators[e.Key]
			switch {
			case slices.Contains(managerOperators, e.Key):
				r.refuse(e.Pos, "the constraint %s is not supported: it needs a Cloudify manager", e.Key)
			case !known:
				r.faults.Addf(e.Pos, "there is no constraint %q%s", e.Key, r.hint(e.Key, keysOf(operators)))
			case op.test(e.Value) == nil:
				r.faults.Addf(e.Pos, "%s takes %s, not %.200s", e.Key, op.takes, e.Value)
			default:
				rule := op.rule + " " + e.Value.String()
				if message := r.text(item.Value, "error_message"); message != "" {
					rule += " (" + message + ")"
				}
				constraints = append(constraints, constraint{rule, op.test(e.Value)})
			}
		}
	}
	return constraints
}

func magnitude(v value.Value) (float64, bool) {
	return v.Float(), v.Kind() == value.KindInt || v.Kind() == value.KindFloat
}

func length(v value.Value) (float64, bool) {
	if v.Kind() == value.KindString {
		return float64(utf8.RuneCountInString(v.Text())), true
	}
	return float64(v.Len()), v.Kind() == value.KindList || v.Kind() == value.KindMap
}

// compares tests that a measure of the value compares with the argument as one of the outcomes.
func compares(measure func(value.Value) (float64, bool), outcomes ...int) func(value.Value) func(value.Value) bool {
	return func(argument value.Value) func(value.Value) bool {
		bound, ok := magnitude(argument)
		if !ok {
			return nil
		}
		return func(v value.Value) bool {
			n, ok := measure(v)
			return ok && slices.Contains(outcomes, cmp.Compare(n, bound))
		}
	}
}

func inRange(bounds value.Value) func(value.Value) bool {
	above, below := compares(magnitude, 0, 1)(bounds.Index(0)), compares(magnitude, -1, 0)(bounds.Index(1))
	if bounds.Len() != 2 || above == nil || below == nil {
		return nil
	}
	return func(v value.Value) bool { return above(v) && below(v) }
}

func oneOf(values value.Value) func(value.Value) bool {
	if values.Kind() != value.KindList {
		return nil
	}
	return func(v value.Value) bool { return slices.ContainsFunc(values.Items(), v.Equal) }
}

func matches(expression value.Value) func(value.Value) bool {
	compiled, err := pattern.Compile(expression.Text())
	if err != nil || expression.Kind() != value.KindString {
		return nil
	}
	return func(v value.Value) bool {
		matched, err := compiled.MatchString(v.Text())
		return v.Kind() == value.KindString && err == nil && matched
	}
}
