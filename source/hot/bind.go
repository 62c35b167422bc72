package hot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// bind gives the stack's parameters their values. It returns those that its opening barrier has to
// remember: the immutable ones, and those that were found in the cloud.
func (s *stack) bind(given value.Value) (remembered value.Value) {
	for _, entry := range given.Entries() {
		if s.template.parameters[entry.Key] == nil {
			name := keyOf(given, entry).Text()
			hint := s.hint(name, func() []string { return s.template.parameterNames })
			s.fault(cmp.Or(entry.Pos, entry.Value.Pos(), s.pos()), s.address, fmt.Errorf("%s has no parameter %q%s", s.template.file, name, hint))
		}
	}
	var memory []value.Entry
	var earlier value.Value
	for _, name := range s.template.parameterNames {
		p := s.template.parameters[name]
		remembers := p.immutable || slices.ContainsFunc(p.constraints, constraint.asksCloud)
		if remembers && memory == nil {
			_, recorded := s.world.Recall(s.address.Start())
			earlier = recorded.Get("parameters")
		}
		v, err := s.valueOf(p, given)
		pos := cmp.Or(v.Pos(), p.pos)
		if err == nil && s.admit(pos, v) {
			v, err = s.check(p, v, earlier.Get(name))
		}
		if err != nil {
			s.fault(pos, s.address, diag.Errorf(pos, "parameter %s: %v", name, err))
			s.halted = s.halted || errors.Is(err, errSlowPattern)
			v = unknown
		}
		if s.parameters[name] = v.At(pos); remembers {
			memory = append(memory, value.Entry{Key: name, Value: v})
		}
		if witness, ok := s.world.(graph.Witness); ok {
			witness.Bound(graph.Parameter{Name: name, Type: p.typeName, Stack: s.address, Pos: p.pos, Hidden: p.hidden, Default: p.fallback, Value: s.parameters[name]})
		}
	}
	if memory == nil {
		return value.Map()
	}
	return value.Map().With("parameters", value.Map(memory...))
}

// pos is where the stack is declared.
func (s *stack) pos() diag.Pos {
	if s.facade != nil {
		return s.facade.pos
	}
	return diag.Pos{File: s.template.file}
}

// valueOf picks the first of what the stack is given, parameter_defaults and the parameter's own default.
func (s *stack) valueOf(p *parameter, given value.Value) (v value.Value, err error) {
	v = given.Get(p.name)
	switch nested := s.facade != nil; {
	case given.IsUnknown():
		v = given
	case nested && given.Has(p.name) && !s.facade.takesParameters:
		v, err = p.fromProperty(v)
	case !v.IsNull():
	case !s.env.defaults.Get(p.name).IsNull():
		v = s.env.defaults.Get(p.name)
	case !p.fallback.IsNull():
		v = p.fallback
	case nested && s.allowUnset:
		// An environment that the check was not given may supply it.
		s.world.Warn(diag.Errorf(s.pos(), "parameter %s of %s is not set by a property, so parameter_defaults must set it", p.name, s.template.file))
		v = unknown
	case s.allowUnset || s.env.incomplete:
		v = unknown
	case nested:
		return unknown.At(s.pos()), fmt.Errorf("%s requires it, and no property sets it", s.template.file)
	default:
		return unknown, errors.New("it has no value and no default")
	}
	if p.hidden {
		v = v.Secret()
	}
	return v, err
}

// check converts a value and holds it to the parameter's constraints.
func (s *stack) check(p *parameter, given, earlier value.Value) (value.Value, error) {
	v, err := p.convert(given)
	if p.hidden {
		v = v.Secret()
	}
	if err != nil || !v.IsKnown() {
		return v, err
	}
	unchanged := v.Equal(earlier)
	if p.immutable && !earlier.IsNull() && !unchanged {
		return v, fmt.Errorf("it is immutable, and cannot change from %s to %s", show(earlier), show(v))
	}
	for _, c := range p.constraints {
		// An image that is deleted later must not stop a stack that has booted from it.
		if c.asksCloud() && unchanged {
			continue
		}
		if err := c.check(s.world, v); err != nil {
			return v, err
		}
	}
	return v, nil
}

func (s *stack) parameter(name string) (value.Value, bool) {
	if v, declared := s.parameters[name]; declared {
		return v, true
	}
	switch name {
	case "OS::stack_name":
		return value.String(s.identity.Name), true
	case "OS::stack_id":
		return value.String(s.identity.ID), true
	case "OS::project_id":
		return s.world.Project(), true
	}
	return value.Null, false
}
