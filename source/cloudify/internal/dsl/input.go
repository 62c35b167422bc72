package dsl

import (
	"cmp"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
	"github.com/damperhq/damper/source/internal/pattern"
)

// input defines an input of the blueprint.
type input struct {
	*property
	pos         diag.Pos
	constraints []constraint
}

func (r *reader) readInputs() {
	given := r.givenInputs()
	var values []value.Entry
	for _, e := range r.sections["inputs"].Entries() {
		in := &input{property: r.readProperty(e, "input", nil), pos: e.Pos, constraints: r.readConstraints(e.Value)}
		r.definitions[e.Key] = in
		e.Value = r.valueOf(in, given)
		values = append(values, e)
	}
	r.Inputs = value.Map(values...)
	for _, e := range given.Entries() {
		if !r.Inputs.Has(e.Key) && !r.Incomplete {
			r.faults.Addf(cmp.Or(e.Pos, diag.Pos{File: r.File, Line: 1}), "the blueprint has no input %q%s", e.Key, r.hint(e.Key, r.Inputs.Keys))
		}
	}
}

// givenInputs merges the inputs files and then the inputs that are given directly. The last one wins.
func (r *reader) givenInputs() value.Value {
	given := value.Map()
	for _, file := range r.options.InputsFiles {
		document, ok := r.document(diag.Pos{File: file}, file, "an inputs file")
		document, err := r.options.Decrypt.Open(document)
		if r.faults.Add(err); ok && err == nil {
			given = given.Merge(document)
		} else {
			r.options.AllowUnset = true // the file may be what sets them
		}
	}
	given = given.Merge(r.options.Inputs)
	r.openMentioned(given)
	return given
}

func (r *reader) valueOf(in *input, given value.Value) value.Value {
	e, set := given.Entry(in.name)
	v := e.Value.OrAt(cmp.Or(e.Pos, in.pos))
	switch {
	case set && e.Value.Pos() == diag.Pos{} && in.valueType.name == "" && !IsCall(in.fallback):
		v = fromText(v, in.fallback.Kind()) // all that a command line gives is text
	case set && v.IsNull() && in.required && in.valueType.name != "":
		r.faults.Addf(v.Pos(), "input %q is empty; give it a value, or leave it out", in.name)
		return value.Unknown("").At(v.Pos())
	case set:
	case in.hasDefault || !in.required:
		v = in.fallback.OrAt(in.pos)
	case r.options.AllowUnset:
		return value.Unknown("").At(in.pos)
	default:
		r.faults.Addf(in.pos, "input %q needs a value", in.name)
		return value.Unknown("").At(in.pos)
	}
	if hasCall(v) {
		return v
	}
	return r.checkInput(in, v)
}

// CheckInput checks an input's value, with its calls evaluated, against its type and constraints.
// It returns the value as that type: a secret's text "3" is 3 to an integer.
func (b *Blueprint) CheckInput(name string, evaluated value.Value) (value.Value, error) {
	in := b.definitions[name]
	if in == nil || !hasCall(b.Inputs.Get(name)) { // Read has checked it
		return evaluated, nil
	}
	var c checker
	checked := c.checkInput(in, evaluated.OrAt(in.pos))
	return checked, c.faults.Err()
}

// checkInput returns an unknown for a faulty value, so that its uses give no further faults.
func (c *checker) checkInput(in *input, v value.Value) value.Value {
	pos, before := v.Pos(), len(c.faults)
	v = c.conform(fromText(v, in.valueType.kinds...), value.Null, in.valueType, place{pos: pos, owner: named("input", in.name), path: "value"})
	for _, constraint := range in.constraints {
		start := time.Now()
		if c.stalled || !v.IsKnown() || v.IsNull() || constraint.admits(v.Reveal()) {
			continue
		}
		if c.stalled = time.Since(start) >= pattern.Timeout; c.stalled {
			c.faults.Addf(pos, "a constraint of input %q takes longer than %s to check", in.name, pattern.Timeout)
		} else {
			c.faults.Addf(pos, "input %q is %.200s, but %.1000s", in.name, v, constraint.rule)
		}
	}
	if len(c.faults) > before {
		return value.Unknown("").At(pos)
	}
	return v
}

// fromText reads text as YAML if that gives one of the kinds. Any other value stays as it is.
func fromText(v value.Value, kinds ...value.Kind) value.Value {
	if v.Kind() != value.KindString || len(kinds) == 0 || kinds[0] == value.KindString || kinds[0] == value.KindNull {
		return v
	}
	parsed, err := yaml.Parse("", []byte(v.Reveal().Text()))
	if err != nil || !slices.Contains(kinds, parsed.Kind()) || hasCall(parsed) {
		return v
	}
	return withoutPositions(parsed).DerivedFrom(v).At(v.Pos())
}
