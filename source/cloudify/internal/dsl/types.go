package dsl

import (
	"cmp"
	"maps"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// entityType is a node type or a relationship type, with all that it inherits.
type entityType struct {
	hierarchy  Hierarchy
	schema     schema
	interfaces map[string]map[string]*mapping // by the key of the interfaces, and then by "interface.operation"
	// open means that it or an ancestor is not known; lacking names that one if the lack is Damper's.
	open    bool
	lacking string
}

// family is the node types or the relationship types.
type family struct {
	section    string
	interfaces []string
	types      map[string]*entityType
}

func (r *reader) nodeFamily() family {
	return family{"node_types", []string{"interfaces"}, r.nodeTypes}
}

func (r *reader) relationshipFamily() family {
	return family{"relationships", []string{"source_interfaces", "target_interfaces"}, r.relationshipTypes}
}

// readTypes checks every type, whether it is used or not.
func (r *reader) readTypes() {
	for _, e := range r.sections["data_types"].Entries() {
		r.dataType(e.Key, e.Pos)
	}
	for _, f := range []family{r.nodeFamily(), r.relationshipFamily()} {
		for _, e := range r.sections[f.section].Entries() {
			r.entityType(f, e.Key, e.Pos)
		}
	}
}

// entityType returns the type that is named at pos.
func (r *reader) entityType(f family, name string, pos diag.Pos) *entityType {
	noun := sectionNouns[f.section]
	e, defined := r.sections[f.section].Entry(name)
	switch t, begun := f.types[name]; {
	case t != nil:
		return t
	case begun:
		r.faults.Addf(pos, "%s is derived from itself", named(noun, name))
	case defined:
		f.types[name] = nil
		f.types[name] = r.deriveType(f, e)
		return f.types[name]
	case r.isLacking(f.section, name):
		return &entityType{hierarchy: Hierarchy{name}, open: true, lacking: name}
	default:
		r.faults.Addf(pos, "there is no %s%s", named(noun, name), cmp.Or(importHint(f.section, name), r.hint(name, r.sections[f.section].Keys)))
	}
	return &entityType{hierarchy: Hierarchy{name}, open: true}
}

func (r *reader) deriveType(f family, e value.Entry) *entityType {
	r.fields(e, named(sectionNouns[f.section], e.Key), append([]string{"derived_from", "properties", "description"}, f.interfaces...)...)
	var t entityType
	if parent := r.text(e.Value, "derived_from"); parent != "" {
		t = *r.entityType(f, parent, field(e.Value, "derived_from").Pos)
	}
	if !r.spend(len(t.hierarchy)) {
		return &t
	}
	t.hierarchy = append(Hierarchy{e.Key}, t.hierarchy...)
	t.schema = r.readSchema(r.entries(e.Value, "properties"), t.schema)
	inherited := t.interfaces
	t.interfaces = map[string]map[string]*mapping{}
	for _, key := range f.interfaces {
		t.interfaces[key] = map[string]*mapping{}
		r.spend(len(inherited[key]))
		maps.Copy(t.interfaces[key], inherited[key])
		maps.Copy(t.interfaces[key], r.readInterfaces(e.Value, key, true))
	}
	return &t
}

// typeOf returns the type of a node template or of a relationship.
func (r *reader) typeOf(f family, e value.Entry, what string, sound bool) *entityType {
	name, pos := r.text(e.Value, "type"), field(e.Value, "type").Pos
	if name == "" {
		if sound {
			r.faults.Addf(e.Pos, "%s needs a type", what)
		}
		return &entityType{hierarchy: Hierarchy{""}, open: true}
	}
	t := r.entityType(f, name, pos)
	if t.lacking != "" {
		r.refuse(pos, "%s is not supported", named(sectionNouns[f.section], t.lacking))
	}
	return t
}

// propertiesOf returns those of a node template or of a relationship, with the defaults of its type.
func (r *reader) propertiesOf(t *entityType, e value.Entry, what string) value.Value {
	given := r.child(e.Value, "properties", value.KindMap).OrAt(e.Pos)
	return r.fill(given, value.Null, t.schema, place{pos: e.Pos, owner: what, open: t.open})
}
