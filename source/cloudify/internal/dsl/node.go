package dsl

import (
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/value"
)

func (r *reader) readNodes() {
	templates := r.sections["node_templates"].Entries()
	for _, e := range templates {
		r.nodes[e.Key] = &Node{Name: e.Key, Pos: e.Pos, TypePos: field(e.Value, "type").Pos}
	}
	for _, e := range templates {
		r.readNode(r.nodes[e.Key], e)
	}
	order := sorter{reader: r, depth: map[*Node]int{}}
	for _, e := range templates {
		order.visit(r.nodes[e.Key])
	}
}

func (r *reader) readNode(n *Node, e value.Entry) {
	what := named("node", n.Name)
	if n.Name == "" || strings.ContainsAny(n.Name, "/[]") {
		r.refuse(e.Pos, `%s is not supported: a name cannot be empty, or hold "/", "[" or "]"`, what)
	}
	sound := r.fields(e, what, "type", "properties", "interfaces", "relationships", "instances", "capabilities", "description")
	t := r.typeOf(r.nodeFamily(), e, what, sound)
	n.Types, n.Unsupported = t.hierarchy, t.open
	n.Properties = r.propertiesOf(t, e, what)
	n.Operations = r.operationsOf(t, e, "interfaces", nodeOperations)
	n.Instances = r.instancesOf(e)
	for _, item := range r.items(e.Value, "relationships") {
		if r.spend(1) {
			r.readRelationship(n, item)
		}
	}
}

func (r *reader) instancesOf(template value.Entry) Count {
	instances, old := template.Value.Entry("instances")
	capabilities := field(template.Value, "capabilities")
	scalable := field(capabilities.Value, "scalable")
	r.since(3, template.Value, "capabilities")
	r.fields(instances, "instances", "deploy")
	r.fields(capabilities, "capabilities", "scalable")
	r.fields(scalable, "scalable", "properties")
	count := r.readCount(field(scalable.Value, "properties"))
	if old && !scalable.Value.IsNull() {
		r.faults.Addf(instances.Pos, "give instances or capabilities.scalable, not both")
	} else if old {
		count.Default = r.readNumber(instances.Value, "deploy", 0, count.Default)
	}
	return count
}

func (r *reader) readRelationship(n *Node, e value.Entry) {
	what := "a relationship of " + named("node", n.Name)
	sound := r.fields(e, what, "type", "target", "properties", "source_interfaces", "target_interfaces")
	t := r.typeOf(r.relationshipFamily(), e, what, sound)
	target := r.text(e.Value, "target")
	relationship := &Relationship{
		Pos: e.Pos, Target: r.nodes[target], Types: t.hierarchy, Properties: r.propertiesOf(t, e, what),
		SourceOperations: r.operationsOf(t, e, "source_interfaces", relationshipOperations),
		TargetOperations: r.operationsOf(t, e, "target_interfaces", relationshipOperations),
	}
	if connection, set := relationship.Properties.Entry("connection_type"); !set {
		relationship.Properties = relationship.Properties.With("connection_type", value.String("all_to_all"))
	} else if !slices.Contains([]string{"all_to_all", "all_to_one"}, connection.Value.Text()) {
		r.faults.Addf(connection.Pos, "connection_type must be all_to_all or all_to_one, not %s", connection.Value)
	}
	switch pos := field(e.Value, "target").Pos; {
	case target == "":
		if sound {
			r.faults.Addf(e.Pos, "%s needs a target", what)
		}
	case relationship.Target == nil:
		if !r.Incomplete {
			r.faults.Addf(pos, "there is no node %q%s", target, r.hint(target, keysOf(r.nodes)))
		}
	case t.hierarchy.Is(ContainedIn) && r.spend(len(n.Relationships)) && n.Container() != nil:
		r.faults.Addf(e.Pos, "node %q is already contained in %q, and can have only one container", n.Name, n.Container().Name)
	default:
		n.Relationships = append(n.Relationships, relationship)
	}
}

// sorter lists each node after its targets, and drops the relationships that close a cycle.
type sorter struct {
	*reader
	trail []string
	depth map[*Node]int // a node's place on the trail, or sorted
}

const sorted = -1

func (s *sorter) visit(n *Node) {
	if _, seen := s.depth[n]; seen {
		return
	}
	s.depth[n], s.trail = len(s.trail), append(s.trail, n.Name)
	n.Relationships = slices.DeleteFunc(n.Relationships, func(relationship *Relationship) bool {
		s.visit(relationship.Target)
		depth := s.depth[relationship.Target]
		if depth != sorted && s.spend(len(s.trail)-depth) {
			s.faults.Addf(relationship.Pos, "relationships form a cycle: %s -> %s", strings.Join(s.trail[depth:], " -> "), s.trail[depth])
		}
		return depth != sorted
	})
	s.depth[n], s.trail = sorted, s.trail[:len(s.trail)-1]
	s.Nodes = append(s.Nodes, n)
}
