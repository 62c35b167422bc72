package policy

import (
	"cmp"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// place says where an item of the input was written. A finding with these keys points there.
type place struct {
	Resource string `json:"resource"`
	diag.Pos
	Origin origin `json:"origin,omitzero"`
}

// origin is a parameter that gave a value, and where the value was written.
type origin struct {
	Parameter string `json:"parameter"`
	diag.Pos
}

// origins traces values to parameters. A value keeps its position through get_param, nested templates and repeat.
type origins map[trace]string

// trace has the text of a value, or none to stand for whatever was made of it.
type trace struct {
	pos  diag.Pos
	text string
}

func traceOf(v value.Value) trace {
	if v.Kind() == value.KindList || v.Kind() == value.KindMap || v.IsUnknown() {
		return trace{v.Pos(), v.Kind().String()}
	}
	return trace{v.Pos(), "=" + v.Reveal().PythonText().Text()}
}

func (s *stack) indexOrigins() origins {
	found := origins{}
	for _, p := range s.Parameters { // the outermost template comes first, and that is where to change a value
		whole := trace{pos: p.Value.Pos()}
		found[whole] = cmp.Or(found[whole], p.Name)
		walk(value.Entry{Value: p.Value}, func(part value.Entry) {
			at := traceOf(part.Value)
			found[at] = cmp.Or(found[at], p.Name)
		})
	}
	return found
}

// walk visits a value and all its parts. The items of a list have no key.
func walk(entry value.Entry, visit func(value.Entry)) {
	visit(entry)
	for _, item := range entry.Value.Items() {
		walk(value.Entry{Value: item}, visit)
	}
	for _, part := range entry.Value.Entries() {
		walk(part, visit)
	}
}

// originOf returns the parameter behind a value that is used at pos, if there is one.
func (s *stack) originOf(v value.Value, pos diag.Pos) origin {
	if v.IsNull() || v.Pos().File == "" {
		return origin{}
	}
	name := s.origins()[traceOf(v)]
	if name == "" && v.Pos() != pos {
		name = s.origins()[trace{pos: v.Pos()}]
	}
	if name == "" {
		return origin{}
	}
	return origin{name, v.Pos()}
}

// placeOf returns pos, with the origin of the first of values that has one.
func (s *stack) placeOf(node *graph.Node, pos diag.Pos, values ...value.Value) place {
	at := place{Resource: string(node.Address), Pos: cmp.Or(pos, node.Pos)}
	for _, v := range values {
		at.Origin = cmp.Or(at.Origin, s.originOf(v, at.Pos))
	}
	return at
}

// placeOfKey returns the place of a key in a map of a resource.
func (s *stack) placeOfKey(node *graph.Node, fields value.Value, key string) place {
	entry, _ := fields.Entry(key)
	return s.placeOf(node, cmp.Or(entry.Pos, entry.Value.Pos(), fields.Pos()), entry.Value)
}

// locate returns the most exact place that a result names.
func (s *stack) locate(r result) place {
	node := s.nodes[graph.Address(r.Resource)]
	switch {
	case r.Excerpt != "":
		r.Pos = s.findExcerpt(r)
	case r.File == "" && node != nil:
		var entry value.Entry
		entry.Value, r.Pos = node.Properties, node.Pos
		path := r.Property.Items()
		if r.Property.Kind() == value.KindString {
			path = []value.Value{r.Property}
		}
		for _, step := range path {
			if step.Kind() == value.KindInt {
				entry = value.Entry{Value: entry.Value.Index(int(step.Int()))}
			} else {
				entry, _ = entry.Value.Entry(step.Text())
			}
			r.Pos = cmp.Or(entry.Pos, entry.Value.Pos(), r.Pos)
		}
		if len(path) > 0 {
			r.Origin = s.originOf(entry.Value, r.Pos)
		}
	}
	return r.place
}
