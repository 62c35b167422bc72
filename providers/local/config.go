package local

import (
	"maps"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
	"github.com/damperhq/damper/providers"
)

const (
	ungrouped      = "Heat::Ungrouped"
	componentGroup = "component"
)

var (
	inputTypes = map[string]providers.Type{
		"String": providers.String, "Number": providers.Number, "CommaDelimitedList": providers.List, "Json": providers.Map, "Boolean": providers.Boolean,
	}
	ioTypes = slices.Sorted(maps.Keys(inputTypes))
)

// The fields that the config kinds share.
var (
	nameField    = providers.Field{Name: "name", Internal: true, DefaultsToName: true}
	groupField   = providers.Field{Name: "group", Default: ungrouped, Doc: "The hook in the guest that runs it, such as script."}
	optionsField = providers.Field{Name: "options", Type: providers.Map, Doc: "Options for the hook."}
	inputsField  = providers.Field{Name: "inputs", Type: providers.List, Doc: "What a deployment passes in.", Item: &providers.Field{
		Type: providers.Map, Clean: convertDefault, Fields: []providers.Field{
			{Name: "name", Required: true, Doc: "The input's name."},
			{Name: "description", Doc: "What it is for."},
			{Name: "type", Default: "String", Allowed: ioTypes, Doc: "Its type."},
			{Name: "default", Type: providers.Any, Doc: "Its value, unless the deployment gives one."},
			{Name: "replace_on_change", Type: providers.Boolean, Default: false, Doc: "A new value replaces the deployment."},
		},
	}}
	outputsField = providers.Field{Name: "outputs", Type: providers.List, Doc: "What the guest passes back.", Item: &providers.Field{
		Type: providers.Map, Fields: []providers.Field{
			{Name: "name", Required: true, Doc: "The output's name, and an attribute of the deployment."},
			{Name: "description", Doc: "What it is for."},
			{Name: "type", Default: "String", Allowed: ioTypes, Doc: "Its type."},
			{Name: "error_output", Type: providers.Boolean, Default: false, Doc: "The deployment fails if the guest sends this output."},
		},
	}}
	heatsRow         = providers.Attribute{Name: "show", Unsupported: "it is a row of Heat's own database"}
	configAttributes = []providers.Attribute{{Name: "config", Doc: "The config, as the guest gets it."}, heatsRow}
)

var softwareConfigKind = &providers.Kind{
	Type:       "OS::Heat::SoftwareConfig",
	Doc:        "A script or other text, for user data or a deployment.",
	Pure:       true,
	Fields:     []providers.Field{{Name: "config", Doc: "The text."}, groupField, inputsField, outputsField, optionsField, nameField},
	Attributes: configAttributes,
	Derive:     deriveAsWritten,
}

var structuredConfigKind = &providers.Kind{
	Type: "OS::Heat::StructuredConfig",
	Doc:  "A config that is a map.",
	Pure: true,
	Fields: []providers.Field{
		{Name: "config", Type: providers.Map, Doc: "The map. A StructuredDeployment fills in each {get_input: name}."},
		groupField, inputsField, outputsField, optionsField, nameField,
	},
	Attributes: configAttributes,
	Derive:     deriveAsWritten,
}

var cloudConfigKind = &providers.Kind{
	Type:       "OS::Heat::CloudConfig",
	Doc:        "A #cloud-config document for cloud-init.",
	Pure:       true,
	Fields:     []providers.Field{{Name: "cloud_config", Type: providers.Map, Doc: "The document."}, nameField},
	Attributes: configAttributes,
	Derive: func(properties, _ value.Value) (value.Value, error) {
		document := part(properties, "cloud_config")
		if document.IsNull() {
			document = value.Map()
		}
		return embeddable(properties, value.Concat(value.String("#cloud-config\n"), yaml.Dump(document))), nil
	},
}

var componentKind = &providers.Kind{
	Type: "OS::Heat::SoftwareComponent",
	Doc:  "A config for each action in the life of a deployment.",
	Pure: true,
	Fields: []providers.Field{
		{Name: "configs", Type: providers.List, Required: true, Doc: "The configs.", Item: &providers.Field{
			Type: providers.Map, Fields: []providers.Field{
				{Name: "actions", Type: providers.List, Item: &providers.Field{}, Default: []string{actionCreate, actionUpdate}, Doc: "When it runs."},
				{Name: "config", Doc: "The text."},
				{Name: "tool", Required: true, Doc: "The hook in the guest that runs it."},
			},
		}},
		inputsField, outputsField, optionsField, nameField,
	},
	Attributes: append([]providers.Attribute{{Name: "configs", Doc: "The configs."}}, configAttributes...),
	Prepare:    checkComponent,
	Derive: func(properties, _ value.Value) (value.Value, error) {
		configs := value.Null.With("configs", part(properties, "configs"))
		return embeddable(properties.With("group", value.String(componentGroup)), configs).Merge(configs), nil
	},
}

// convertDefault gives an input's default the input's type. As in Heat, a deployment's own values stay as they are.
func convertDefault(input value.Value) (value.Value, error) {
	to, given := inputTypes[plain(input, "type")], input.Get("default")
	switch {
	case given.IsEmpty(), to == providers.Map && given.Kind() == value.KindList:
		return input, nil
	case to == providers.List && given.Kind() == value.KindString:
		return input.With("default", value.Strings(strings.Split(given.Text(), ",")...)), nil
	}
	converted, err := convert(providers.Field{Name: "default", Type: to}, given)
	return input.With("default", converted), err
}

func deriveAsWritten(properties, _ value.Value) (value.Value, error) {
	return embeddable(properties, part(properties, "config")), nil
}

// embeddable returns all that a server, a message or a deployment learns of a config from its ID.
func embeddable(properties, config value.Value) value.Value {
	result := value.Null.With("config", config)
	for _, key := range []string{"name", "group", "inputs", "outputs", "options"} {
		result = result.With(key, part(properties, key))
	}
	return result
}

func checkComponent(node *graph.Node) (value.Value, error) {
	var faults diag.List
	taken := map[string]bool{}
	for _, config := range node.Properties.Get("configs").Items() {
		for _, action := range config.Get("actions").Items() {
			if action.IsKnown() && taken[action.Key()] {
				faults.Addf(config.Pos(), "action %s has more than one config", action)
			}
			taken[action.Key()] = true
		}
	}
	return node.Properties, faults.Err()
}
