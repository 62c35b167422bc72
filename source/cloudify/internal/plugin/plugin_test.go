package plugin_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/cloudify"
)

// header takes four lines. The input "later" is unknown.
const header = `tosca_definitions_version: cloudify_dsl_1_3
imports: [cloudify/types/types.yaml, "plugin:cloudify-libvirt-plugin", "plugin:cloudify-utilities-plugin"]
inputs: {later: {}}
node_templates:
`

// host takes every native resource for built.
type host struct {
	graph.World
	native  map[graph.Address]*graph.Node
	outputs value.Value
}

func (h *host) Recall(graph.Address) (id, properties value.Value) { return value.Null, value.Null }
func (h *host) Warn(error)                                        {}

func (h *host) Place(node *graph.Node) graph.Outcome {
	if !strings.HasPrefix(node.Type, "Damper::Libvirt::") {
		return built{value.Unknown("")}
	}
	h.native[node.Address] = node
	return built{value.Of(map[string]any{
		"name": node.Properties.Get("name"), "path": "/images/" + string(node.Address), "ip": "10.0.0.5",
		"interfaces": []any{
			map[string]any{"mac": "52:54:00:00:00:0a", "addresses": []any{"10.0.0.5"}},
			map[string]any{"mac": "52:54:00:00:00:0b", "addresses": []any{"fd00::5", "10.1.0.5"}},
		},
	})}
}

type built struct{ attributes value.Value }

func (b built) Reference() value.Value  { return value.Unknown("") }
func (b built) Attributes() value.Value { return b.attributes }
func (b built) Attribute(name string) (value.Value, error) {
	if b.attributes.IsUnknown() {
		return b.attributes, nil
	}
	return b.attributes.Get(name), nil
}

func expand(nodes string) (*host, error) {
	files := source.Files{
		"main.yaml": []byte(header + nodes), "motd": []byte("hello {{ who }}\n"), "edit.sh": nil,
		"vm.xml": []byte("<domain><name>x-{{ name }}</name><uuid>{{ instance_uuid }}</uuid><memory>{{ memory_maxsize }}</memory><title>{{ title }} {{ ctx.node.id }}</title></domain>"),
	}
	h := &host{native: map[graph.Address]*graph.Node{}}
	program, err := cloudify.Compile(cloudify.Options{
		FS: files.FS(), Template: "main.yaml", AllowUnset: true,
		Secret: func(string) (value.Value, error) { return value.String("hunter22").Secret(), nil },
	})
	if err == nil {
		h.outputs, err = program.Expand(graph.Identity{Name: "stack", ID: "1"}, h)
	}
	return h, err
}

