package hot

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// scalingGroup is OS::Heat::AutoScalingGroup. Its size changes on signals, so the world keeps it:
// the group opens with a resource of its own type, in place of a barrier.
type scalingGroup struct {
	*group
	sizer instance
}

func expandScalingGroup(base *group) instance {
	g := &scalingGroup{group: base}
	template := g.required(g.properties, "resource", value.KindMap)
	ignored := expectKeys(template, "resource", "type", "properties", "metadata", "deletion_policy", "update_policy", "description", "depends_on")
	for _, fault := range diag.Split(ignored) {
		g.world.Warn(diag.Errorf(fault.Pos, "%s (ignored, as in Heat)", fault.Message))
	}
	member := definition{
		typeName:     g.required(template, "type", value.KindString),
		properties:   g.property(template, "properties", value.KindMap),
		metadata:     g.property(template, "metadata", value.KindMap),
		updatePolicy: g.property(template, "update_policy", value.KindMap),
	}
	var err error
	member.retained, err = retains(g.property(template, "deletion_policy", value.KindString), wallaby)
	g.check(err)

	node := g.node(g.definition, g.kind)
	if node.Address = g.address.Start(); !g.properties.IsUnknown() {
		node.Properties = node.Properties.Without("resource", "rolling_updates")
	}
	g.sizer = g.place(node)
	size, err := g.sizer.attribute("current_size", nil)
	g.check(err)
	count, known := toInt(size)
	g.shapeless = g.shapeless || !known
	g.batches.update = g.readPace(g.properties.Get("rolling_updates"), count, "min_in_service")
	g.batches.rolling = !g.properties.Get("rolling_updates").IsNull()

	count = g.size(count)
	first := g.placeRoster(count)
	member.needs = []graph.Address{g.roster()}
	for index := range count {
		g.add(strconv.Itoa(first+index), member)
	}
	g.close(g)
	return g // even if it is shapeless: scaling policies need only its ID
}

func (g *scalingGroup) roster() graph.Address { return g.address.Roster() }

// placeRoster returns the number of the oldest member, and records the range. Members are numbered
// in the order of their making, so that a group which shrinks can drop the oldest, as Heat does.
func (g *scalingGroup) placeRoster(count int) (first int) {
	_, recorded := g.world.Recall(g.roster())
	first, end := int(recorded.Get("first").Int()), int(recorded.Get("end").Int())
	if !g.shapeless {
		// A member that is dropped but not yet deleted comes back first, so reverting a commit loses nothing.
		for first > 0 && end-first < count && g.lingers(g.memberAddress(strconv.Itoa(first-1))) {
			first--
		}
		first = max(first, end-count)
		end = first + count
	}
	memory := value.Map().With("first", value.Int(first)).With("end", value.Int(end))
	g.place(g.barrier(g.definition, g.roster(), []graph.Address{g.address.Start()}, memory))
	return first
}

// lingers reports whether any of a member is left. A nested stack's opening barrier is the last to go.
func (g *scalingGroup) lingers(member graph.Address) bool {
	return g.exists(member) || g.exists(member.Start())
}

// oldest finds a member by its rank in age, which is what resource.N means here.
func (g *scalingGroup) oldest(rank string) instance {
	if index, err := strconv.Atoi(rank); err == nil && index >= 0 && index < len(g.names) {
		return g.members[g.names[index]]
	}
	return nil
}

func (g *scalingGroup) reference() value.Value { return g.sizer.reference() }

func (g *scalingGroup) attribute(name string, path []value.Value) (value.Value, error) {
	switch {
	case g.shapeless:
		return unknown, nil
	case name == "current_size":
		return value.Int(len(g.names)), nil
	case name == "refs":
		return g.group.attribute(name, path)
	case name == "refs_map":
		return descend(g.references(), path), nil
	case name == "outputs":
		return g.attributeByMember(path)
	case name == "outputs_list":
		each, err := g.attributeByMember(path)
		return valuesOf(each), err
	case strings.HasPrefix(name, memberPrefix):
		return memberAttribute(name, path, g.oldest)
	}
	hint := diag.Suggest(name, []string{"current_size", "refs", "refs_map", "outputs", "outputs_list"})
	return unknown, fmt.Errorf("%s has no attribute %q%s", g.kind, name, hint)
}

func (g *scalingGroup) attributes() value.Value {
	if g.shapeless {
		return unknown
	}
	return g.group.attributes().With("refs_map", g.references()).With("current_size", value.Int(len(g.names)))
}
