package dsl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// primitives holds the kinds that each primitive type admits. As in Cloudify, a string admits any.
var primitives = map[string][]value.Kind{
	"string": nil, "textarea": nil, "regex": {value.KindString}, "integer": {value.KindInt}, "float": {value.KindFloat, value.KindInt},
	"boolean": {value.KindBool}, "list": {value.KindList}, "dict": {value.KindMap},
}

// managerTypes name things that only a Cloudify manager has.
var managerTypes = []string{
	"blueprint_id", "capability_value", "deployment_id", "node_id", "node_instance", "node_type", "operation_name", "scaling_group", "secret_key",
}

// valueType is the type of a property or an input. The zero one admits anything.
type valueType struct {
	name  string
	kinds []value.Kind
	data  *dataType
	item  *valueType
}

// property defines a property of a type, a field of a data type, or an input of an operation.
type property struct {
	name       string
	valueType  valueType
	required   bool
	hasDefault bool
	fallback   value.Value
}

// schema holds properties, with those of ancestors first.
type schema []*property

type dataType struct {
	schema   schema
	complete bool
}

var propertyKeys = []string{"type", "default", "required", "description", "item_type", "display_label", "hidden", "display", "constraints"}

// readSchema reads definitions over those of a parent. One of the same name replaces the parent's,
// except that the defaults of a data type merge.
func (r *reader) readSchema(definitions []value.Entry, parent schema) schema {
	if !r.spend(len(definitions) + len(parent)) {
		return nil
	}
	merged, places := slices.Clone(parent), map[string]int{}
	for i, p := range parent {
		places[p.name] = i
	}
	for _, e := range definitions {
		if constraints, set := e.Value.Entry("constraints"); set && !r.vendored[e.Pos.File] {
			r.refuse(constraints.Pos, "constraints are supported on a blueprint's inputs, and not on %q", e.Key)
		}
		if i, inherited := places[e.Key]; inherited {
			merged[i] = r.readProperty(e, "property", parent[i])
		} else {
			merged = append(merged, r.readProperty(e, "property", nil))
		}
	}
	return merged
}

func (r *reader) readProperty(e value.Entry, noun string, overridden *property) *property {
	if kind := e.Value.Kind(); kind != value.KindMap && kind != value.KindNull || IsCall(e.Value) {
		r.faults.Addf(e.Pos, "%s is defined here, so its value goes under the key default", named(noun, e.Key))
		return &property{name: e.Key, hasDefault: true, fallback: value.Unknown("")}
	}
	sound := r.fields(e, named(noun, e.Key), propertyKeys...)
	p := &property{
		name: e.Key, valueType: r.readValueType(e.Value, "type"), required: r.flag(e.Value, "required", true) && sound,
		hasDefault: e.Value.Has("default"), fallback: e.Value.Get("default"),
	}
	if e.Value.Has("item_type") {
		p.valueType.item = new(r.readValueType(e.Value, "item_type"))
	}
	var inherited value.Value
	if p.valueType.data != nil && noun == "property" && p.fallback.IsNull() {
		p.hasDefault, p.fallback = true, value.Map()
	}
	if overridden != nil && overridden.valueType.data == p.valueType.data {
		inherited = overridden.fallback
	}
	p.fallback = r.conform(p.fallback, inherited, p.valueType, place{pos: e.Pos, owner: named(noun, e.Key), path: "default", partial: true})
	return p
}

func (r *reader) readValueType(definition value.Value, key string) valueType {
	name, pos := r.text(definition, key), field(definition, key).Pos
	kinds, primitive := primitives[name]
	switch {
	case name == "" || primitive:
		return valueType{name: name, kinds: kinds}
	case r.sections["data_types"].Has(name):
		return valueType{name: name, kinds: primitives["dict"], data: r.dataType(name, pos)}
	case slices.Contains(managerTypes, name):
		if !r.vendored[pos.File] {
			r.refuse(pos, "the type %s is not supported: it names something in a Cloudify manager", name)
		}
	case !r.isLacking("data_types", name):
		valid := func() []string { return append(keysOf(primitives)(), r.sections["data_types"].Keys()...) }
		r.faults.Addf(pos, "there is no data type %q%s", name, cmp.Or(importHint("data_types", name), r.hint(name, valid)))
	}
	return valueType{}
}

