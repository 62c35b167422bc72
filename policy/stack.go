package policy

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// The types whose meaning the input spells out.
const (
	neutronGroup  = "OS::Neutron::SecurityGroup"
	neutronRule   = "OS::Neutron::SecurityGroupRule"
	ec2Group      = "AWS::EC2::SecurityGroup"
	neutronPort   = "OS::Neutron::Port"
	floatingIP    = "OS::Neutron::FloatingIP"
	novaServer    = "OS::Nova::Server"
	novaFlavor    = "OS::Nova::Flavor"
	libvirtDomain = "Damper::Libvirt::Domain"
	libvirtSeed   = "Damper::Libvirt::CloudInit"
	operationType = "Damper::Cloudify::Operation"
)

// stack is an Input with the indexes that the fields of the input are made from.
type stack struct {
	Input
	live    bool
	nodes   map[graph.Address]*graph.Node
	managed []*graph.Node // neither barriers nor external
	groups  index
	sources sources
	shared  map[string]*ast.Term

	origins         func() origins
	ports           func() []port
	allScripts      func() []script
	allLeaks        func() []leak
	unhiddenSecrets func() []value.Value
}

func newStack(input Input) *stack {
	s := &stack{Input: input, nodes: make(map[graph.Address]*graph.Node, len(input.Nodes)), sources: newSources(input.Files), shared: map[string]*ast.Term{}}
	for _, node := range input.Nodes {
		if s.nodes[node.Address] = node; node.Type != graph.Barrier && node.ExternalID.IsNull() {
			s.managed = append(s.managed, node)
		}
	}
	s.groups = s.index(neutronGroup, ec2Group)
	s.origins, s.ports, s.allScripts = sync.OnceValue(s.indexOrigins), sync.OnceValue(s.findPorts), sync.OnceValue(s.findScripts)
	s.allLeaks, s.unhiddenSecrets = sync.OnceValue(s.findLeaks), sync.OnceValue(s.findUnhiddenSecrets)
	return s
}

func (s *stack) ofType(types ...string) (nodes []*graph.Node) {
	for _, node := range s.managed {
		if slices.Contains(types, node.Type) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (s *stack) hasNetworking() bool {
	return slices.ContainsFunc(s.managed, func(node *graph.Node) bool {
		return strings.HasPrefix(node.Type, "OS::Neutron::") || node.Type == ec2Group || node.Type == novaServer
	})
}

// written returns a resource's properties as its template gave them.
func (s *stack) written(node *graph.Node) value.Value {
	if properties, ok := s.Written[node.Address]; ok {
		return properties
	}
	return node.Properties
}

// index finds resources of some types by the Key of any value that refers to one.
type index map[string]*graph.Node

func (s *stack) index(types ...string) index {
	found := index{}
	for _, node := range s.Nodes {
		if !slices.Contains(types, node.Type) {
			continue
		}
		found[value.Unknown(string(node.Address)).Key()] = node
		for _, alias := range []value.Value{node.Properties.Get("name"), node.ExternalID, value.String(s.IDs[node.Address])} {
			if alias.IsKnown() && !alias.IsEmpty() {
				found[alias.Key()] = node
			}
		}
	}
	return found
}

// name returns what rules call the target of a reference, and whether there is sure to be one.
// Those that cannot be shown are told apart by where they were written.
func (x index) name(reference value.Value) (string, bool) {
	switch node := x[reference.Key()]; {
	case node != nil:
		return string(node.Address), true
	case !reference.IsKnown():
		return cmp.Or(reference.Ref(), value.Placeholder+" "+reference.Pos().String()), false
	case reference.HasSecret():
		return value.Mask + " " + reference.Pos().String(), true
	}
	return reference.PythonText().Text(), true
}
