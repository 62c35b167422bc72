package hot

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// template is one compiled file. Each kind of name is also listed in the order of the file.
type template struct {
	file    string
	version version

	parameters map[string]*parameter
	conditions map[string]*expr
	resources  map[string]*resource
	outputs    []output

	parameterNames, resourceNames []string
}

func (t *template) conditionNames() []string { return slices.Collect(maps.Keys(t.conditions)) }

// resource is an entry of the resources section. An absent key is a null literal.
type resource struct {
	name      string
	pos       diag.Pos
	typeName  value.Value // unknown if it is faulty
	dependsOn []value.Value

	condition, properties, metadata, deletionPolicy, updatePolicy, externalID *expr
}

type output struct {
	name             string
	pos              diag.Pos
	condition, value *expr
}

// template compiles the file at location once. It returns nil if the file is no use as a template.
func (c *compiler) template(pos diag.Pos, location string) *template {
	if t, seen := c.templates[location]; seen {
		c.read(pos, location) // a missing file is reported wherever it is named
		return t
	}
	c.templates[location] = nil
	document, ok := c.document(pos, location, "a template")
	if !ok {
		return nil
	}
	t := &template{file: location, parameters: map[string]*parameter{}, conditions: map[string]*expr{}, resources: map[string]*resource{}}
	if t.version, ok = c.version(document); !ok {
		return nil
	}
	c.templates[location] = t
	c.checkKeys(t, document, "a template", map[string]version{"conditions": newton},
		versionKey, "description", "parameter_groups", "parameters", "resources", "outputs")
	for _, entry := range c.section(document, "parameters") {
		t.parameters[entry.Key] = c.parameter(t, entry)
		t.parameterNames = append(t.parameterNames, entry.Key)
	}
	c.checkParameterGroups(t, document.Get("parameter_groups"))
	for _, entry := range c.section(document, "conditions") {
		t.conditions[entry.Key] = c.namedCondition(t, entry)
	}
	for _, entry := range c.section(document, "resources") {
		t.resources[entry.Key] = c.resource(t, entry)
		t.resourceNames = append(t.resourceNames, entry.Key)
	}
	for _, entry := range c.section(document, "outputs") {
		t.outputs = append(t.outputs, c.output(t, entry))
	}
	c.loadTypes(t, document)
	return t
}

func (c *compiler) version(document value.Value) (version, bool) {
	stated := document.Get(versionKey)
	v, ok := parseVersion(stated.Text())
	switch {
	case ok:
	case document.Has(versionKey):
		hint := cmp.Or(diag.Suggest(stated.Text(), versionSpellings()), "; the latest is "+string(wallaby))
		c.faults.Addf(stated.Pos(), "unknown %s %s%s", versionKey, show(stated), hint)
	case document.Has("AWSTemplateFormatVersion") || document.Has("HeatTemplateFormatVersion"):
		c.faults.Add(diag.Unsupportedf(document.Pos(), "templates in the CloudFormation format are not supported"))
	default:
		c.faults.Addf(document.Pos(), "the file is not a template: it has no %s", versionKey)
	}
	return v, ok
}

func (c *compiler) section(document value.Value, name string) []value.Entry {
	if section := document.Get(name); truthy(section) {
		c.faults.Add(expect(section, name, value.KindMap))
	}
	return document.Get(name).Entries()
}

// checkKeys is expectKeys for a map that gained the later keys in later versions.
func (c *compiler) checkKeys(t *template, v value.Value, what string, later map[string]version, valid ...string) {
	for key, since := range later {
		if entry, used := v.Entry(key); used && t.version < since {
			c.faults.Addf(entry.Pos, "%s needs %s %s or later", key, versionKey, since)
		}
		valid = append(valid, key)
	}
	c.faults.Add(expectKeys(v, what, valid...))
}

func (c *compiler) checkParameterGroups(t *template, groups value.Value) {
	if truthy(groups) {
		c.faults.Add(expect(groups, "parameter_groups", value.KindList))
	}
	grouped := map[string]bool{}
	for _, group := range groups.Items() {
		c.faults.AddAt(group.Pos(), "", expect(group.Get("parameters"), "a group's parameters", value.KindList))
		for _, item := range group.Get("parameters").Items() {
			switch name := item.Text(); {
			case t.parameters[name] == nil && !slices.Contains(pseudoParameters, name):
				c.faults.Addf(item.Pos(), "unknown parameter %s%s", show(item), c.hint(name, t.knownParameters))
			case grouped[name]:
				c.faults.Addf(item.Pos(), "parameter %s is in more than one group", name)
			}
			grouped[item.Text()] = true
		}
	}
}

func (c *compiler) namedCondition(t *template, entry value.Entry) *expr {
	condition := c.condition(t, entry.Value)
	if condition.function == nil && condition.literal.Kind() != value.KindBool && !condition.literal.IsUnknown() {
		c.faults.Addf(entry.Pos, "condition %s must be a boolean or a function, not %s", entry.Key, entry.Value.Kind())
		return &expr{literal: unknown}
	}
	return condition
}

func (c *compiler) resource(t *template, entry value.Entry) *resource {
	body, what := entry.Value, "resource "+entry.Key
	c.checkKeys(t, body, what, map[string]version{"condition": newton, "external_id": newton},
		"type", "properties", "metadata", "depends_on", "deletion_policy", "update_policy", "description")
	r := &resource{
		name: entry.Key, pos: entry.Pos, typeName: body.Get("type"), dependsOn: body.Get("depends_on").Items(),
		condition:      c.condition(t, body.Get("condition")),
		properties:     c.expression(t, body.Get("properties")),
		metadata:       c.expression(t, body.Get("metadata")),
		deletionPolicy: c.expression(t, body.Get("deletion_policy")),
		updatePolicy:   c.expression(t, body.Get("update_policy")),
		externalID:     c.expression(t, body.Get("external_id")),
	}
	if r.typeName.Text() == "" {
		c.faults.Addf(entry.Pos, "%s needs a type, written as literal text", what)
		r.typeName = unknown
	}
	if dependsOn := body.Get("depends_on"); dependsOn.Kind() != value.KindList && !dependsOn.IsNull() {
		r.dependsOn = []value.Value{dependsOn}
	}
	r.dependsOn = slices.DeleteFunc(slices.Clone(r.dependsOn), func(name value.Value) bool {
		err := expect(name, "a name in depends_on", value.KindString)
		c.faults.Add(err)
		return err != nil
	})
	if strings.Contains(r.name, "/") {
		c.faults.Addf(entry.Pos, "the name of %s may not contain /", what)
	}
	return r
}

func (c *compiler) output(t *template, entry value.Entry) output {
	body := entry.Value
	keys := expectKeys(body, "output "+entry.Key, "value", "description", "condition")
	if body.Has("value") {
		c.warnings.Add(keys) // Heat lets them pass
	} else {
		c.faults.Add(keys)
		c.faults.Addf(entry.Pos, "output %s needs a value", entry.Key)
	}
	if t.version < newton {
		body = body.Without("condition")
	}
	return output{name: entry.Key, pos: entry.Pos, condition: c.condition(t, body.Get("condition")), value: c.expression(t, body.Get("value"))}
}
