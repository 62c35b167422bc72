package dsl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/source"
)

func TestWellKnownImports(t *testing.T) {
	for name, want := range map[string]string{
		"cloudify/types/types.yaml":                               "types",
		"http://www.getcloudify.org/spec/cloudify/4.6/types.yaml": "types",
		"https://cloudify.co/spec/cloudify/6.4.0/types.yaml":      "types",
		"https://raw.githubusercontent.com/cloudify-cosmo/cloudify-manager/4.6/resources/rest-service/cloudify/types/types.yaml": "types",
		"http://www.getcloudify.org/spec/fabric-plugin/1.5.1/plugin.yaml":                                                        "fabric",
		"https://raw.githubusercontent.com/cloudify-incubator/cloudify-libvirt-plugin/0.8.1/plugin.yaml":                         "libvirt",
		"https://github.com/cloudify-incubator/cloudify-utilities-plugin/releases/download/1.15.3/plugin.yaml":                   "utilities",
		"plugin:cloudify-utilities-plugin?version= >=1.22.1":                                                                     "utilities",
		"plugin:cloudify-web-monitoring-plugin":                                                                                  "web-monitoring",
		"https://example.org/spec/cloudify/4.6/types.yaml":                                                                       "",
		"https://raw.githubusercontent.com/someone/cloudify-libvirt-plugin/0.8.1/plugin.yaml":                                    "",
		"types.yaml": "",
	} {
		if got, _ := wellKnown(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestBuiltinsAreSound(t *testing.T) {
	text := `tosca_definitions_version: cloudify_dsl_1_3
imports: [cloudify/types/types.yaml, "plugin:cloudify-libvirt-plugin", "plugin:cloudify-utilities-plugin", "plugin:cloudify-fabric-plugin", "plugin:cloudify-script-plugin"]
node_templates:
`
	var nodes strings.Builder
	for _, document := range builtins() {
		for _, name := range document.Get("node_types").Keys() {
			fmt.Fprintf(&nodes, "  %s: {type: %[1]s}\n", name)
		}
	}
	b := mustRead(t, repository(text+nodes.String()))
	vm := nodeOf(t, b, "cloudify.libvirt.domain")
	expectValue(t, vm.Properties.Get("agent_config"), "{install_method: remote, port: 22}")
	if start := vm.Operations[Lifecycle+"start"]; !vm.Types.Is(Compute) || start.Plugin != Libvirt || start.Executor != Central || start.Pos != vm.Pos || b.Warnings != nil {
		t.Errorf("types %v, start %+v, warnings %v", vm.Types, start, b.Warnings)
	}
}

func TestImportsMergeAndMayFormACycle(t *testing.T) {
	options := repository("tosca_definitions_version: cloudify_dsl_1_3\nimports: [lib/a.yaml, 'https://example.org/x/b.yaml']\nnode_templates: {web: {type: c}}",
		"lib/a.yaml", "imports: [../main.yaml, cloudify/types/types.yaml, top.yaml]\nnode_templates: {db: {type: cloudify.nodes.Root}}",
		"top.yaml", "imports: [cloudify/types/types.yaml]\noutputs: {x: {value: 1}}")
	options.Fetch = func(url string) ([]byte, error) {
		if text, ok := map[string]string{"https://example.org/x/b.yaml": "imports: [c.yaml]", "https://example.org/x/c.yaml": "node_types: {c: {}}"}[url]; ok {
			return []byte(text), nil
		}
		return nil, errors.New("not found")
	}
	if b := mustRead(t, options); len(b.Nodes) != 2 || !b.Outputs.Has("x") {
		t.Errorf("got %d nodes and the outputs %s", len(b.Nodes), b.Outputs)
	}
	if got := Imported(options.FS, "main.yaml"); !slices.Equal(got, []string{"lib/a.yaml", "top.yaml"}) {
		t.Errorf("it imports %v", got)
	}
}

func TestPropertiesMergeThroughTypes(t *testing.T) {
	b := mustRead(t, repository(header+`
data_types:
  address: {properties: {host: {default: localhost}, port: {type: integer, default: 1}}}
  endpoint: {derived_from: address, properties: {path: {default: /}, tag: {required: false}}}
node_types:
  base:
    derived_from: cloudify.nodes.Root
    properties: {at: {type: endpoint, default: {port: 2, host: base}}, size: {default: 1}, extra: {default: {a: 1}}}
  leaf:
    derived_from: base
    properties: {at: {type: endpoint, default: {port: 3}}, size: {default: 2}}
node_templates:
  plain: {type: leaf}
  set: {type: leaf, properties: {at: {path: /x}, extra: {b: 2}}}
  called: {type: leaf, properties: {at: {get_input: at}}}`))
	expectValue(t, nodeOf(t, b, "plain").Properties, "{at: {host: base, port: 3, path: /}, size: 2, extra: {a: 1}}")
	expectValue(t, nodeOf(t, b, "set").Properties, "{at: {host: base, port: 3, path: /x}, size: 2, extra: {b: 2}}")
	expectValue(t, nodeOf(t, b, "called").Properties.Get("at"), "{get_input: at}")
}

func TestOperationsMerge(t *testing.T) {
	const types = header + `
node_types:
  base:
    derived_from: cloudify.nodes.Root
    interfaces:
      cloudify.interfaces.lifecycle:
        create: {implementation: a.sh, executor: central_deployment_agent, max_retries: 3, inputs: {x: {default: {p: 1}}, y: {default: 2}}}
  leaf:
    derived_from: base
    interfaces: {cloudify.interfaces.lifecycle: {create: a.sh}}
node_templates:
`
	for _, c := range []struct{ name, nodeType, operation, want string }{
		{"inherited", "base", "start: {}", `central_deployment_agent 3 {"script_path":"a.sh","x":{"p":1},"y":2}`},
		{"inputs merge shallowly", "base", "create: {inputs: {x: {q: 1}, z: 3}}", `central_deployment_agent 3 {"script_path":"a.sh","x":{"q":1},"y":2,"z":3}`},
		{"same implementation", "base", "create: {implementation: a.sh, max_retries: 0}", `central_deployment_agent 0 {"script_path":"a.sh","x":{"p":1},"y":2}`},
		{"other implementation", "base", "create: b.sh", `host_agent null {"script_path":"b.sh"}`},
		{"type over type", "leaf", "start: {}", `host_agent null {"script_path":"a.sh"}`},
		{"a script named after a plugin", "base", "create: script.sh", `host_agent null {"script_path":"script.sh"}`},
		{"the script plugin by name", "base", "create: {implementation: script.script_runner.tasks.run, inputs: {script_path: c}}", `host_agent null {"script_path":"c"}`},
		{"disabled", "base", "create: {}", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := mustRead(t, repository(types+"  n: {type: "+c.nodeType+", interfaces: {cloudify.interfaces.lifecycle: {"+c.operation+"}}}"))
			var got string
			if o := b.Nodes[0].Operations[Lifecycle+"create"]; o != nil && o.Plugin == Script && o.Task == scriptTask {
				got = fmt.Sprint(o.Executor, " ", o.MaxRetries, " ", o.Inputs)
			}
			if got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestNodesFollowTheirTargetsAndContainers(t *testing.T) {
	b := mustRead(t, repository(header+`
node_templates:
  app: {type: cloudify.nodes.Root, relationships: [{type: cloudify.relationships.contained_in, target: vm}]}
  vm: {type: cloudify.nodes.Compute, relationships: [{type: cloudify.relationships.depends_on, target: ip}]}
  ip: {type: cloudify.nodes.VirtualIP, instances: {deploy: 2}}
groups: {all: {members: [app, vm, ip]}, idle: {members: [app]}}
policies: {p: {type: cloudify.policies.scaling, targets: [all], properties: {default_instances: {get_input: n}, max_instances: UNBOUNDED}}}`))
	ip, vm, app := b.Nodes[0], b.Nodes[1], b.Nodes[2]
	if ip.Name != "ip" || app.Container() != vm || ip.Instances.Default.Int() != 2 || len(b.Groups) != 1 || !slices.Equal(b.Groups[0].Nodes, []*Node{vm, ip}) {
		t.Fatalf("got nodes %v and groups %v", b.Nodes, b.Groups)
	}
	expectValue(t, b.Groups[0].Instances.Default, "{get_input: n}")
}

func TestFaultsNameLineAndCause(t *testing.T) {
	const (
		root  = "node_templates: {n: {type: cloudify.nodes.Root, "
		two   = "node_templates: {a: {type: cloudify.nodes.Root}, b: {type: cloudify.nodes.Root}}\n"
		scale = "{type: cloudify.policies.scaling, targets: "
	)
	for text, want := range map[string]string{
		"node_template: {}": `a blueprint has no key "node_template"; did you mean "node_templates"?`,
		"description: x":    "has no node_templates",
		"node_templates: {n: {type: cloudify.nodes.Comput}}":                                                        `3: there is no node type "cloudify.nodes.Comput"; did you mean "cloudify.nodes.Compute"?`,
		"node_templates: {n: {type: cloudify.libvirt.pool}}":                                                        "add plugin:cloudify-libvirt-plugin to imports",
		"node_templates: {n: {}}":                                                                                   `node "n" needs a type`,
		"node_templates: [n]":                                                                                       "node_templates must be a map, not a list",
		"node_templates: {n: {type: cloudify.nodes.WebServer, properties: {prot: 1}}}":                              `node "n" has no property "prot"; did you mean "port"?`,
		"node_templates: {n: {type: cloudify.nodes.Compute, properties: {agent_config: {port: x}}}}":                `agent_config.port of node "n" must be an integer, not a string`,
		"node_types: {t: {properties: {p: {}}}}\nnode_templates: {n: {type: t}}":                                    `4: node "n" needs a value for p`,
		two + "node_types: {t: {properties: {p: 1}}}":                                                               `property "p" is defined here`,
		two + "node_types: {t: {derived_from: u}, u: {derived_from: t}}":                                            "derived from itself",
		two + "data_types: {d: {properties: {p: {type: d}}}}":                                                       "defined in terms of itself",
		two + "node_types: {cloudify.nodes.Root: {}}":                                                               "4: node type \"cloudify.nodes.Root\" is also defined by a built-in import",
		two + "outputs: {o: {description: x}}":                                                                      `output "o" needs a value`,
		two + "groups: {g: {members: [c]}}":                                                                         `there is no node or group "c"`,
		two + "policies: {p: " + scale + "[a]}}":                                                                    "must be a group",
		two + "groups: {g: {members: [a]}, h: {members: [a]}}\npolicies: {p: " + scale + "[g, h]}}":                 "can be in only one",
		two + "groups: {g: {members: [h]}, h: {members: [g]}}\npolicies: {p: " + scale + "[g, h]}}":                 "a member of itself",
		root + "instances: {deploy: -1}}}":                                                                          "deploy must be a whole number from 0 up",
		root + "relationships: [{type: cloudify.relationships.depends_on, target: n}]}}":                            "form a cycle: n -> n",
		root + "relationships: [{type: cloudify.relationships.depends_on, target: m}]}}":                            `there is no node "m"`,
		root + "interfaces: {cloudify.interfaces.lifecycle: {create: {implementation: a.sh, executor: manager}}}}}": "executor must be",
		root + "interfaces: {cloudify.interfaces.lifecycle: {create: fabric.fabric_plugin.tasks.run_script}}}}":     "add plugin:cloudify-fabric-plugin",
	} {
		_, err := Read(repository(header + text))
		if expectFaults(t, err, want); err != nil && diag.Split(err)[0].Unsupported {
			t.Errorf("%v is marked unsupported", err)
		}
	}
}

func TestImportFaults(t *testing.T) {
	const main = "tosca_definitions_version: cloudify_dsl_1_3\nnode_templates: {n: {type: t}}\nnode_types: {t: {}}\nimports: "
	for imports, want := range map[string]string{
		"[../x.yaml]":  "main.yaml:4: ../x.yaml lies outside the repository",
		"[twise.yaml]": `main.yaml:4: file twise.yaml does not exist; did you mean "twice.yaml"?`,
		"[twice.yaml]": `main.yaml:3: node type "t" is already defined at twice.yaml:1`,
		"[later.yaml]": "later.yaml has a later tosca_definitions_version",
	} {
		_, err := Read(repository(main+imports, "twice.yaml", "node_types: {t: {}}", "later.yaml", "tosca_definitions_version: cloudify_dsl_1_4"))
		expectFaults(t, err, want)
	}
}

func TestWhatIsNotSupportedIsNamedAndHidesNothing(t *testing.T) {
	b, err := Read(repository(`tosca_definitions_version: cloudify_dsl_1_3
imports: [cloudify/types/types.yaml, "plugin:cloudify-aws-plugin"]
node_types: {mine: {derived_from: cloudify.nodes.aws.ec2.Vpc}}
node_templates:
  vpc: {type: mine, properties: {anything: 1}}
  web: {type: cloudify.nodes.WebServer, properties: {prot: 1}}
  job: {type: cloudify.nodes.Root, interfaces: {cloudify.interfaces.lifecycle: {create: aws.cloudify_aws.ec2.create, creat: a.sh}}}
workflows: {backup: scripts/backup.py}
policies: {p: {type: my.policy, targets: []}}`))
	expectFaults(t, err, "2: the aws plugin is not supported", `5: node type "cloudify.nodes.aws.ec2.Vpc" is not supported`, "6: node \"web\" has no property",
		"7: the task aws.cloudify_aws.ec2.create is not supported", `8: workflow "backup" is not supported`, "9: policy \"p\" has the type my.policy")
	for _, fault := range diag.Split(err) {
		if fault.Unsupported != (fault.Pos.Line != 6) {
			t.Errorf("%v has Unsupported %t", fault, fault.Unsupported)
		}
	}
	expectFaults(t, b.Warnings.Err(), `lifecycle.creat never runs: it is no part of install or uninstall; did you mean "cloudify.interfaces.lifecycle.create"?`)
}

func TestFilesThatAreNamedAreOpenedWhileReading(t *testing.T) {
	options := repository(header+"inputs: {t: {default: templates/vm.xml}}\nnode_templates: {}", "templates/vm.xml", "<domain/>", "other.txt", "")
	recorder := source.Record(options.FS)
	options.FS = recorder
	mustRead(t, options)
	if files := recorder.Files(); len(files) != 2 || files["templates/vm.xml"] == nil {
		t.Errorf("opened %v", files)
	}
}

func TestLimits(t *testing.T) {
	var doubling strings.Builder
	doubling.WriteString(header + "node_templates: {}\ndata_types:\n  d0: {properties: {a: {default: 1}}}\n")
	var chain []string
	for i := range 60 {
		fmt.Fprintf(&doubling, "  d%d: {properties: {a: {type: d%d}, b: {type: d%[2]d}}}\n", i+1, i)
		chain = append(chain, fmt.Sprintf("%d.yaml", i), fmt.Sprintf("imports: [%d.yaml]", i+1))
	}
	_, err := Read(repository(doubling.String()))
	expectFaults(t, err, "more than the limit of 1000000 parts")
	_, err = Read(repository("tosca_definitions_version: cloudify_dsl_1_3\nimports: [0.yaml]", chain...))
	expectFaults(t, err, "deeper than the limit of 50")
}

func FuzzRead(f *testing.F) {
	f.Add(header + `inputs: {n: {type: integer, default: 1, constraints: [{in_range: [0, 2]}]}}
data_types: {d: {properties: {x: {default: 1}}}}
node_types: {t: {derived_from: cloudify.nodes.Compute, properties: {p: {type: d}}, interfaces: {cloudify.interfaces.lifecycle: {create: a.sh}}}}
node_templates:
  a: {type: t}
  b: {type: t, relationships: [{type: cloudify.relationships.contained_in, target: a}]}
groups: {g: {members: [a, b]}, h: {members: [g]}}
policies: {p: {type: cloudify.policies.scaling, targets: [g, h]}}
outputs: {o: {value: {concat:[a, {get_input: n}]}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		b, err := Read(repository(text))
		for _, fault := range diag.Split(err) {
			if fault.Pos.File == "" {
				t.Errorf("%v has no position", fault)
			}
		}
		for i, n := range b.Nodes {
			for _, r := range n.Relationships {
				if !slices.Contains(b.Nodes[:i], r.Target) {
					t.Errorf("%s comes before its target", n.Name)
				}
			}
		}
	})
}
