package hot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// parameter is a declaration in the parameters section.
type parameter struct {
	name, typeName    string // typeName is empty if the declaration is faulty
	pos               diag.Pos
	fallback          value.Value
	hidden, immutable bool
	constraints       []constraint
}

// The types of parameter.
const (
	stringType  = "string"
	numberType  = "number"
	booleanType = "boolean"
	listType    = "comma_delimited_list"
	jsonType    = "json"
)

// zeroValues holds what a nested template gets for a property that is null, for each type.
var zeroValues = map[string]value.Value{
	stringType: value.String(""), numberType: value.Int(0), booleanType: value.Bool(false), listType: value.List(), jsonType: value.Map(),
}

var pseudoParameters = []string{"OS::stack_name", "OS::stack_id", "OS::project_id"}

func (t *template) knownParameters() []string {
	return slices.Concat(t.parameterNames, pseudoParameters)
}

func (c *compiler) parameter(t *template, entry value.Entry) *parameter {
	body := entry.Value
	c.checkKeys(t, body, "parameter "+entry.Key, map[string]version{"tags": queens},
		"type", "description", "default", "schema", "constraints", "hidden", "label", "immutable")
	p := &parameter{
		name: entry.Key, pos: entry.Pos, typeName: body.Get("type").Text(), fallback: body.Get("default"),
		hidden: truthy(body.Get("hidden")), immutable: truthy(body.Get("immutable")),
	}
	if _, valid := zeroValues[p.typeName]; !valid {
		types := slices.Sorted(maps.Keys(zeroValues))
		hint := cmp.Or(diag.Suggest(p.typeName, types), "; the types are "+strings.Join(types, ", "))
		c.faults.Addf(body.Get("type").OrAt(entry.Pos).Pos(), "parameter %s has the unknown type %s%s", p.name, show(body.Get("type")), hint)
		p.typeName = ""
		return p
	}
	c.faults.Add(expect(body.Get("constraints"), "constraints", value.KindList, value.KindNull))
	for _, definition := range body.Get("constraints").Items() {
		if constraint, err := parseConstraint(t.version, p, definition); err != nil {
			c.faults.AddAt(definition.Pos(), "", err)
		} else {
			p.constraints = append(p.constraints, constraint)
		}
	}
	return p
}

// convert gives a value the parameter's type.
func (p *parameter) convert(v value.Value) (value.Value, error) {
	switch {
	case p.typeName == "" || v.IsUnknown() && p.typeName == listType:
		return unknown.DerivedFrom(v), nil
	case v.IsUnknown():
		return v, nil
	case p.typeName == stringType:
		return v.PythonText(), nil
	case p.typeName == jsonType && v.Kind() == value.KindString && !v.IsEmpty():
		return fromJSON(v)
	case p.typeName == jsonType:
		return v, nil
	}
	convert := map[string]func(value.Value) (value.Value, bool){numberType: toNumber, booleanType: toBoolean, listType: toList}[p.typeName]
	if converted, ok := convert(v); ok {
		return converted, nil
	}
	return unknown, fmt.Errorf("%s is not a %s", show(v), p.typeName)
}

func toBoolean(v value.Value) (value.Value, bool) {
	switch strings.ToLower(strings.TrimSpace(plain(v.PythonText()))) {
	case "1", "t", "true", "on", "y", "yes":
		return value.Bool(true).DerivedFrom(v), true
	case "0", "f", "false", "off", "n", "no":
		return value.Bool(false).DerivedFrom(v), true
	}
	return value.Null, false
}

func toList(v value.Value) (value.Value, bool) {
	if v.Kind() != value.KindString {
		return v.Transform(value.Value.PythonText), v.Kind() == value.KindList
	}
	if v.IsEmpty() {
		return value.List(), true
	}
	return value.List(split(v, ",")...), true
}

// fromProperty returns the value that a property of a nested stack passes to the parameter.
func (p *parameter) fromProperty(v value.Value) (value.Value, error) {
	switch {
	case v.IsNull():
		return zeroValues[p.typeName].At(v.Pos()), nil
	case p.typeName == stringType:
		return v, expect(v, "the value", value.KindString, value.KindInt, value.KindBool)
	case p.typeName != listType || v.Kind() != value.KindList:
		return v, nil
	}
	// Heat passes a list as text, so items that hold commas come apart, and maps are flattened.
	var items []value.Value
	for i, item := range v.Items() {
		for _, field := range item.Entries() {
			items = append(items, value.Concat(value.String(".member."+strconv.Itoa(i)+"."), keyOf(item, field), value.String("="), field.Value))
		}
		switch {
		case item.Kind() == value.KindMap:
		case !item.IsKnown():
			items = append(items, item.PythonText())
		case item.IsNull():
			items = append(items, value.String(""))
		default:
			items = append(items, split(item.PythonText(), ",")...)
		}
	}
	if len(items) == 1 && items[0].IsEmpty() {
		items = nil
	}
	return value.List(items...).At(v.Pos()), nil
}
