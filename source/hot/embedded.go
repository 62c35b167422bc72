package hot

import (
	"fmt"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/internal/load"
)

const (
	embeddedType = "OS::Heat::Stack"
	// ownRegion is the collection that holds only the region in which the stack is built.
	ownRegion = "keystone.own_region"
)

// embedding is the text of a template, as get_file gives it to the file that asks.
type embedding struct{ in, text string }

// loadEmbedded compiles the template that an OS::Heat::Stack in t reads with get_file.
func (c *compiler) loadEmbedded(t *template, name value.Value) {
	location, err := load.Locate(t.file, name.Text())
	if name.Kind() != value.KindString || err != nil {
		return // get_file reports it
	}
	c.embeddings[embedding{t.file, c.fileContent(t.file, name).Text()}] = c.template(name.Pos(), location)
}

// embedded is OS::Heat::Stack: a nested template that takes parameters, and gives its outputs as one attribute.
type embedded struct{ *nested }

func expandEmbedded(g *group) instance {
	g.check(expectKeys(g.properties, g.kind, "template", "parameters", "timeout", "context"))
	g.checkContext(g.property(g.properties, "context", value.KindMap))
	text := g.required(g.properties, "template", value.KindString)
	t, loaded := g.embeddings[embedding{g.file, text.Text()}]
	if !loaded && !text.IsUnknown() {
		g.check(diag.Unsupportedf(text.Pos(), "the template of an %s must come straight from get_file", g.kind))
	}

	inner := *g.definition
	inner.properties, inner.takesParameters = g.property(g.properties, "parameters", value.KindMap), true
	if minutes := g.integer(g.properties, "timeout", 0, 0); minutes > 0 {
		inner.in.timeout = time.Duration(minutes) * time.Minute
	}
	placed := g.nest(&inner, t, "")
	if n, ok := placed.(*nested); ok {
		return embedded{n}
	}
	return placed
}

func (g *group) checkContext(context value.Value) {
	const remedy = "declare it as a stack with a cloud of its own"
	for _, entry := range context.Entries() {
		switch {
		case entry.Value.IsEmpty():
		case entry.Key != "region_name":
			g.check(diag.Unsupportedf(entry.Pos, "context.%s is not supported; %s", entry.Key, remedy))
		default:
			if err := g.world.Exists(ownRegion, entry.Value); err != nil {
				g.check(diag.Unsupportedf(entry.Pos, "%v; %s", err, remedy))
			}
		}
	}
}

func (e embedded) reference() value.Value { return e.arn() }

func (e embedded) attributes() value.Value {
	return value.Of(map[string]any{"stack_name": e.identity.Name, "outputs": e.outputs})
}

func (e embedded) attribute(name string, path []value.Value) (value.Value, error) {
	all := e.attributes()
	if !all.Has(name) && name != "show" {
		return unknown, fmt.Errorf("%s has no attribute %q%s", embeddedType, name, e.hint(name, all.Keys))
	}
	return descend(all.Get(name), path), nil
}
