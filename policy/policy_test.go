package policy

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/open-policy-agent/opa/v1/rego"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
)

const hugeServer = `
server:
  type: OS::Nova::Server
  properties:
    flavor: huge
    admin_pass: "!CANARY"
    image: "?"
`

// tryLoad compiles modules as policy/0.rego and up.
func tryLoad(t *testing.T, modules ...string) (*Engine, error) {
	files := fstest.MapFS{"policy/broken_test.rego": {Data: []byte("not read")}}
	for i, module := range modules {
		files[fmt.Sprintf("policy/%d.rego", i)] = &fstest.MapFile{Data: []byte(module)}
	}
	return Load(t.Context(), files, "policy")
}

func load(t *testing.T, modules ...string) *Engine {
	t.Helper()
	engine, err := tryLoad(t, modules...)
	if err != nil {
		t.Fatal(err)
	}
	return engine
}

func TestOwnRules(t *testing.T) {
	engine := load(t, `package house.small_servers
import data.lib
deny contains {"msg": "too large", "resource": r.address, "property": "flavor"} if {
	some r in lib.servers
	r.properties.flavor == "huge"
}
deferred contains {"msg": "which image?", "resource": r.address, "rule": "images"} if {
	some r in lib.servers
	"image" in r.unknown
}
warn_goes contains sprintf("%s goes", [c.address]) if {
	some c in input.changes
	c.destructive
}`, "\ufeffpackage lib\r\nservers contains r if {\r\n some r in input.resources\r\n r.type == `OS::Nova::Server`\r\n}")
	input := stackOf(t, hugeServer)
	input.Changes = []Change{{Address: "disk", Action: "delete", Destructive: true, Drift: true}}

	want := []Finding{
		{Rule: "goes", Severity: Warn, Stack: "web", Resource: "", File: "policy/0.rego", Line: 11, Message: "disk goes"},
		{Rule: "images", Severity: Deferred, Stack: "web", Resource: "server", File: "t.yaml", Line: 2, Message: "which image?"},
		{Rule: "small-servers", Severity: Deny, Stack: "web", Resource: "server", File: "t.yaml", Line: 5, Message: "too large"},
	}
	if diff := cmp.Diff(want, engine.Judge(t.Context(), input)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestMistakesAreFoundAtLoad(t *testing.T) {
	for rule, want := range map[string]string{
		`deny contains "x" if input.resorces`:                                 `there is no field "resorces"; did you mean "resources"?`,
		`deny contains "x" if { some r in input.resources; r.tpye == "y" }`:   `there is no field "tpye"; did you mean "type"?`,
		`deny contains "x" if input.firewall_rules[_].port == 22`:             `there is no field "port"`,
		`deny contains "x" if input.firewall_rules[_].port_min == "22"`:       `match error`,
		`deny contains "x" if http.send({"method": "get", "url": "invalid"})`: `http.send is not available`,
		`deny contains "x" if time.now_ns() > 0`:                              `time.now_ns is not available`,
		`deny contains "x" if opa.runtime().env`:                              `opa.runtime is not available`,
		`deny contains "x" if startwith(input.stack, "a")`:                    `did you mean "startswith"?`,
		`deny contains "x" if data.lib.missing`:                               `no rule defines data.lib.missing`,
		`deny[msg] { msg := "x" }`:                                            "`if` keyword is required",
		`deny[msg] if msg := "x"`:                                             `deny must be a set of findings`,
		`deny if input.stack == "web"`:                                        `deny must be a set of findings`,
		`deny_web if input.stack == "web"`:                                    `deny_web must be a set of findings`,
		`denny contains "x" if true`:                                          `nothing reads denny; did you mean "deny"?`,
	} {
		engine, err := tryLoad(t, "package main\n"+rule)
		if !slices.ContainsFunc(diag.Split(err), func(fault *diag.Error) bool {
			return fault.Pos == diag.Pos{File: "policy/0.rego", Line: 2} && strings.Contains(fault.Message, want)
		}) {
			t.Errorf("%s: got %v, want %q", rule, err, want)
		}
		if !Denies(engine.Judge(t.Context(), Input{})) {
			t.Errorf("%s: rules that did not compile must deny", rule)
		}
	}
	if _, err := tryLoad(t, "package main\ndefault allow := false"); err == nil {
		t.Error("a policy that can find nothing was accepted")
	}
	if _, err := tryLoad(t, ""); fmt.Sprint(err) != "policy/0.rego: empty module" {
		t.Errorf("an empty file gave %v", err)
	}
	if _, err := tryLoad(t, "package (", "package )"); len(diag.Split(err)) < 2 {
		t.Errorf("want the faults of both files, got %v", err)
	}
}

func TestRulesThatFailDeny(t *testing.T) {
	for rule, want := range map[string]string{
		`warn contains "x" if to_number(input.stack) > 1`: "to_number",
		`warn contains 7`:                                        "a finding must be text",
		`warn contains {"message": "x"}`:                         "a finding must be text",
		"warn contains v\nv := 1 if input.stack\nv := 2 if true": "conflicting values",
		`warn contains "x" if { some a in r; some b in r; a+b < 0 }` + "\nr := numbers.range(1, 100000)":                         "interrupted",
		`warn contains "x" if count([concat("", [a, a]) | a := sprintf("%999999d", [1]); some _ in numbers.range(1, 9999)]) < 0`: "limit of 512 MiB of memory",
	} {
		ctx, cancel := context.WithCancel(t.Context())
		if want == "interrupted" {
			time.AfterFunc(50*time.Millisecond, cancel)
		}
		findings := load(t, "package main\n"+rule).Judge(ctx, Input{Stack: "web", Waivers: []Waiver{{Rule: "*"}}})
		cancel()
		if !slices.ContainsFunc(findings, func(f Finding) bool {
			return f.Rule == errorRule && f.Severity == Deny && f.File == "policy/0.rego" && strings.Contains(f.Message, want)
		}) {
			t.Errorf("%s: got %+v, want %q", rule, findings, want)
		}
	}
}

func TestOwnRulesCannotSwitchOffBuiltInOnes(t *testing.T) {
	engine := load(t, "package damper.open_all_ports\ndeny contains 1 if false\nis_open(_) := false\nnot_public := {}")
	if !Denies(engine.Judge(t.Context(), stackOf(t, groupOf("{}")))) {
		t.Error("the open group got through")
	}
}

func TestOwnRulesSeeNoSecret(t *testing.T) {
	input := stackOf(t, groupOf(`{remote_ip_prefix: "!198.18.7.0/24", protocol: "!CANARY"}`)+ruleOf(`security_group: "!CANARY", remote_group: "!CANARY"`)+hugeServer)
	findings := load(t, "package main\nwarn contains json.marshal(input)").Judge(t.Context(), input)
	seen := strings.ToUpper(fmt.Sprint(findings))
	if strings.Contains(seen, "CANARY") || strings.Contains(seen, "198.18.7") || !strings.Contains(seen, `"SECRET":["ADMIN_PASS"]`) {
		t.Errorf("rules saw %v", findings)
	}
}

func TestInputMatchesItsSchema(t *testing.T) {
	input := stackOf(t, groupOf("{}")+hugeServer)
	input.Nodes[1].Needs, input.Changes = []graph.Address{"g"}, []Change{{Address: "g", Action: "create"}}
	document, _ := load(t).Document(input)
	answers, err := rego.New(rego.Query("json.match_schema(input.document, input.schema)"), rego.StrictBuiltinErrors(true),
		rego.Input(object{"document": document, "schema": json.RawMessage(inputSchemaJSON)})).Eval(t.Context())
	if err != nil || fmt.Sprint(answers[0].Expressions[0].Value) != "[true []]" {
		t.Errorf("got %v, %v", answers, err)
	}
}

func TestWhatIsNotExpandedIsNotPassed(t *testing.T) {
	findings := load(t).Judge(t.Context(), Input{Nodes: []*graph.Node{{Address: "nodes", Type: graph.Barrier, Deferred: true}}})
	if len(findings) != 1 || findings[0].Severity != Deferred || findings[0].Resource != "nodes" {
		t.Errorf("got %+v", findings)
	}
}

func TestWaivers(t *testing.T) {
	today := time.Date(2027, 6, 30, 0, 0, 0, 0, time.UTC)
	for _, test := range []struct {
		waiver Waiver
		want   Severity
		note   string
	}{
		{Waiver{Rule: "open-all-ports", Reason: "Lab"}, Waived, "(waived at damper.yaml:7: Lab)"},
		{Waiver{Rule: "open-*", Stack: "w*", Resource: "nodes[1]/g"}, Waived, ""},
		{Waiver{Rule: "*", Resource: "nodes", Expires: today}, Waived, ""},
		{Waiver{Rule: "*", Expires: today.AddDate(0, 0, -1)}, Deny, "(the waiver at damper.yaml:7 expired on 2027-06-29)"},
		{Waiver{Rule: "open"}, Deny, "remote_ip_prefix"},
		{Waiver{Rule: "open_all_ports"}, Deny, `(the waiver at damper.yaml:7 is for rule "open_all_ports", not "open-all-ports")`},
		{Waiver{Rule: "*", Stack: "db"}, Deny, ""},
		{Waiver{Rule: "*", Resource: "nodes[2]"}, Deny, ""},
		{Waiver{}, Deny, ""},
	} {
		input := stackOf(t, groupOf("{}"))
		test.waiver.Pos = diag.Pos{File: "damper.yaml", Line: 7}
		input.Nodes[0].Address, input.Waivers, input.Now = "nodes[1]/g", []Waiver{test.waiver}, today.Add(23*time.Hour)
		findings := load(t).Judge(t.Context(), input)
		if len(findings) != 1 || findings[0].Severity != test.want || !strings.HasSuffix(findings[0].Message, test.note) {
			t.Errorf("%+v: got %+v", test.waiver, findings)
		}
	}
}
