package cloudify

import (
	"fmt"
	"slices"
	"testing"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/lifecycle"
	"github.com/damperhq/damper/internal/value"
)

func TestFunctions(t *testing.T) {
	const body = `inputs: {sizes: {default: {small: [1, 2]}}}
node_types:
  thing: {derived_from: cloudify.nodes.Root, properties: {settings: {}}}
node_templates:
  a:
    type: thing
    properties: {settings: {port: 80, url: {concat: ["port ", {get_property: [SELF, settings, port]}]}}}
  busy:
    type: cloudify.nodes.Root
    interfaces: {cloudify.interfaces.lifecycle: {create: {implementation: run.sh, executor: central_deployment_agent}}}
  many: {type: thing, instances: {deploy: 2}, properties: {settings: x}}
outputs: {it: {value: %s}}
`
	for call, want := range map[string]string{
		"{get_input: [sizes, small, 1]}":             "2",
		"{get_property: [a, settings, url]}":         `"port 80"`,
		"{get_attribute: [a, settings, port]}":       "80",
		"{get_attribute: [a, nothing]}":              "null",
		"{get_attribute: [busy, anything]}":          `"(known after apply)"`,
		"{get_attribute: [many, settings]}":          "null",
		"{get_attributes_list: [many, settings]}":    `["x","x"]`,
		"{concat: [true, null, 1.0, [a]]}":           `"TrueNone1.0['a']"`,
		"{concat: ['pw=', {get_secret: pw}, '!']}":   `"pw=******!"`,
		"{concat: [a, {get_attribute: [busy, ip]}]}": `"a(known after apply)"`,
	} {
		if got := new(world).expand(t, fmt.Sprintf(body, call)).outputs.Get("it").String(); got != want {
			t.Errorf("%s is %s, want %s", call, got, want)
		}
	}
	if got := new(world).expand(t, fmt.Sprintf(body, "{get_secret: [pw, of]}")).outputs.Get("it"); !got.IsSecret() || got.Reveal().Text() != "pw" {
		t.Errorf("a part of a secret is %s", got.Reveal())
	}
}

const machine = `node_templates:
  disk: {type: cloudify.nodes.Root}
  vm:
    type: cloudify.libvirt.domain
    properties: {agent_config: {install_method: none}, params: {memory_size: %d, networks: [{network: %s, dev: vnet0}]}}
    relationships:
      - type: cloudify.relationships.contained_in
        target: disk
        target_interfaces:
          cloudify.interfaces.relationship_lifecycle:
            preconfigure: {implementation: run.sh, executor: central_deployment_agent}
  app:
    type: cloudify.nodes.Root
    relationships: [{type: cloudify.relationships.contained_in, target: vm}]
    interfaces:
      cloudify.interfaces.lifecycle:
        create:
          implementation: fabric.fabric_plugin.tasks.run_commands
          inputs: {commands: [{concat: ["ping ", {get_attribute: [vm, ip]}]}], fabric_env: {user: u, password: p}}
`

func TestADomainFollowsTheBlueprintBesideWhatAScriptWrote(t *testing.T) {
	first := new(world).expand(t, fmt.Sprintf(machine, 1<<20, "old"))
	id := first.id("vm")
	before := first.nodes["vm/preconfigure:disk:target"].Properties.Get("context").Get("instances").Get(id).Get("runtime")
	nic := before.Get("params").Get("networks").Index(0).With("mac", value.String("52:54:00:00:00:07"))
	wrote := lifecycle.Diff(before, before.With("params", before.Get("params").With("networks", value.List(nic))))

	w := &world{give: func(_ *graph.Node, attribute string) value.Value {
		return map[string]value.Value{"wrote": value.Null.With(id, wrote), "ip": value.String("10.0.0.7")}[attribute]
	}}
	domain := w.expand(t, fmt.Sprintf(machine, 2<<20, "new")).nodes["vm"]
	nic = domain.Properties.Get("interfaces").Index(0)
	if nic.Get("mac").Text() != "52:54:00:00:00:07" || nic.Get("network").Text() != "new" || domain.Properties.Get("memory").Text() != "2097152KiB" {
		t.Errorf("the domain is %s", domain.Properties)
	}
	if !slices.Contains(domain.Needs, "vm/preconfigure:disk:target") {
		t.Errorf("the domain needs %q", domain.Needs)
	}

	// While the domain is made again, its address is not known.
	repair := &world{recorded: w.nodes, give: func(node *graph.Node, attribute string) value.Value {
		if attribute == "ip" {
			return value.Unknown("")
		}
		return w.give(node, attribute)
	}}
	was, is := w.nodes["app/create"].Properties, repair.expand(t, fmt.Sprintf(machine, 2<<20, "new")).nodes["app/create"].Properties
	if is.Get("script").Text() != "ping 10.0.0.7\n" || !is.Get("machine").Equal(was.Get("machine")) {
		t.Errorf("during a repair, the operation is %s", is)
	}
}

func TestTheHostOfAnOperationIsTheOneThatItLogsInTo(t *testing.T) {
	const body = `plugins: {terminal: {executor: central_deployment_agent}}
node_types:
  box: {derived_from: cloudify.nodes.Compute, properties: {terminal_auth: {default: {}}, fabric_env: {default: {}}}}
node_templates:
  far: {type: box, properties: {ip: far-machine, terminal_auth: %s}}
  near:
    type: box
    properties: {ip: near-machine, terminal_auth: {ip: near-device}, fabric_env: {host_string: unread}}
    relationships:
      - type: cloudify.relationships.connected_to
        target: far
        source_interfaces: {cloudify.interfaces.relationship_lifecycle: {establish: {implementation: %s, inputs: %s}}}
`
	const terminal, fabric = "terminal.cloudify_terminal.tasks.run", "fabric.fabric_plugin.tasks.run_commands"
	for _, c := range []struct{ target, task, inputs, want string }{
		{"{ip: far-device}", terminal, "{}", "far-device"},
		{"{}", terminal, "{}", "far-machine"},
		{"{ip: far-device}", terminal, "{terminal_auth: {ip: named}}", "named"},
		{"{ip: far-device}", terminal, "{terminal_auth: {ip: ''}}", "far-machine"},
		{"{}", fabric, "{fabric_env: {user: u}}", "near-machine"},
	} {
		operation := new(world).expand(t, fmt.Sprintf(body, c.target, c.task, c.inputs)).nodes["near/establish:far"].Properties
		if operation.Get("host").Text() != c.want || operation.Get("machine").Text() != c.want {
			t.Errorf("%v: the host is %s, and stands for %s", c, operation.Get("host"), operation.Get("machine"))
		}
	}
}

func TestAnAttributeOfAnUnrelatedNodeIsWaitedFor(t *testing.T) {
	reading := func(node string) string {
		return "interfaces: {cloudify.interfaces.lifecycle: {create: {implementation: run.sh, executor: central_deployment_agent, inputs: {x: {get_attribute: [" + node + ", x]}}}}}"
	}
	w := new(world).expand(t, templates(root("a", reading("b")), root("b", reading("a"))))
	if a, b := w.nodes["a/create"], w.nodes["b/create"]; !slices.Contains(a.Needs, "b") || a.Properties.Get("inputs").IsKnown() || !b.Properties.Get("inputs").IsKnown() {
		t.Errorf("a needs %q and has %s; b has %s", a.Needs, a.Properties.Get("inputs"), b.Properties.Get("inputs"))
	}
}
