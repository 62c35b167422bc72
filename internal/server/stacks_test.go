package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/sandbox"
	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
	"github.com/damperhq/damper/internal/server"
	"github.com/damperhq/damper/internal/stacktest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/local"
	"github.com/damperhq/damper/providers/openstack"
)

const site = `heat_template_version: wallaby
parameters:
  secret: {type: string, hidden: true, default: CANARY}
  flavor: {type: string, hidden: true, default: m1.tiny}
resources:
  net: {type: OS::Neutron::Net, properties: {name: {get_param: secret}}}
  subnet: {type: OS::Neutron::Subnet, properties: {name: inner, network: {get_resource: net}, cidr: 10.9.0.0/24}}
  router: {type: OS::Neutron::Router, properties: {name: edge, external_gateway_info: {network: public}}}
  link: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}}
  port: {type: OS::Neutron::Port, properties: {name: eth, network: {get_resource: net}, fixed_ips: [{subnet: {get_resource: subnet}, ip_address: 10.9.0.7}]}}
  vm: {type: OS::Nova::Server, properties: {name: vm, image: cirros, flavor: {get_param: flavor}, networks: [{port: {get_resource: port}}], user_data: {get_param: secret}}}
  data: {type: OS::Cinder::Volume, properties: {name: data, size: 2}}
  mount: {type: OS::Cinder::VolumeAttachment, properties: {instance_uuid: {get_resource: vm}, volume_id: {get_resource: data}}}
outputs:
  login: {value: {list_join: [":", [admin, {get_param: secret}]]}}
`

func (r *rig) stack(name string) (stack api.Stack) {
	must(r.t, r.client(r.viewer).Get(r.t.Context(), api.StackPath(name), &stack))
	return stack
}

// drawing returns the edges that are references, and the facts by address.
func drawing(stack api.Stack) (edges []string, facts map[string]map[string]string) {
	for _, edge := range stack.Edges {
		if edge.Via != "" {
			edges = append(edges, fmt.Sprintf("%s > %s", edge.From, edge.To))
		}
	}
	facts = map[string]map[string]string{}
	for _, resource := range stack.Resources {
		facts[resource.Address] = resource.Facts
	}
	return edges, facts
}

func TestAStackOnOpenStack(t *testing.T) {
	r, cloud := newRig(t, server.Options{}), sandboxtest.Start(t, sandbox.Options{})
	s := stacktest.NewIn(t, r.store, "sandbox", local.New(nil), openstack.New(openstack.Options{ConfigFile: cloud.CloudsFile}))
	s.Apply(site)

	stack := r.stack(s.Name)
	edges, facts := drawing(stack)
	expect(t, "edges", edges, []string{
		"link > router", "link > subnet", "mount > data", "mount > vm", "port > net", "port > subnet",
		"router > neutron.network:public", "subnet > net", "vm > port",
	})
	expect(t, "facts", []string{facts["subnet"]["cidr"], facts["port"]["address"], facts["vm"]["address"], facts["vm"]["image"], facts["data"]["size"]},
		[]string{"10.9.0.0/24", "10.9.0.7", "10.9.0.7", "cirros", "2 GiB"})
	expect(t, "the first resource", stack.Resources[0], api.Resource{Address: "data", Type: "OS::Cinder::Volume", ID: s.ID("data"), State: api.Ready, Facts: facts["data"]})
	expect(t, "outputs", string(stack.Outputs), `{"login":"admin:`+value.Mask+`"}`)

	before, err := r.store.Serials(t.Context())
	s.Apply(site)
	after, other := r.store.Serials(t.Context())
	must(t, err, other)
	expect(t, "the serials after an idle pass", after, before)

	if s.Try(strings.Replace(site, "outputs:", "  twin: {type: OS::Neutron::Port, properties: {network: {get_resource: net}, fixed_ips: [{ip_address: 10.200.0.1}]}}\noutputs:", 1)) == nil {
		t.Fatal("a port outside every subnet was made")
	}
	stack = r.stack(s.Name)
	twin := stack.Resources[len(stack.Resources)-2]
	expect(t, "a resource that failed", []string{twin.Address, string(twin.State), twin.Action, stack.Plan[0].Address}, []string{"twin", "failed", "create", "twin"})

	for _, path := range []string{"/status", "/stacks", "/history", api.StackPath(s.Name), api.StackPath(s.Name) + "/logs"} {
		answer := r.send(r.viewer, "GET "+api.Prefix+path, "")
		if answer.expect(t, http.StatusOK, ""); strings.Contains(answer.body, "CANARY") || strings.Contains(answer.body, "m1.tiny") {
			t.Errorf("%s shows a secret: %s", path, answer.body)
		}
	}
}

