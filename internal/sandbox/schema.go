package sandbox

import (
	"maps"
	"slices"
)

// A schema lists the keys that a request may carry.
type schema map[string]field

type field struct {
	is       check
	def      any  // what a new object gets when the key is absent
	required bool // of a new object
	fixed    bool // cannot be updated
	late     bool // can only be updated
	admin    bool // only an admin may set it
	private  bool // only an admin sees it
	unstored bool // steers the request, and is no part of the object

	since, before int // the microversions that know it
}

// A mode says whether a body describes a new object or changes to one.
type mode bool

const (
	creating mode = false
	updating mode = true
)

// A wording holds a service's formats for a body that does not fit. Each takes the key, and invalid the reason too.
type wording struct{ unknown, missing, readOnly, invalid string }

// jsonSchemaWording is that of the services which validate with JSON Schema.
var jsonSchemaWording = wording{
	unknown:  "Additional properties are not allowed ('%s' was unexpected)",
	missing:  "'%s' is a required property",
	readOnly: "Additional properties are not allowed ('%s' was unexpected)",
	invalid:  "Invalid input for field/attribute %s. %v",
}

// with returns the union of two schemas.
func (s schema) with(more schema) schema {
	out := maps.Clone(s)
	maps.Copy(out, more)
	return out
}

// parse checks body against s and returns it in normal form, with defaults when creating.
func (r *request) parse(body object, s schema, m mode) (object, error) {
	out := object{}
	for _, key := range slices.Sorted(maps.Keys(body)) {
		v, err := r.parseField(key, body[key], s[key], m)
		if err != nil {
			return nil, err
		}
		out[key] = v
	}
	if m == updating {
		return out, nil
	}
	for key, f := range s {
		switch {
		case out.has(key):
		case f.required && r.knows(f):
			return nil, badRequest(r.service.wording.missing, key)
		case f.def != nil:
			out[key] = f.def
		}
	}
	return out, nil
}

func (r *request) parseField(key string, raw any, f field, m mode) (any, error) {
	words := r.service.wording
	if f.is == nil || !r.knows(f) {
		return nil, badRequest(words.unknown, key)
	}
	if m == updating && f.fixed || m == creating && f.late {
		return nil, badRequest(words.readOnly, key)
	}
	v, err := f.is(raw)
	if err != nil {
		return nil, badRequest(words.invalid, key, err)
	}
	if f.admin && !r.admin && (m == updating || f.def == nil || v != f.def) {
		return nil, disallowed("setting " + key)
	}
	return v, nil
}

func (r *request) knows(f field) bool {
	return r.version >= f.since && (f.before == 0 || r.version < f.before)
}
