package hot

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
	"github.com/damperhq/damper/source/internal/load"
)

// compiler fills in a Program. A location is a clean path within the repository, or a URL.
type compiler struct {
	*Program
	hinter
	options      Options
	files        *load.Loader
	contents     map[string]string   // what get_file gives, by location
	searched     map[*parameter]bool // for the names of templates
	environments []value.Value
}

// IsTemplateName reports whether a type names a nested template.
func IsTemplateName(name string) bool {
	return strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".template")
}

// read reports its faults at pos, where the file is named.
func (c *compiler) read(pos diag.Pos, location string) ([]byte, bool) {
	data, err := c.files.Read(location)
	c.faults.AddAt(pos, "", err)
	return data, err == nil
}

// document reads a file that holds a map, or nothing.
func (c *compiler) document(pos diag.Pos, location, what string) (value.Value, bool) {
	text, ok := c.read(pos, location)
	if !ok {
		return value.Null, false
	}
	document, err := yaml.Parse(location, text)
	if document = document.OrAt(diag.Pos{File: location, Line: 1}); err == nil {
		err = expect(document, what, value.KindMap, value.KindNull)
	}
	c.faults.Add(err)
	return document, err == nil
}

// fileContent evaluates get_file. As with Heat's client, the name is literal and binary content becomes base64.
func (c *compiler) fileContent(from string, name value.Value) value.Value {
	if name.Kind() != value.KindString {
		c.faults.Addf(name.Pos(), "get_file takes a literal file name, not %s", name.Kind())
		return unknown
	}
	location, err := load.Locate(from, name.Text())
	if err != nil {
		c.faults.AddAt(name.Pos(), "", err)
		return unknown
	}
	text, ok := c.read(name.Pos(), location)
	if !ok {
		return unknown
	}
	if _, seen := c.contents[location]; !seen {
		c.contents[location] = asText(string(text))
	}
	return value.String(c.contents[location])
}

// base64Line is how many bytes Python encodes on each line.
const base64Line = 57

func asText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var encoded strings.Builder
	for line := range slices.Chunk([]byte(text), base64Line) {
		encoded.WriteString(base64.StdEncoding.EncodeToString(line) + "\n")
	}
	return encoded.String()
}

// loadTypes compiles the nested templates that a part of t names. As with Heat's client,
// any key "type" counts, because a resource's definition may travel through parameters.
func (c *compiler) loadTypes(t *template, v value.Value) {
	for _, item := range v.Items() {
		c.loadTypes(t, item)
	}
	for _, entry := range v.Entries() {
		switch {
		case entry.Key == "type" && entry.Value.Kind() == value.KindString:
			c.loadType(t, entry.Value)
		case entry.Key == "resource_def" || entry.Key == "resource":
			c.loadComputedTypes(t, entry.Value.Get("type"))
		case entry.Key == "properties" && v.Get("type").Text() == chainType:
			c.loadComputedTypes(t, entry.Value.Get("resources"))
		case entry.Key == "properties" && v.Get("type").Text() == embeddedType:
			c.loadEmbedded(t, entry.Value.Get("template").Get("get_file"))
		}
		c.loadTypes(t, entry.Value)
	}
}

func (c *compiler) loadType(t *template, name value.Value) {
	if !IsTemplateName(name.Text()) {
		return
	}
	location, err := load.Locate(t.file, name.Text())
	if c.faults.AddAt(name.Pos(), "", err); err == nil {
		c.template(name.Pos(), location)
	}
}

// loadComputedTypes compiles the templates that an expression may give, as its own text or as a parameter's.
func (c *compiler) loadComputedTypes(t *template, expression value.Value) {
	for text := range leaves(expression) {
		c.loadType(t, text)
		p := t.parameters[text.Text()]
		if p == nil || c.searched[p] {
			continue
		}
		c.searched[p] = true
		given := []value.Value{c.options.Parameters.Get(p.name)}
		for _, env := range c.environments {
			given = append(given, env.Get("parameters").Get(p.name), env.Get("parameter_defaults").Get(p.name))
		}
		if !slices.ContainsFunc(given, func(v value.Value) bool { return !v.IsNull() }) {
			given = []value.Value{p.fallback}
		}
		for candidate := range leaves(value.List(given...)) {
			for _, name := range split(candidate, ",") {
				c.loadType(t, name.OrAt(text.Pos()))
			}
		}
	}
}
