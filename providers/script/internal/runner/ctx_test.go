package runner

import (
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/value"
)

func TestCommandForms(t *testing.T) {
	b := newBench(t, Script)
	b.job.Instance.Runtime = value.Of(map[string]any{"token": value.String("CANARY").Secret()})
	b.files["a.j2"] = "{{ who }} on {{ ctx.node.properties.port }}"
	s := newScope(b.job, &logger{emit: b.job.Log})
	// The calls build on one another. A failure is marked with "!".
	for _, test := range [][2]string{
		{"instance id", "web_1"},
		{"instance host-ip", "127.0.0.1"},
		{"node name", "web"},
		{"node type", "Web"},
		{"-j node type-hierarchy", `["Root", "Web"]`},
		{"node properties port", "80"},
		{"node properties tags[1].b-c", "é"},
		{"node properties tags[1]", "{'b-c': 'é'}"},
		{"node properties tls", ""},
		{"node properties tls --json-output", "false"},
		{"node properties tags[2]", "!illegal path: tags[2]"},
		{"node properties port.x", "!illegal path: port.x"},
		{"node properties port 1", "!read-only"},
		{"deployment id", "shop: eu/1"},
		{"blueprint id", "shop"},
		{"workflow-id", "install"},
		{"operation name", "cloudify.interfaces.lifecycle.create"},
		{"-t 60 operation retry-number", "2"},
		{"operation max_retries", "5"},
		{"instance runtime-properties token", "CANARY"},
		{"instance runtime-properties a.b 1", ""},
		{`instance runtime_properties a.list @[0,{"x":1.0}]`, ""},
		{"instance runtime-properties a.list[1].y @true", ""},
		{"--json-arg-prefix=% instance runtime-properties a.list[0] @home", ""},
		{"instance runtime-properties -- a.flag -j", ""},
		{"-j instance runtime-properties a", `{"b": "1", "list": ["@home", {"x": 1.0, "y": true}], "flag": "-j"}`},
		{"instance runtime-properties a.b.c 1", "!illegal path"},
		{"instance runtime-properties absent[0] 1", "!illegal path"},
		{"instance runtime-properties a 1 2", "!one value"},
		{"instance runtime-properties a @{", "!argument 4 begins with @, but is not JSON"},
		{"source instance id", `!"source" is not among`},
		{"-j", "!say what to do"},
		{"logger warn two words", ""},
		{"logger loud x", "!logger takes"},
		{`get-resource-and-render a.j2 @{"template_variables":{"who":"me"}}`, "me on 80"},
		{"get-resource ../a.j2", "!outside the blueprint"},
		{"get-resource /etc/passwd", "!outside the blueprint"},
		{"download-resource absent", "!does not exist"},
		{`download-resource a.j2 @{"target":"x"}`, `!no argument "target"`},
		{`returns @{"a":1}`, ""},
	} {
		got := s.answer(strings.Fields(test[0]))
		if want, fails := strings.CutPrefix(test[1], "!"); fails != (got.outcome == "fail") || !strings.Contains(got.text, want) || !fails && got.text != want {
			t.Errorf("ctx %s: got %+v, want %q", test[0], got, test[1])
		}
	}
	b.wantPrinted("warning", "two words")
	b.wantValue(s.returned, `{"a": 1}`)
	if !s.runtime["web_1"].Get("token").IsSecret() {
		t.Error("a property that was left alone lost its mark")
	}
}

func TestCommand(t *testing.T) {
	everywhere(t, func(b *bench) {
		var data []byte
		for i := range 512 {
			data = append(data, byte(i+'-'))
		}
		b.files["data/blob"], b.files["a.j2"] = string(data), "{{ ctx.instance.id }} {{ n }}\n"
		result := b.script("a.sh", `set -e
			ctx logger info "it is $(ctx instance id)"
			ctx instance runtime-properties empty ''
			ctx instance runtime-properties absent || echo "status $?"
			cksum <"$(ctx download-resource data/blob)"
			ctx download-resource-and-render a.j2 "my file" '@{"template_variables": {"n": 1}}' >/dev/null
			cat "my file"; rm "my file"
			ctx returns done`)
		b.wantPrinted("info", "it is web_1")
		b.wantPrinted("stdout", "status 1", "579248066 512", "web_1 1")
		b.wantPrinted("stderr", "ctx: illegal path: absent")
		b.wantValue(result.Runtime["web_1"], `{"empty": ""}`)
		b.wantValue(result.Returned, `"done"`)
	})
}

func TestPythonModule(t *testing.T) {
	everywhere(t, func(b *bench) {
		b.set("size", 3)
		b.job.Instance.Runtime = parseJSON(`{"old": 1, "params": {"networks": [{}]}}`)
		b.files["a.j2"] = "{{ ctx.instance.runtime_properties.params.networks[0].mac }} {{ n }}"
		result := b.script("json.py", `
import copy, subprocess
from cloudify import ctx
from cloudify.state import ctx_parameters

if __name__ == "__main__":
    props = ctx.instance.runtime_properties
    props["a.b"] = "é\0"
    props["params"]["networks"][0]["mac"] = "52:54"
    del props["old"]
    print(open(ctx.download_resource_and_render("a.j2", template_variables={"n": ctx_parameters["size"]})).read())
    subprocess.check_call(["ctx", "instance", "runtime-properties", "outside", "yes"])
    props["params"]["disks"] = copy.deepcopy(ctx.node.properties)["tags"][:1]
    for r in ctx.instance.relationships:
        print(r.type, r.type_hierarchy[0], r.target.node.id, r.target.instance.runtime_properties.get("port"))
    print("size" in ctx_parameters, ctx.node.properties.get("absent", 7), ctx.operation.retry_number, ctx("node id"))
    ctx.logger.warning("%s of %d", "@one", 2)
    ctx.returns({"ok": True})
`)
		b.wantPrinted("stdout", "52:54 3", "connected_to depends_on db 5432", "True 7 2 web")
		b.wantPrinted("warning", "@one of 2")
		b.wantValue(result.Runtime["web_1"], `{"a.b": "é\u0000", "outside": "yes", "params": {"networks": [{"mac": "52:54"}], "disks": ["a"]}}`)
		b.wantValue(result.Returned, `{"ok": true}`)
	})
}

func TestRelationshipOperation(t *testing.T) {
	b := newBench(t, Script)
	b.job.Source, b.job.Target, b.job.Instance = b.job.Instance, b.job.Instance.Relationships[0].Target, nil
	result := b.script("a.sh", `ctx source instance runtime-properties to "$(ctx target node id):$(ctx target instance runtime-properties port)"`)
	b.wantValue(result.Runtime["web_1"], `{"to": "db:5432"}`)

	result = b.script("a.py", `
from cloudify import ctx
ctx.target.instance.runtime_properties.setdefault("clients", []).append(ctx.source.instance.id)
ctx.source.instance.runtime_properties = {"seen": ctx.source.instance.relationships[0].target.instance.runtime_properties["clients"]}`)
	b.wantValue(value.Of(result.Runtime), `{"web_1": {"seen": ["web_1"]}, "db_1": {"port": 5432, "clients": ["web_1"]}}`)

	b.job.OnTarget = true
	b.withAgent().fail("not on a machine that has an ip")
}
