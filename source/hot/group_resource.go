package hot

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// resourceGroup is OS::Heat::ResourceGroup: numbered copies of one definition.
type resourceGroup struct {
	*group
	// removed maps the name of each member that a removal policy took out to the name or ID that the policy gave.
	removed value.Value
}

const shortestIndexVar = 3

func expandResourceGroup(base *group) instance {
	g := &resourceGroup{group: base}
	g.check(expectKeys(g.properties, g.kind, "count", "index_var", "resource_def", "removal_policies", "removal_policies_mode"))
	template := g.required(g.properties, "resource_def", value.KindMap)
	g.check(expectKeys(template, "resource_def", "type", "properties", "metadata"))
	member := definition{
		typeName: g.required(template, "type", value.KindString),
		metadata: g.property(template, "metadata", value.KindMap),
	}
	properties := withoutNulls(g.property(template, "properties", value.KindMap))

	indexVar := g.property(g.properties, "index_var", value.KindString)
	if indexVar.Kind() == value.KindString && indexVar.Len() < shortestIndexVar {
		g.check(diag.Errorf(indexVar.Pos(), "index_var must be at least %d characters long", shortestIndexVar))
	}
	count := g.integer(g.properties, "count", 0, 1)
	g.shapeless = g.shapeless || g.properties.Get("count").IsUnknown() || indexVar.IsUnknown()
	g.readUpdatePolicy(count)
	g.readRemovalPolicies(count)

	g.open(value.Map().With("removed", g.removed))
	for index, count := 0, g.size(count); len(g.names) < count && !g.halted; index++ {
		name := strconv.Itoa(index)
		if g.removed.Has(name) {
			continue
		}
		var s substitution
		if member.properties = s.apply(properties, cmp.Or(plain(indexVar), "%index%"), value.String(name)); s.err != nil {
			g.halt(g.pos, "%v", s.err)
		}
		g.admit(g.pos, member.properties)
		g.add(name, member)
	}
	return g.close(g)
}

// withoutNulls lets a member that is a nested stack fall back on its parameters' defaults.
func withoutNulls(properties value.Value) value.Value {
	var nulls []string
	for _, entry := range properties.Entries() {
		if entry.Value.IsNull() {
			nulls = append(nulls, entry.Key)
		}
	}
	if nulls == nil {
		return properties
	}
	return properties.Without(nulls...)
}

// readRemovalPolicies adds what the policies name to the members that earlier ones removed.
func (g *resourceGroup) readRemovalPolicies(count int) {
	policies := g.property(g.properties, "removal_policies", value.KindList)
	mode := g.property(g.properties, "removal_policies_mode", value.KindString)
	if mode.Kind() == value.KindString && plain(mode) != "append" && plain(mode) != "update" {
		g.check(diag.Errorf(mode.Pos(), "removal_policies_mode must be append or update, not %s", show(mode)))
	}
	g.shapeless = g.shapeless || !policies.IsKnown() || mode.IsUnknown()

	var removed []value.Entry
	var ids []value.Value
	listed := map[string]bool{}
	for _, policy := range policies.Items() {
		g.check(expectKeys(policy, "a removal policy", "resource_list"))
		for _, item := range g.property(policy, "resource_list", value.KindList).Items() {
			text := plain(item.PythonText())
			if index, err := strconv.Atoi(text); err == nil && strconv.Itoa(index) == text {
				removed = append(removed, value.Entry{Key: text, Value: value.String(text)})
			} else if text != "" && item.IsKnown() {
				ids = append(ids, item)
			}
			listed[text] = true
		}
	}
	// An ID names nothing once its member is gone, so the name that it stood for is kept while the ID is listed.
	_, recorded := g.world.Recall(g.address.Start())
	for _, entry := range recorded.Get("removed").Entries() {
		if plain(mode) != "update" || listed[plain(entry.Value)] {
			removed = append(removed, entry)
		}
	}
	if len(ids) > 0 {
		removed = append(removed, g.membersWithIDs(listed, count+len(listed)+recorded.Get("removed").Len())...)
	}
	slices.SortStableFunc(removed, func(a, b value.Entry) int { return cmp.Compare(a.Key, b.Key) })
	g.removed = value.Map(removed...)
	if !recorded.IsNull() {
		g.warnOfStrangers(ids, removed)
	}
}

// warnOfStrangers matters because after a mistyped ID a smaller count drops the highest member instead.
func (g *resourceGroup) warnOfStrangers(ids []value.Value, removed []value.Entry) {
	matched := map[string]bool{}
	for _, entry := range removed {
		matched[plain(entry.Value)] = true
	}
	for _, id := range ids {
		if !matched[plain(id)] {
			g.world.Warn(diag.Errorf(id.OrAt(g.pos).Pos(), "the removal policy names %s, which is no member of %s", show(id), g.address))
		}
	}
}

// membersWithIDs finds recorded members by their references. All have indices below limit, or follow one that exists.
func (g *resourceGroup) membersWithIDs(ids map[string]bool, limit int) (found []value.Entry) {
	arns := map[string]string{} // by the stack ID that ends them
	for id := range ids {
		arns[id[strings.LastIndex(id, "/")+1:]] = id
	}
	for index := 0; index < min(limit, maxResources) && g.spend(g.pos, nodeWeight*nodeWeight); index++ {
		address := g.memberAddress(strconv.Itoa(index))
		id, properties := g.world.Recall(address)
		if g.exists(address) {
			limit = max(limit, index+2)
		}
		for _, reference := range []string{plain(id), plain(properties.Get(referenceOutput)), arns[g.nestedID(address)]} {
			if reference != "" && ids[reference] {
				found = append(found, value.Entry{Key: strconv.Itoa(index), Value: value.String(reference)})
			}
		}
	}
	return found
}

func (g *resourceGroup) attribute(name string, path []value.Value) (value.Value, error) {
	switch name {
	case "refs_map":
		return descend(g.references(), path), nil
	case "removed_rsrc_list":
		return descend(value.Strings(g.removed.Keys()...), path), nil
	}
	return g.group.attribute(name, path)
}

func (g *resourceGroup) attributes() value.Value {
	return g.group.attributes().With("refs_map", g.references()).With("removed_rsrc_list", value.Strings(g.removed.Keys()...))
}
