package hot

import (
	"strconv"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// expandChain expands OS::Heat::ResourceChain: one member for each of a list of types, made in turn.
func expandChain(g *group) instance {
	g.check(expectKeys(g.properties, g.kind, "resources", "concurrent", "resource_properties"))
	types := g.required(g.properties, "resources", value.KindList)
	properties := g.property(g.properties, "resource_properties", value.KindMap)
	given := g.properties.Get("concurrent")
	concurrent, ok := toBoolean(given)
	if !ok && !given.IsNull() && !given.IsUnknown() {
		g.check(diag.Errorf(given.Pos(), "concurrent must be a boolean, not %s", show(given)))
	}
	if !concurrent.Bool() {
		g.batches = batches{create: pace{size: 1}, update: pace{size: 1}}
	}
	g.shapeless = g.shapeless || types.IsUnknown()

	g.open(value.Map())
	for i, typeName := range types.Items() {
		if g.check(expect(typeName, "each of resources", value.KindString)) {
			g.add(strconv.Itoa(i), definition{typeName: typeName, properties: properties})
		}
	}
	return g.close(g)
}
