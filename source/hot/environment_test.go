package hot_test

import (
	"testing"

	"github.com/damperhq/damper/internal/graph"
)

func TestPrecedenceOfParameters(t *testing.T) {
	const text = `
parameters: {a: &p {type: string, default: own}, b: *p, c: *p, d: *p}
outputs: {o: {value: [{get_param: a}, {get_param: b}, {get_param: c}, {get_param: d}]}}
`
	w := template(text+"resources: {r: {type: child.yaml}}").with("child.yaml", text+"resources: {r: {type: T, properties: {a: {get_param: a}, c: {get_param: c}}}}").
		with("env1.yaml", "parameters: {a: first, b: first}\nparameter_defaults: {b: default, c: default, unused: 1}").
		with("env2.yaml", "parameters: {a: second, b: second, c: null}").
		given(map[string]any{"a": "given"}).expand(t)
	wantValue(t, w.outputs, "{o: [given, second, default, own]}")
	wantValue(t, w.nodes["r/r"].Properties, "{a: own, c: default}")
}

func TestAHiddenDefaultIsSecretInEveryTemplate(t *testing.T) {
	w := template("parameters: {p: {type: string}}\nresources: {r: {type: child.yaml}}\noutputs: {o: {value: {get_param: p}}}").
		with("child.yaml", "parameters: {p: {type: string, hidden: true}}").with("env.yaml", "parameter_defaults: {p: canary}").expand(t)
	wantValue(t, w.outputs, "{o: '******'}")
}

func TestMergeStrategies(t *testing.T) {
	for _, c := range []struct{ kind, strategy, first, second, want string }{
		{"string", "overwrite", "a", "b", "b"},
		{"string", "merge", "a", "b", "ab"},
		{"number", "merge", "1", "2", "3"},
		{"comma_delimited_list", "merge", "'a,b'", "[c]", "[a, b, c]"},
		{"json", "merge", "{a: {x: 1}, b: 1}", `'{"a": {"y": 2}, "b": null}'`, "{a: {y: 2}, b: 1}"},
		{"json", "deep_merge", "{a: {l: [1], s: x, n: 1}}", "{a: {l: [2], s: y, n: 2}}", "{a: {l: [1, 2], s: xy, n: 2}}"},
	} {
		s := evaluating("{p: {type: "+c.kind+"}}", "{get_param: p}").
			with("env1.yaml", "parameters: {p: "+c.first+"}\nparameter_merge_strategies: {default: "+c.strategy+"}")
		wantValue(t, s.with("env2.yaml", "parameters: {p: "+c.second+"}").expand(t).result(), c.want)
		if c.strategy != "overwrite" {
			s.with("env2.yaml", "parameters: {p: "+c.second+"}\nparameter_merge_strategies: {p: overwrite}").try(t).wantFaults("env2.yaml:1: parameter p: the strategy overwrite conflicts")
		}
	}
}

func TestRegistry(t *testing.T) {
	w := template(`
resources:
  chain: {type: My::Alias}
  glob: {type: Old::Port}
  special: {type: My::Thing}
  removed: {type: Gone::Thing}
  wrapped: {type: OS::Server}
`).with("lib/server.yaml", "resources: {vm: {type: OS::Server}, disk: {type: OS::Volume}}").with("envs/1.yaml", `
resource_registry:
  base_url: ../lib
  My::Alias: My::Thing
  My::Thing: OS::Thing
  Old::*: New::*
  Old::Port: Never::Reached
  Gone::Thing: OS::Thing
  OS::Server: server.yaml
  resources:
    special: {My::Thing: OS::Special}
    wrap*: {disk: {OS::Volume: OS::Fast}}
`).with("envs/2.yaml", "resource_registry: {'Gone::*': null}").expand(t)
	for address, want := range map[graph.Address]string{
		"chain": "OS::Thing", "glob": "New::Port", "special": "OS::Special", "removed": "Gone::Thing", "wrapped/vm": "OS::Server", "wrapped/disk": "OS::Fast",
	} {
		if got := w.nodes[address].Type; got != want {
			t.Errorf("%s is a %s, want %s", address, got, want)
		}
	}
}

func TestFaultyEnvironments(t *testing.T) {
	for text, fault := range map[string]string{
		"parameter_default: {}": `did you mean "parameter_defaults"?`,
		"parameters: [a]":       "parameters must be a map, not a list",
		"parameter_merge_strategies: {default: deepmerge}":         `did you mean "deep_merge"?`,
		"resource_registry: {A: B, B: A}":                          "maps A in a loop",
		"resource_registry: {A: absent.yaml}":                      "env.yaml:1: file absent.yaml does not exist",
		"resource_registry: {A: ../a.yaml}":                        "outside the repository",
		"resource_registry: {A: a.yml}":                            "ends in .yaml or .template",
		"resource_registry: {resources: {r: {hooks: pre-create}}}": "hooks are not supported",
	} {
		template("resources: {r: {type: A}}").with("env.yaml", text).try(t).wantFaults(fault)
	}
}
