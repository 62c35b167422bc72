package hot

import (
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// expr is a part of a template with its functions picked out. It is one of:
// a literal with no function in it; a list or map, with a part for each item or entry of literal;
// a call, whose one part is its arguments; or an if, whose parts are its condition and branches.
type expr struct {
	literal  value.Value
	parts    []*expr
	name     string
	function *function
	// fault counts only if the expression is evaluated, since Heat never looks at a branch that is not taken.
	fault error
}

func (x *expr) isLiteral() bool { return x.parts == nil && x.fault == nil }

func faulty(pos diag.Pos, format string, args ...any) *expr {
	return &expr{literal: unknown, fault: diag.Errorf(pos, format, args...)}
}

func (c *compiler) expression(t *template, v value.Value) *expr {
	if v.Kind() != value.KindMap || v.Len() != 1 {
		return collection(t, v, c.expression)
	}
	call := v.Entries()[0]
	switch f := functions[call.Key]; {
	case f == nil:
	case t.version < f.since:
		c.warnings.Addf(call.Pos, "%s is plain data here: the function needs %s %s or later", call.Key, versionKey, f.since)
	case f.until != "" && t.version >= f.until:
		return faulty(call.Pos, "%s was removed in %s %s", call.Key, versionKey, f.until)
	case call.Key == "get_file":
		return &expr{literal: c.fileContent(t.file, call.Value).At(call.Pos)}
	case call.Key == "if":
		return c.choice(t, call)
	default:
		return &expr{literal: v, name: call.Key, function: f, parts: []*expr{c.expression(t, call.Value)}}
	}
	return collection(t, v, c.expression)
}

func (c *compiler) condition(t *template, v value.Value) *expr {
	if v.Kind() == value.KindMap && v.Len() == 1 {
		call := v.Entries()[0]
		if f := conditionFunctions[call.Key]; f != nil && t.version >= f.since {
			return &expr{literal: v, name: call.Key, function: f, parts: []*expr{c.condition(t, call.Value)}}
		}
		if f := functions[call.Key]; f != nil && t.version >= f.since {
			return faulty(call.Pos, "a condition cannot use %s in %s %s", call.Key, versionKey, t.version)
		}
	}
	return collection(t, v, c.condition)
}

func (c *compiler) choice(t *template, call value.Entry) *expr {
	args := call.Value.Items()
	switch {
	case len(args) == 2 && t.version < wallaby:
		return faulty(call.Pos, "an if with two arguments needs %s %s or later", versionKey, wallaby)
	case len(args) < 2 || len(args) > 3:
		return faulty(call.Pos, "if takes [condition, value if true, value if false]")
	}
	x := &expr{literal: call.Value, name: call.Key, function: functions[call.Key], parts: []*expr{c.condition(t, args[0])}}
	for _, branch := range args[1:] {
		x.parts = append(x.parts, c.expression(t, branch))
	}
	return x
}

// collection compiles the parts of v, and folds them into a literal if none needs evaluating.
func collection(t *template, v value.Value, compile func(*template, value.Value) *expr) *expr {
	var parts []*expr
	folded := v.Transform(func(item value.Value) value.Value {
		parts = append(parts, compile(t, item))
		return parts[len(parts)-1].literal
	})
	if slices.ContainsFunc(parts, func(part *expr) bool { return !part.isLiteral() }) {
		return &expr{literal: v, parts: parts}
	}
	return &expr{literal: folded}
}
