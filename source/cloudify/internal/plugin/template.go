package plugin

import (
	"encoding/xml"
	"regexp"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/cloudify/internal/dsl"
)

// placeholderUUID is what a template sees as instance_uuid. The object gets one that marks it as the stack's.
const placeholderUUID = "00000000-0000-0000-0000-000000000000"

var uuidElement = regexp.MustCompile(`<uuid>\s*` + placeholderUUID + `\s*</uuid>`)

// document returns the XML that the node's template gives, or null if it has none.
func (t *task) document(o *object, params value.Value) value.Value {
	file, template := or(t.Inputs.Get("template_resource"), t.runtime("template_resource")), or(t.Inputs.Get("template_content"), t.runtime("template_content"))
	name := "template_content"
	switch {
	case file.IsEmpty() && template.IsEmpty() || !t.hasTemplate():
		return value.Null
	case !o.takesXML:
		t.refuse(or(file, template).Pos(), "a template is not supported for a %s", o.noun)
		return value.Null
	case !file.IsEmpty():
		name, template = file.Text(), t.resource(file)
	}
	if o.boots {
		params = templateParams(params)
	}
	text := t.render(name, template, with(params, "instance_uuid", value.String(placeholderUUID)))
	return value.String(uuidElement.ReplaceAllString(text.Reveal().Text(), "")).DerivedFrom(text).At(text.Pos())
}

func (t *task) hasTemplate() bool {
	for _, operation := range t.Node.Operations {
		if operation.Plugin == dsl.Libvirt && slices.ContainsFunc(templateInputs, func(key string) bool { return !operation.Inputs.Get(key).IsEmpty() }) {
			return true
		}
	}
	return false
}

// nameIn returns the name that an XML document gives its object.
func nameIn(document value.Value) value.Value {
	if document.IsUnknown() {
		return value.Unknown("")
	}
	var object struct {
		Name string `xml:"name"`
	}
	if xml.Unmarshal([]byte(document.Reveal().Text()), &object) != nil { // the native kind says what is wrong with it
		return value.Null
	}
	return value.String(strings.TrimSpace(object.Name)).At(document.Pos())
}
