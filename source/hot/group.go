package hot

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// The types that are expanded here, where all others go to the world.
const (
	resourceGroupType = "OS::Heat::ResourceGroup"
	chainType         = "OS::Heat::ResourceChain"
	scalingGroupType  = "OS::Heat::AutoScalingGroup"
)

// deploymentGroups gives the type of each one's members.
var deploymentGroups = map[string]string{
	"OS::Heat::SoftwareDeploymentGroup":   softwareDeploymentType,
	"OS::Heat::SoftwareDeployments":       softwareDeploymentType,
	"OS::Heat::StructuredDeploymentGroup": structuredDeploymentType,
	"OS::Heat::StructuredDeployments":     structuredDeploymentType,
}

// Types lists the types of group, which the compiler expands into their members.
func Types() []string {
	types := []string{resourceGroupType, chainType, scalingGroupType}
	for name := range deploymentGroups {
		types = append(types, name)
	}
	slices.Sort(types)
	return types
}

func expanderOf(typeName string) func(*group) instance {
	switch {
	case typeName == resourceGroupType:
		return expandResourceGroup
	case typeName == chainType:
		return expandChain
	case typeName == scalingGroupType:
		return expandScalingGroup
	case typeName == embeddedType:
		return expandEmbedded
	case deploymentGroups[typeName] != "":
		return expandDeploymentGroup
	}
	return nil
}

// group is what all kinds of group share: members between two barriers.
type group struct {
	*expansion
	*definition
	kind   string
	inside scope
	// shapeless means that the members are not known yet. An offline check then places one sample.
	shapeless bool
	batches   batches

	names   []string
	members map[string]instance
}

func (x *expansion) newGroup(d *definition, kind string) *group {
	return &group{expansion: x, definition: d, kind: kind, inside: x.inner(d, ""), shapeless: d.properties.IsUnknown(), members: map[string]instance{}}
}

// check reports a fault in the group's properties, which leaves its shape unknown.
func (g *group) check(err error) bool {
	if err != nil {
		g.fault(g.pos, g.address, err)
		g.shapeless = true
	}
	return err == nil
}

// property returns a key of m that is null or of the kind. Otherwise it returns an unknown.
func (g *group) property(m value.Value, key string, kind value.Kind) value.Value {
	if m.IsUnknown() || !g.check(expect(m.Get(key), key, kind, value.KindNull)) {
		return unknown
	}
	return m.Get(key)
}

func (g *group) required(m value.Value, key string, kind value.Kind) value.Value {
	v := g.property(m, key, kind)
	if v.IsNull() {
		g.check(diag.Errorf(m.Pos(), "property %s is required", key))
		return unknown
	}
	return v
}

// integer reads a property that is least or more. One that is unknown or faulty reads as the fallback.
func (g *group) integer(m value.Value, key string, least, fallback int) int {
	v := m.Get(key)
	n, ok := toInt(v)
	switch {
	case v.IsNull() || v.IsUnknown():
		return fallback
	case !ok || n < least:
		g.check(diag.Errorf(v.Pos(), "%s must be an integer of at least %d, not %s", key, least, show(v)))
		return fallback
	}
	return n
}

// size returns how many members to place, of the count that is asked for.
func (g *group) size(count int) int {
	switch {
	case g.shapeless && g.allowUnset:
		g.inside = g.inside.sampling()
		return 1
	case g.shapeless:
		return 0
	case len(g.taken)+count > maxResources:
		g.halt(g.pos, "the stack has more than the limit of %d resources", maxResources)
		return 0
	}
	return count
}

func (g *group) open(memory value.Value) {
	g.place(g.barrier(g.definition, g.address.Start(), g.needs, memory))
}

func (g *group) memberAddress(name string) graph.Address {
	return g.address + "[" + graph.Address(name) + "]"
}

// add places a member, of which the caller gives the type and the properties.
func (g *group) add(name string, member definition) {
	member.in, member.name, member.address, member.file = g.inside, name, g.memberAddress(name), g.file
	member.pos = member.typeName.OrAt(g.pos).Pos()
	member.needs = slices.Concat(member.needs, g.awaited(name), []graph.Address{g.address.Start()})
	if g.batches.rolling {
		member.in.member = member.address
	}
	before := len(g.nodes)
	g.names, g.members[name] = append(g.names, name), g.instantiate(&member)
	g.finish(member.address, g.nodes[before:])
}

// close places the closing barrier, and returns the group as functions see it.
func (g *group) close(as instance) instance {
	needs := append(slices.Concat(g.batches.ends...), g.address.Start())
	node := g.barrier(g.definition, g.address, needs, value.Map())
	node.Deferred = g.shapeless
	if g.place(node); g.shapeless {
		return undecided{}
	}
	return as
}

func (g *group) reference() value.Value { return value.String(g.inside.identity.ID) }

func (g *group) member(name string) instance { return g.members[name] }

// byMember returns a map of what read gives for each member.
func (g *group) byMember(read func(instance) (value.Value, error)) (value.Value, error) {
	entries := make([]value.Entry, len(g.names))
	if !g.spend(g.pos, len(entries)*nodeWeight) {
		return unknown, nil
	}
	for i, name := range g.names {
		v, err := read(g.members[name])
		if err != nil {
			return unknown, err
		}
		entries[i] = value.Entry{Key: name, Value: v}
	}
	return value.Map(entries...), nil
}

func (g *group) references() value.Value {
	references, _ := g.byMember(func(member instance) (value.Value, error) { return member.reference(), nil })
	return references
}

func (g *group) attributeByMember(path []value.Value) (value.Value, error) {
	if len(path) == 0 {
		return unknown, errors.New("the name of the members' attribute must follow")
	}
	return g.byMember(func(member instance) (value.Value, error) { return attributeAt(member, path) })
}

func valuesOf(m value.Value) value.Value {
	items := make([]value.Value, len(m.Entries()))
	for i, entry := range m.Entries() {
		items[i] = entry.Value
	}
	return value.List(items...)
}

// attribute gives the attributes that a ResourceGroup and a ResourceChain share.
func (g *group) attribute(name string, path []value.Value) (value.Value, error) {
	switch {
	case name == "refs":
		return descend(valuesOf(g.references()), path), nil
	case name == "attributes":
		return g.attributeByMember(path)
	case strings.HasPrefix(name, memberPrefix):
		return memberAttribute(name, path, g.member)
	}
	each, err := g.byMember(func(member instance) (value.Value, error) { return member.attribute(name, path) })
	if err != nil {
		return unknown, fmt.Errorf("in the members of %s: %w", g.name, err)
	}
	return valuesOf(each), nil
}

func (g *group) attributes() value.Value { return value.Map().With("refs", valuesOf(g.references())) }
