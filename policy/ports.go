package policy

import (
	"slices"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// port is a network interface: a resource of its own, or one that is made for a server.
type port struct {
	server   graph.Address // empty if none of the stack's has it
	groups   []string      // sorted
	floating bool
}

func (s *stack) findPorts() (ports []port) {
	declared, attached, floating := s.index(neutronPort), map[graph.Address]bool{}, s.floatingTargets()
	for _, server := range s.ofType(novaServer) {
		nics := server.Properties.Get("networks").Items()
		if len(nics) == 0 {
			nics = []value.Value{value.Null} // Nova chooses a network
		}
		for _, nic := range nics {
			p := port{server: server.Address, floating: floating[server.Address] || !nic.Get("floating_ip").IsEmpty()}
			if node := declared[nic.Get("port").Key()]; node != nil {
				p.groups, p.floating, attached[node.Address] = s.groupsOf(node), p.floating || floating[node.Address], true
			} else if nic.Get("port").IsEmpty() {
				p.groups = s.groupsOf(server)
			}
			ports = append(ports, p)
		}
	}
	for _, node := range s.ofType(neutronPort) {
		if !attached[node.Address] {
			ports = append(ports, port{groups: s.groupsOf(node), floating: floating[node.Address]})
		}
	}
	return ports
}

func (s *stack) groupsOf(node *graph.Node) (groups []string) {
	references := node.Properties.Get("security_groups")
	if references.IsNull() {
		return []string{"default"}
	}
	for _, reference := range references.Items() {
		name, _ := s.groups.name(reference)
		groups = append(groups, name)
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// floatingTargets returns the ports and servers that floating IPs point at.
func (s *stack) floatingTargets() map[graph.Address]bool {
	targets, candidates := map[graph.Address]bool{}, s.index(neutronPort, novaServer)
	for _, node := range s.ofType(floatingIP, "OS::Neutron::FloatingIPAssociation", "OS::Nova::FloatingIPAssociation") {
		for _, key := range []string{"port_id", "server_id"} {
			if target := candidates[node.Properties.Get(key).Key()]; target != nil {
				targets[target.Address] = true
			} else if node.Properties.Has(key) {
				// A port that Nova made is known only as an attribute of its server.
				for _, need := range node.Needs {
					targets[need] = targets[need] || s.nodes[need] != nil && s.nodes[need].Type == novaServer
				}
			}
		}
	}
	return targets
}
