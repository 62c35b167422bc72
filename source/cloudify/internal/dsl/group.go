package dsl

import (
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

const scalingPolicy = "cloudify.policies.scaling"

// scaling is the groups that scaling policies target, while their members are checked.
type scaling struct {
	*reader
	groups map[string]*Group
	parent map[string]*Group // by the name of a member, which is a node or a group
}

func (r *reader) readGroups() {
	s := scaling{reader: r, groups: map[string]*Group{}, parent: map[string]*Group{}}
	for _, e := range r.sections["policies"].Entries() {
		s.readPolicy(e)
	}
	for _, e := range r.sections["groups"].Entries() {
		s.readGroup(e)
	}
	for _, group := range r.Groups {
		group.Nodes = slices.DeleteFunc(group.Nodes, s.followsContainer)
	}
	for _, group := range r.Groups {
		if !r.Incomplete { // a relationship of an unknown type may contain a node
			s.checkContainers(group)
		}
	}
}

func (s *scaling) readPolicy(e value.Entry) {
	what := named("policy", e.Key)
	if !s.fields(e, what, "type", "properties", "targets") {
		return
	}
	switch kind := s.text(e.Value, "type"); {
	case kind == "":
		s.faults.Addf(e.Pos, "%s needs a type", what)
	case kind != scalingPolicy:
		s.refuse(e.Pos, "%s has the type %s, which is not supported; only %s is", what, kind, scalingPolicy)
		return
	case e.Value.Get("targets").IsEmpty():
		s.faults.Addf(e.Pos, "%s needs targets", what)
	}
	count := s.readCount(field(e.Value, "properties"))
	for _, target := range s.items(e.Value, "targets") {
		name := target.Value.PythonText().Text()
		switch definition, defined := s.sections["groups"].Entry(name); {
		case !defined && s.Incomplete:
		case !defined:
			s.faults.Addf(target.Pos, "a policy's target must be a group, and there is no group %q%s", name, s.hint(name, s.sections["groups"].Keys))
		case s.groups[name] != nil:
			s.faults.Addf(target.Pos, "group %q already has a scaling policy", name)
		case s.nodes[name] == nil:
			s.groups[name] = &Group{Name: name, Pos: definition.Pos, Instances: count}
		}
	}
}

func (r *reader) readCount(properties value.Entry) Count {
	r.fields(properties, "properties", "default_instances", "min_instances", "max_instances")
	count := Count{
		Default: r.readNumber(properties.Value, "default_instances", 0, value.Int(1)),
		Min:     r.readNumber(properties.Value, "min_instances", 0, value.Int(0)),
		Max:     value.Int(-1),
	}
	if properties.Value.Get("max_instances").Text() != "UNBOUNDED" {
		count.Max = r.readNumber(properties.Value, "max_instances", -1, count.Max)
	}
	return count
}

// readNumber returns a whole number or a call.
func (r *reader) readNumber(parent value.Value, key string, least int64, fallback value.Value) value.Value {
	switch e := field(parent, key); {
	case IsCall(e.Value) || e.Value.Kind() == value.KindInt && e.Value.Int() >= least && e.Value.Float() == float64(e.Value.Int()):
		return e.Value
	case !e.Value.IsNull():
		r.faults.Addf(e.Pos, "%s must be a whole number from %d up, not %s", key, least, e.Value)
	}
	return fallback
}

func (s *scaling) readGroup(e value.Entry) {
	what, group := named("group", e.Key), s.groups[e.Key]
	if s.fields(e, what, "members", "policies") && e.Value.Get("members").IsEmpty() {
		s.faults.Addf(e.Pos, "%s needs members", what)
	}
	if s.nodes[e.Key] != nil {
		s.faults.Addf(e.Pos, "%s has the name of a node", what)
	}
	for _, policy := range s.entries(e.Value, "policies") {
		s.refuse(policy.Pos, "%s of %s is not supported: it needs a manager's policy engine", named("policy", policy.Key), what)
	}
	for _, member := range s.items(e.Value, "members") {
		name := member.Value.PythonText().Text()
		if s.nodes[name] == nil && !s.sections["groups"].Has(name) {
			if !s.Incomplete {
				s.faults.Addf(member.Pos, "there is no node or group %q%s", name, s.hint(name, keysOf(s.nodes)))
			}
		} else if group != nil && s.spend(1) {
			s.join(group, name, member.Pos)
		}
	}
	if group != nil {
		s.Groups = append(s.Groups, group)
	}
}

func (s *scaling) join(group *Group, member string, pos diag.Pos) {
	switch inner := s.groups[member]; {
	case s.parent[member] == group:
	case s.parent[member] != nil:
		s.faults.Addf(pos, "%q is already in the scaling group %q, and can be in only one", member, s.parent[member].Name)
	case s.nodes[member] != nil:
		s.parent[member], group.Nodes = group, append(group.Nodes, s.nodes[member])
	case inner == nil:
		s.faults.Addf(pos, "group %q is a member of a scaling group, so it needs a scaling policy too", member)
	case s.isWithin(group.Name, inner) || inner == group:
		s.faults.Addf(pos, "group %q is a member of itself", member)
	default:
		s.parent[member], group.Groups = group, append(group.Groups, inner)
	}
}

// isWithin reports whether a node or group is a member of a group, directly or not.
func (s *scaling) isWithin(member string, group *Group) bool {
	for outer := s.parent[member]; outer != nil; outer = s.parent[outer.Name] {
		if s.spend(1); outer == group {
			return true
		}
	}
	return false
}

// followsContainer reports whether a member multiplies with its container, which is in the same group.
func (s *scaling) followsContainer(n *Node) bool {
	for container := n.Container(); container != nil && s.spend(1); container = container.Container() {
		if s.isWithin(container.Name, s.parent[n.Name]) {
			return true
		}
	}
	return false
}

// checkContainers faults a group whose copies would have no one place: some members are contained
// in a node outside it, and others are not within the same outermost node.
func (s *scaling) checkContainers(group *Group) {
	outermost := func(n *Node) (top *Node) {
		for n = n.Container(); n != nil && s.spend(1); n = n.Container() {
			top = n
		}
		return top
	}
	for _, n := range group.Nodes {
		if first := group.Nodes[0]; outermost(n) != outermost(first) {
			s.faults.Addf(group.Pos, "nodes %q and %q scale together in group %q, so they must be contained in the same node, or in none", first.Name, n.Name, group.Name)
			return
		}
	}
}
