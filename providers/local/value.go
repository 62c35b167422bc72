package local

import (
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var noneKind = &providers.Kind{
	Type:    "OS::Heat::None",
	Doc:     "Takes any property, builds nothing, and gives null for any attribute.",
	Pure:    true,
	Lenient: true,
}

var valueKind = &providers.Kind{
	Type: "OS::Heat::Value",
	Doc:  "Gives a name to a value.",
	Pure: true,
	Fields: []providers.Field{
		{Name: "value", Type: providers.Any, Cost: providers.Update, Doc: "The value."},
		{
			Name: "type", Allowed: []string{"string", "number", "comma_delimited_list", "json", "boolean"},
			Cost: providers.Update, Doc: "The type that the value is converted to.",
		},
	},
	Attributes: []providers.Attribute{{Name: "value", Doc: "The value."}},
	Prepare:    convertValue,
	Derive: func(properties, _ value.Value) (value.Value, error) {
		return value.Null.With("value", part(properties, "value")), nil
	},
}

// valueTypes describes the value property under each type.
var valueTypes = map[string]providers.Field{
	"string":               {Name: "value", Type: providers.String, Default: ""},
	"number":               {Name: "value", Type: providers.Number, Default: 0},
	"comma_delimited_list": {Name: "value", Type: providers.List, Default: value.List()},
	"json":                 {Name: "value", Type: providers.Map, Default: value.Map()},
	"boolean":              {Name: "value", Type: providers.Boolean, Default: false},
}

func convertValue(node *graph.Node) (value.Value, error) {
	field, typed := valueTypes[plain(node.Properties, "type")]
	if !typed {
		return node.Properties, nil
	}
	converted, err := convert(field, node.Properties.Get("value"))
	return node.Properties.With("value", converted), err
}