func mustExpand(t *testing.T, nodes string) *host {
	t.Helper()
	h, err := expand(nodes)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func expect(t *testing.T, got value.Value, want string) {
	t.Helper()
	if wanted, err := yaml.Parse("", []byte(want)); err != nil || !got.Equal(wanted) {
		t.Errorf("got  %s\nwant %s (%v)", got, wanted, err)
	}
}

// withInputs returns node n, with the inputs of its create operation.
func withInputs(kind, inputs string) string {
	return "  n: {type: cloudify.libvirt." + kind + ", interfaces: {cloudify.interfaces.lifecycle: {create: {inputs: {" + inputs + "}}}}}\n"
}

func TestParamsBecomeNativeProperties(t *testing.T) {
	for _, c := range []struct{ kind, inputs, want string }{
		{"pool", "libvirt_auth: 'qemu+tcp://kvm/system', params: {name: p, path: /p, capacity: 80}", "{name: p, path: /p, uri: 'qemu+tcp://kvm/system'}"},
		{"volume", "params: {name: v, pool: p, capacity: 64, allocation: '8'}", "{name: v, pool: p, format: raw, size: 64MiB, allocation: 8MiB}"},
		{"volume", "params: {name: v, pool: p, capacity: 64, url: 'https://example.org/i'}", "{name: v, pool: p, source: {url: 'https://example.org/i'}}"},
		{"ISO9660", "params: {pool: p, volume: v, vol_ident: config-2, files: {a/b: x}, files_raw: {c: motd}}", `{pool: p, volume: v, label: config-2, files: {a/b: x, c: "hello {{ who }}\n"}}`},
		{"network", "params: {name: n}", "{name: n, mode: isolated}"},
		{
			"network", "params: {name: n, dev: br9, forwards: [mode: route], ips: [{address: 10.0.0.9, netmask: 255.255.254.0, dhcp: {start: 10.0.0.10, end: 10.0.0.20}}]}",
			"{name: n, bridge: br9, mode: route, subnets: [{cidr: 10.0.0.0/23, address: 10.0.0.9, dhcp: {start: 10.0.0.10, end: 10.0.0.20}}]}",
		},
		{
			"domain", "params: {name: d, memory_size: 1024, disks: [{dev: sda, bus: scsi, file: /a, type: raw}], networks: [{network: n, dev: vnet0}]}",
			`{name: d, type: qemu, machine: pc, vcpus: 1, memory: 1024KiB, max_memory: 2048KiB, wait_for_ip: true,
			  disks: [{target: sda, bus: scsi, file: /a, format: raw}], interfaces: [{network: n, target: vnet0, model: rtl8139}]}`,
		},
	} {
		expect(t, mustExpand(t, withInputs(c.kind, c.inputs)).native["n"].Properties, c.want)
	}
}

func TestRuntimeProperties(t *testing.T) {
	h := mustExpand(t, `
  back: {type: cloudify.libvirt.network, properties: {params: {name: back}}}
  disk: {type: cloudify.libvirt.volume, properties: {params: {pool: p, capacity: 1}}}
  vm:
    type: cloudify.libvirt.domain
    properties: {params: {memory_size: 1, vcpu: 1, wait_for_ip: false, networks: [network: front, network: back]}}
    interfaces: {cloudify.interfaces.lifecycle: {create: {inputs: {params: {vcpu: 2}}}, configure: {inputs: {params: {memory_size: 3}}}}}
    relationships: [{type: cloudify.libvirt.relationships.connected_to, target: back}]
outputs:
  path: {value: {get_attribute: [disk, params, path]}}
  name: {value: [get_attribute: [disk, resource_id], get_attribute: [disk, node_instance_id]]}
  ip: {value: {get_attribute: [vm, ip]}}
  front: {value: {get_attribute: [vm, params, networks, 0]}}`)
	expect(t, h.outputs.Without("name"), "{path: /images/disk, ip: 10.1.0.5, front: {network: front, mac: '52:54:00:00:00:0a', addrs: [{type: 0, addr: 10.0.0.5}]}}")
	if names := h.outputs.Get("name"); names.Index(0).IsEmpty() || !names.Index(0).Equal(names.Index(1)) {
		t.Errorf("the name and the instance's ID are %s", names)
	}
	vm := h.native["vm"].Properties
	expect(t, value.List(vm.Get("vcpus"), vm.Get("memory"), vm.Get("wait_for_ip")), "[2, 3KiB, true]")
}

func TestTemplates(t *testing.T) {
	domain := func(title string) value.Value {
		return mustExpand(t, `
  n:
    type: cloudify.libvirt.domain
    interfaces:
      cloudify.interfaces.lifecycle:
        create: {inputs: {params: {name: d, memory_size: 4, title: `+title+`}}}
        configure: {inputs: {template_resource: vm.xml}}`).native["n"].Properties
	}
	expect(t, domain("t"), "{name: x-d, wait_for_ip: true, xml: <domain><name>x-d</name><memory>8</memory><title>t n</title></domain>}")
	if got := domain("{get_secret: s}"); strings.Contains(got.String(), "hunter22") || !strings.Contains(got.Reveal().String(), "hunter22") {
		t.Errorf("with a secret: %s", got)
	}
	if got := domain("{get_input: later}"); !got.Get("xml").IsUnknown() || !got.Get("name").IsUnknown() {
		t.Errorf("with an unknown: %s", got)
	}
}

func TestADomainThatAScriptShapesIsUnknownUntilThen(t *testing.T) {
	node := mustExpand(t, `
  n:
    type: cloudify.libvirt.domain
    properties: {params: {memory_size: 4}}
    interfaces: {cloudify.interfaces.lifecycle: {precreate: {implementation: edit.sh, executor: central_deployment_agent}}}`).native["n"]
	if !node.Properties.Get("disks").IsUnknown() || !node.ExternalID.IsNull() {
		t.Errorf("got %s with the external ID %s", node.Properties, node.ExternalID)
	}
}

func TestWhatTheBlueprintDoesNotOwnOrDelete(t *testing.T) {
	for _, nodes := range []string{
		withInputs("volume", "use_external_resource: true, resource_id: base, params: {pool: p}"),
		"  n: {type: cloudify.libvirt.volume, properties: {use_external_resource: true, resource_id: base, params: {pool: p}}}",
	} {
		node := mustExpand(t, nodes).native["n"]
		expect(t, value.List(node.ExternalID, node.Properties), "[base, {pool: p}]")
	}
	kept := mustExpand(t, "  n: {type: cloudify.libvirt.pool, interfaces: {cloudify.interfaces.lifecycle: {delete: {}}}}").native["n"]
	if kept.OnDelete != graph.Retain || mustExpand(t, withInputs("pool", "params: {}")).native["n"].OnDelete != graph.Delete {
		t.Error("only a pool with no delete operation is to be kept")
	}
}

func TestCloudConfig(t *testing.T) {
	text := func(properties string) value.Value {
		return mustExpand(t, `
  n:
    type: cloudify.nodes.CloudInit.CloudConfig
    properties: `+properties+`
    interfaces: {cloudify.interfaces.lifecycle: {create: {inputs: {resource_config: {a: '0400'}}}}}
outputs: {text: {value: {get_attribute: [n, cloud_config]}}}`).outputs.Get("text")
	}
	for properties, want := range map[string]string{
		"{resource_config: {b: {get_secret: s}, a: 1}}":                "#cloud-config\na: \"0400\"\nb: ******\n",
		"{header: '', encode_base64: true}":                            base64.StdEncoding.EncodeToString([]byte("a: \"0400\"\n")),
		"{encode_base64: true, resource_config: {b: {get_secret: s}}}": value.Mask,
		"{resource_config: {write_files: [content: {resource_type: file_resource, resource_name: motd, template_variables: {who: you}}]}}": "#cloud-config\na: \"0400\"\nwrite_files:\n- content: hello you\n",
	} {
		if got := text(properties); got.Text() != want {
			t.Errorf("%s gave %q, want %q", properties, got.Text(), want)
		}
	}
	if got := text("{resource_config: {b: {get_input: later}}}"); !got.IsUnknown() {
		t.Errorf("with an unknown: %s", got)
	}
}

func TestFaults(t *testing.T) {
	for _, c := range []struct{ kind, inputs, want string }{
		{"domain", "params: {memory_size: 1, vcpus: 2}", `a domain has no param "vcpus"; did you mean "vcpu"?`},
		{"domain", "params: {memory_size: 1, disks: [fiel: /a]}", `an item of disks has no key "fiel"; did you mean "file"?`},
		{"domain", "params: {}", "a domain needs the param memory_size"},
		{"domain", "params: {memory_size: 1, disks: /a}", "disks must be a list, not a string"},
		{"domain", "params: {memory_size: 1, devices: [type: usb]}", "devices is supported only with template_resource"},
		{"domain", "params: {memory_size: 1}, template_resource: vm.xml", `the input "template_resource" has no effect on cloudify_libvirt.domain_tasks.create`},
		{"network", "params: {instance_uuid: x}", "instance_uuid is not supported"},
		{"network", "params: {ips: [{address: 10.0.0.1, netmask: 255.0.255.0}]}", "netmask must be one such as"},
		{"network", "template_resource: absent.xml", "file absent.xml does not exist"},
		{"network", "template_content: '{% if %}'", "cannot render template_content"},
		{"network", "use_external_resource: true", "needs a resource_id"},
		{"network", "resource_id: other", "resource_id is supported only with use_external_resource"},
		{"pool", "template_content: <pool/>", "a template is not supported for a pool"},
		{"volume", "params: {capacity: 1}", "a volume needs the param pool"},
	} {
		_, err := expand(withInputs(c.kind, c.inputs))
		if err == nil || !strings.HasPrefix(err.Error(), "main.yaml:5: ") || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s with %s: got %v, want %s", c.kind, c.inputs, err, c.want)
		}
	}
}
