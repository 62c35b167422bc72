package cloudify

import (
	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/source/cloudify/internal/dsl"
)

// unit is a node or a scaling group. Each copy of it holds copies of the units inside.
type unit struct {
	name   string
	pos    diag.Pos
	node   *dsl.Node // nil for a group
	count  dsl.Count
	inside []*unit

	group     *unit // of which it is a member
	container *unit // of a node
	members   []*unit
}

// nest arranges the nodes and groups into a tree.
func (p *Program) nest() error {
	var all []*unit
	nodes, groups := map[*dsl.Node]*unit{}, map[*dsl.Group]*unit{}
	for _, node := range p.blueprint.Nodes {
		nodes[node] = &unit{name: node.Name, pos: node.Pos, node: node, count: node.Instances, container: nodes[node.Container()]}
		all = append(all, nodes[node])
	}
	for _, group := range p.blueprint.Groups {
		groups[group] = &unit{name: group.Name, pos: group.Pos, count: group.Instances}
		all = append(all, groups[group])
	}
	for _, group := range p.blueprint.Groups {
		for _, node := range group.Nodes {
			groups[group].admit(nodes[node])
		}
		for _, member := range group.Groups {
			groups[group].admit(groups[member])
		}
	}

	parents := map[*unit]*unit{}
	var faults diag.List
	for _, u := range all {
		parent := u.parent()
		for above := parent; above != nil; above = parents[above] {
			if above == u {
				faults.Addf(u.pos, "%s and %s each hold the other, through their members", u.name, parent.name)
				parent = nil
				break
			}
		}
		if parents[u] = parent; parent == nil {
			p.units = append(p.units, u)
		} else {
			parent.inside = append(parent.inside, u)
		}
	}
	return faults.Err()
}

func (u *unit) admit(member *unit) { u.members, member.group = append(u.members, member), u }

// parent returns the unit that u multiplies with: what contains it, unless its group lies in between.
func (u *unit) parent() *unit {
	if container := u.outerContainer(u); container != nil && (u.group == nil || container.within(u.group)) {
		return container
	}
	return u.group
}

// outerContainer returns a node outside of whole that contains u, or one of its members.
func (u *unit) outerContainer(whole *unit) *unit {
	if u.container != nil && !u.container.within(whole) {
		return u.container
	}
	for _, member := range u.members {
		if container := member.outerContainer(whole); container != nil {
			return container
		}
	}
	return nil
}

// within reports whether a node is a member of a group, however indirectly, or is contained in one.
func (u *unit) within(group *unit) bool {
	for node := u; node != nil; node = node.container {
		for outer := node.group; outer != nil; outer = outer.group {
			if outer == group {
				return true
			}
		}
	}
	return false
}