// put gives the stack "web" records.
func (r *rig) put(records ...*state.Record) {
	publish(r.t, r.store, state.Status{Stack: "web"})
	lease, err := r.store.Acquire(r.t.Context(), "web", nil)
	must(r.t, err)
	defer lease.Release()
	must(r.t, lease.Put(r.t.Context(), records...))
}

func record(address, kind string, properties, attributes any) *state.Record {
	return &state.Record{
		Mark: providers.Mark(address), Address: graph.Address(address), Type: kind, ID: "id-" + address, Phase: state.Settled,
		Properties: value.Of(properties), Attributes: value.Of(attributes),
	}
}

type object = map[string]any

func TestLibvirtRefersByNameAndPath(t *testing.T) {
	r := newRig(t, server.Options{})
	r.put(
		record("lan", "Damper::Libvirt::Network", object{"name": "same", "subnets": []any{object{"cidr": "10.1.0.0/24"}}}, nil),
		record("base", "Damper::Libvirt::Volume", object{"name": "same"}, object{"path": "/pool/same"}),
		record("root", "Damper::Libvirt::Volume", object{"name": "root", "backing": "same", "size": "1073741824"}, object{"path": "/pool/root"}),
		record("vm", "Damper::Libvirt::Domain", object{
			"name": "same", "disks": []any{object{"volume": "/pool/root"}}, "interfaces": []any{object{"network": "same"}, object{"network": "default"}},
		}, object{"ip": "10.1.0.5"}),
	)
	edges, facts := drawing(r.stack("web"))
	expect(t, "edges", edges, []string{"root > base", "vm > lan", "vm > libvirt.network:default", "vm > root"})
	expect(t, "facts", []string{facts["lan"]["cidr"], facts["root"]["size"], facts["vm"]["address"]}, []string{"10.1.0.0/24", "1 GiB", "10.1.0.5"})
}

func TestLogs(t *testing.T) {
	r := newRig(t, server.Options{})
	password := record("password", "OS::Heat::RandomString", nil, nil)
	password.Attributes = value.Null.With("value", value.String("CANARY").Secret())
	r.put(password, record("setup", "OS::Heat::SoftwareDeployment", nil, nil))
	hub := guest.New(r.store, "http://damper.test")
	var answerURL string
	must(t, hub.Change(t.Context(), "setup", state.DeploymentRole, func(inbox *state.Inbox) error {
		inbox.Job, answerURL = &state.Job{ID: "job"}, hub.JobURL(inbox, "job").Reveal().Text()
		return nil
	}))
	answer := encode(t, object{guest.Stdout: "one\r\nthe password is CANARY\n", guest.Stderr: "bad CANARY", guest.StatusCode: 3})
	hub.Handler().ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, answerURL, strings.NewReader(answer)))
	must(t, r.store.SaveOperation(t.Context(), "web", &state.Operation{ID: "op", Address: "vm/start", Stage: state.Succeeded}),
		r.store.SaveLog(t.Context(), "op", append(make([]state.LogLine, 600), state.LogLine{Text: "the end"})))

	var logs api.Logs
	must(t, r.client(r.viewer).Get(t.Context(), "/stacks/web/logs", &logs))
	deployment, script := logs.Runs[0], logs.Runs[1]
	expect(t, "the deployment's lines", deployment.Lines, []api.Line{
		{Level: "stdout", Text: "one"}, {Level: "stdout", Text: "the password is " + value.Mask}, {Level: "stderr", Text: "bad " + value.Mask},
	})
	if deployment.Status != "failed" || !strings.Contains(deployment.Note, "exit status") || strings.Contains(deployment.Note, "CANARY") {
		t.Errorf("deployment = %+v", deployment)
	}
	expect(t, "the script", fmt.Sprint(script.Status, " ", script.Omitted, " ", script.Lines[499].Text), "succeeded 101 the end")
}
