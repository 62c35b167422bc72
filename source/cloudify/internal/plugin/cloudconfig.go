package plugin

import (
	"encoding/base64"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
)

func (t *task) cloudConfig() {
	config := t.merged("resource_config")
	if files := config.Get("write_files"); files.Kind() == value.KindList {
		config = config.With("write_files", files.Transform(t.withContent))
	}
	text := yaml.Dump(config)
	if header := get(t.Properties, "header"); !header.IsEmpty() {
		text = value.Concat(header, value.String("\n"), text)
	}
	if encode := get(t.Properties, "encode_base64"); encode.IsUnknown() || isTrue(encode) {
		text = value.String(base64.StdEncoding.EncodeToString([]byte(text.Reveal().Text()))).DerivedFrom(text, encode)
	}
	t.set("resource_config", config)
	t.set("cloud_config", text)
	t.set("json_config", config.PythonJSON())
}

// withContent fills in an item of write_files whose content names a file of the blueprint.
func (t *task) withContent(file value.Value) value.Value {
	content := file.Get("content")
	if content.Get("resource_type").Text() != "file_resource" {
		return file
	}
	name := content.Get("resource_name")
	if name.IsEmpty() {
		t.faults.Addf(content.Pos(), "a file_resource needs a resource_name")
	}
	text := t.resource(name)
	if variables := content.Get("template_variables"); variables.IsUnknown() || !variables.IsEmpty() && t.is(variables, "template_variables", value.KindMap) {
		text = t.render(name.Text(), text, variables)
	}
	return file.With("content", text)
}
