package cloudify

import (
	"fmt"
	"slices"
	"testing"

	"github.com/damperhq/damper/internal/value"
)

func FuzzExpand(f *testing.F) {
	f.Add(fmt.Sprintf(machine, 1024, "default"))
	f.Add(`inputs: {i: {default: {k: [1, 2]}}}
node_types: {t: {derived_from: cloudify.nodes.Root, properties: {p: {default: {concat: [a, {get_input: [i, k, 0]}]}}}}}
node_templates:
  a: {type: t, instances: {deploy: 2}}
  b: {type: t, properties: {p: {get_property: [a, p]}}, relationships: [{type: cloudify.relationships.connected_to, target: a}]}
groups: {g: {members: [b]}}
policies: {s: {type: cloudify.policies.scaling, properties: {default_instances: 2}, targets: [g]}}
outputs: {o: {value: [{get_attributes_list: [a, p]}, {get_attribute: [b, p]}, {get_secret: [s, of]}]}}`)
	f.Fuzz(func(t *testing.T, body string) {
		var w world
		if w.try("stack", body, value.Null) != nil {
			return
		}
		for i, address := range w.order {
			for _, need := range w.nodes[address].Needs {
				if !slices.Contains(w.order[:i], need) {
					t.Errorf("%s is placed before %s, which it needs", address, need)
				}
			}
		}
	})
}
