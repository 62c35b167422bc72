package hot_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// FuzzExpression covers the functions and yaql. Parameter text is a secret, which nothing may show.
func FuzzExpression(f *testing.F) {
	const canary = "k7Qz9"
	table := functionTable(f)
	for _, version := range table.Get("cases").Entries() {
		for _, c := range version.Value.Items() {
			f.Add(version.Key, c.Index(0).PythonJSON().Text())
		}
	}
	for _, use := range usesOfP {
		f.Add("wallaby", strings.ReplaceAll(use, "P", "{get_param: text}"))
	}
	parameters := table.Get("parameters").PythonJSON().Text()
	f.Fuzz(func(t *testing.T, version, expression string) {
		s := evaluating(parameters, expression).given(map[string]any{"text": value.String(canary).Secret()})
		s.version = version
		w := s.try(t)
		w.wantPlacedFaults()
		shown := fmt.Sprint(w.err)
		if node := w.nodes["r"]; node != nil {
			shown += node.Properties.String()
		}
		if strings.Contains(shown, canary) && !strings.Contains(version+expression, canary) {
			t.Errorf("the secret shows in %s", shown)
		}
	})
}

func FuzzTemplate(f *testing.F) {
	f.Add(`
parameters:
  n: {type: number, default: 2, constraints: [{range: {min: 0, max: 9}}, {modulo: {step: 1, offset: 0}}]}
  l: {type: comma_delimited_list, default: "a,b", constraints: [{length: {max: 3}}]}
conditions: {c: {not: {equals: [{get_param: n}, 0]}}}
resources:
  g:
    type: OS::Heat::ResourceGroup
    condition: c
    update_policy: {rolling_update: {max_batch_size: 1}}
    properties: {count: {get_param: n}, removal_policies: [{resource_list: ["0"]}], resource_def: {type: Alias, properties: {p: "%index%"}}}
  s: {type: OS::Heat::AutoScalingGroup, properties: {min_size: 1, max_size: 2, resource: {type: T}}}
  h: {type: OS::Heat::ResourceChain, depends_on: s, deletion_policy: Retain, properties: {resources: [T, Alias]}}
outputs: {o: {value: {get_attr: [g, resource.1.o]}}, r: {value: {get_attr: [s, outputs_list, a]}}}`,
		"parameters: {p: {type: string, default: x}}\nresources: {r: {type: T, external_id: x}}\noutputs: {o: {value: {resource_facade: metadata}}}",
		"parameter_merge_strategies: {l: merge}\nparameters: {l: [c]}\nresource_registry: {Alias: inner.yaml, 'A::*': 'OS::*', resources: {g: {X: T}}}")
	f.Fuzz(func(t *testing.T, main, inner, environment string) {
		template(main).with("inner.yaml", inner).with("env.yaml", environment).try(t).wantPlacedFaults()
	})
}

func (w *world) wantPlacedFaults() {
	for _, fault := range diag.Split(w.err) {
		if fault.Pos.File == "" {
			w.t.Errorf("%v names no file", fault)
		}
	}
}
