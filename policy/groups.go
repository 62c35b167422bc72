package policy

import (
	"cmp"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// groupIndex finds the stack's security groups by the Key of any value that refers to one.
type groupIndex map[string]graph.Address

func indexGroups(input *Input) groupIndex {
	index := groupIndex{}
	for _, node := range input.Nodes {
		if node.Type != neutronGroup && node.Type != ec2Group {
			continue
		}
		index[value.Unknown(string(node.Address)).Key()] = node.Address
		for _, alias := range []value.Value{node.Properties.Get("name"), node.ExternalID, value.String(input.IDs[node.Address])} {
			if alias.IsKnown() && !alias.IsEmpty() {
				index[alias.Key()] = node.Address
			}
		}
	}
	return index
}

// name returns what rules call a group, and whether the reference is sure to be to one.
func (index groupIndex) name(reference value.Value) (string, bool) {
	if address, ok := index[reference.Key()]; ok {
		return string(address), true
	}
	if reference.IsKnown() {
		return reference.PythonText().Text(), true
	}
	return cmp.Or(reference.Ref(), value.Placeholder), false
}
