package hot

import (
	"fmt"

	"github.com/damperhq/damper/internal/value"
)

// holds evaluates a condition to a boolean or an unknown. An absent condition is true.
func (e *evaluation) holds(condition *expr) value.Value {
	verdict, err := e.truth(e.evaluate(condition))
	e.invalid.AddAt(condition.literal.Pos(), "", err)
	return verdict
}

// truth reads a boolean, or the name of a condition.
func (e *evaluation) truth(v value.Value) (value.Value, error) {
	switch {
	case v.IsNull():
		return value.Bool(true), nil
	case v.IsUnknown() || v.Kind() == value.KindBool:
		return v, nil
	case v.Kind() != value.KindString:
		return unknown, fmt.Errorf("a condition must be a boolean or a condition's name, not %s", v.Kind())
	case e.template.conditions[v.Text()] == nil:
		return unknown, fmt.Errorf("unknown condition %s%s", show(v), e.hint(v.Text(), e.template.conditionNames))
	}
	return e.condition(v.Text())
}

// condition evaluates a named condition once. Its verdict is null while that is under way.
func (s *stack) condition(name string) (value.Value, error) {
	verdict, begun := s.verdicts[name]
	if begun && verdict.IsNull() {
		return unknown, fmt.Errorf("condition %s is defined by itself", name)
	}
	if begun {
		return verdict, nil
	}
	s.verdicts[name] = value.Null
	definition, e := s.template.conditions[name], evaluation{stack: s}
	if verdict = e.evaluate(definition); verdict.Kind() != value.KindBool && !verdict.IsUnknown() {
		e.failed.Addf(definition.literal.Pos(), "condition %s gives %s, not a boolean", name, verdict.Kind())
		verdict = unknown
	}
	e.report(definition.literal.Pos(), s.address)
	s.verdicts[name] = verdict
	return verdict, nil
}

func equals(_ *evaluation, args value.Value) (value.Value, error) {
	pair, err := arguments(args, 2, 2, "[value, value]")
	if err != nil {
		return unknown, err
	}
	return value.Bool(same(pair[0], pair[1])), nil
}

func not(e *evaluation, args value.Value) (value.Value, error) {
	verdict, err := e.truth(args)
	return value.Bool(!verdict.Bool()).DerivedFrom(verdict), err
}

// connective returns or, which one true operand settles, or and, which one false operand does.
func connective(settling bool) func(*evaluation, value.Value) (value.Value, error) {
	return func(e *evaluation, args value.Value) (value.Value, error) {
		operands, err := arguments(args, 2, anyNumber, "[condition, condition, ...]")
		result := value.Bool(!settling)
		for _, operand := range operands {
			switch verdict, err := e.truth(operand); {
			case err != nil:
				return unknown, err
			case verdict.IsUnknown():
				result = unknown
			case verdict.Bool() == settling:
				return verdict, nil
			}
		}
		return result, err
	}
}