// dataType returns one that is defined, or nil if it is used at pos within its own definition.
func (r *reader) dataType(name string, pos diag.Pos) *dataType {
	if t, begun := r.dataTypes[name]; begun && !t.complete {
		r.faults.Addf(pos, "data type %q is defined in terms of itself", name)
		return nil
	} else if begun {
		return t
	}
	t, e := &dataType{}, field(r.sections["data_types"], name)
	r.dataTypes[name] = t
	r.fields(e, named("data type", name), "derived_from", "properties", "description", "version")
	if _, primitive := primitives[name]; primitive {
		r.faults.Addf(e.Pos, "%s is a primitive type, and cannot be defined", name)
	}
	if parent := r.readValueType(e.Value, "derived_from"); parent.data != nil {
		t.schema = parent.data.schema
	} else if _, primitive := primitives[parent.name]; primitive {
		r.faults.Addf(e.Pos, "data type %q cannot be derived from the primitive type %s", name, parent.name)
	}
	t.schema, t.complete = r.readSchema(r.entries(e.Value, "properties"), t.schema), true
	return t
}

// place is where a value is given, for its faults.
type place struct {
	pos   diag.Pos
	owner string // node "web"
	path  string // agent_config.port
	// partial excuses missing properties, and open those that are not defined.
	partial, open bool
}

func (p place) within(key string, pos diag.Pos) place {
	p.path, p.pos, p.open = strings.TrimPrefix(p.path+"."+key, "."), cmp.Or(pos, p.pos), false
	return p
}

// conform checks a value against a type, and fills in a data type's fields from inherited and then from its defaults.
func (c *checker) conform(v, inherited value.Value, t valueType, at place) value.Value {
	switch {
	case v.IsNull() || v.IsUnknown() || IsCall(v):
		return v
	case t.kinds != nil && !slices.Contains(t.kinds, v.Kind()):
		c.faults.Addf(at.pos, "%s of %s must be %s, not %s", at.path, at.owner, t.kinds[0], v.Kind())
		return value.Unknown("")
	case t.data != nil:
		return c.fill(v, inherited, t.data.schema, at)
	case t.item != nil && c.spend(v.Len()):
		return v.Transform(func(item value.Value) value.Value { return c.conform(item, value.Null, *t.item, at) })
	}
	return v
}

// fill returns a map with the defaults of a schema, checked against it.
func (c *checker) fill(given, inherited value.Value, s schema, at place) value.Value {
	if !c.spend(len(s) + given.Len()) {
		return value.Map()
	}
	var entries []value.Entry
	defined := make(map[string]bool, len(s))
	for _, p := range s {
		defined[p.name] = true
		fallback, hasDefault := inherited.Entry(p.name)
		if !hasDefault {
			fallback.Value, hasDefault = p.fallback, p.hasDefault
		}
		e, set := given.Entry(p.name)
		here := at.within(p.name, e.Pos)
		switch {
		case set:
			e.Value = c.conform(e.Value, fallback.Value, p.valueType, here)
		case hasDefault:
			e = value.Entry{Key: p.name, Value: c.conform(fallback.Value, value.Null, p.valueType, here), Pos: fallback.Value.Pos()}
		case p.required && !at.partial:
			c.faults.Addf(at.pos, "%s needs a value for %s", at.owner, here.path)
			e = value.Entry{Key: p.name, Value: value.Unknown("")}
		default:
			continue
		}
		entries = append(entries, e)
	}
	for _, e := range given.Entries() {
		if at.open && !defined[e.Key] {
			entries = append(entries, e)
		} else if here := at.within(e.Key, e.Pos); !defined[e.Key] {
			c.faults.Addf(here.pos, "%s has no property %q%s", at.owner, here.path, c.hint(e.Key, keysOf(defined)))
		}
	}
	if given.IsSecret() {
		return value.Map(entries...).Secret()
	}
	return value.Map(entries...).At(given.Pos())
}
