package local

import (
	"path"
	"strings"

	"github.com/damperhq/damper/internal/userdata"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var multipartKind = &providers.Kind{
	Type: "OS::Heat::MultipartMime",
	Doc:  "Joins configs into one message for cloud-init.",
	Pure: true,
	Fields: []providers.Field{
		{Name: "parts", Type: providers.List, Doc: "The parts, in order.", Item: &providers.Field{
			Type: providers.Map, Fields: []providers.Field{
				{Name: "config", Embeds: true, Doc: "Text, or a config resource."},
				{Name: "filename", Doc: "cloud-init runs scripts in the order of their names."},
				{Name: "type", Default: "text", Allowed: []string{"text", "multipart"}, Doc: "multipart splices in the parts of another message."},
				{Name: "subtype", Doc: "The MIME subtype; by default the filename less its extension, or plain."},
			},
		}},
		groupField, nameField,
	},
	Attributes: configAttributes,
	Derive: func(properties, _ value.Value) (value.Value, error) {
		return embeddable(properties, joinParts(part(properties, "parts"))), nil
	},
}

func joinParts(items value.Value) value.Value {
	if items.IsUnknown() {
		return value.Null.DerivedFrom(items)
	}
	var parts []userdata.Part
	var labels []value.Value // they lose their marks in a header, so the message takes them on
	for _, item := range items.Items() {
		labels = append(labels, part(item, "type"), item.Get("filename"), item.Get("subtype"))
		content := userdata.ConfigText(item.Get("config"))
		if plain(item, "type") == "multipart" {
			nested, _ := userdata.Split(content) // Heat drops what is not a message
			parts = append(parts, nested...)
			continue
		}
		subtype, filename := plain(item, "subtype"), plain(item, "filename")
		if subtype == "" {
			subtype = strings.TrimSuffix(filename, path.Ext(filename))
		}
		parts = append(parts, userdata.NewPart(content, subtype, filename))
	}
	return userdata.Join(parts).DerivedFrom(labels...)
}
