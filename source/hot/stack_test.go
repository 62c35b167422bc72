package hot_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/property"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/hot"
)

func TestResourcesFollowWhatTheyReferTo(t *testing.T) {
	w := template(`
conditions: {never: false}
resources:
  server:
    type: T
    depends_on: [router, spare]
    metadata: {key: {get_resource: key}}
    properties: {ip: {get_attr: [port, ips, 0]}, other: {if: [never, {get_resource: spare}, null]}}
  port: {type: T, properties: {ips: [10.0.0.1]}, deletion_policy: retain}
  router: {type: OS::Quantum::Router, external_id: abc}
  key: {type: T}
  spare: {type: T, condition: never, properties: {ignored: {get_param: absent}}}
outputs:
  all: {value: {get_attr: [port]}}
  spare: {value: {get_resource: spare}, condition: never}
`).expand(t)
	w.wantResources("router port key server")
	w.wantNeeds("server", "key", "port", "router")
	wantValue(t, w.nodes["server"].Properties, "{ip: 10.0.0.1, other: null}")
	wantValue(t, w.outputs, "{all: {ips: [10.0.0.1]}, spare: null}")
	if router := w.nodes["router"]; router.Type != "OS::Neutron::Router" || router.ExternalID.Text() != "abc" || w.nodes["port"].OnDelete != graph.Retain {
		t.Errorf("router is %+v, port is %+v", router, w.nodes["port"])
	}
}

func TestAnyOrderOfResourcesGivesTheSameNodes(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		lines := make([]string, rapid.IntRange(1, 8).Draw(t, "count"))
		for i := range lines {
			var references []string
			for earlier := range i {
				if rapid.Bool().Draw(t, "refers") {
					references = append(references, fmt.Sprintf("{get_resource: r%d}", earlier))
				}
			}
			lines[i] = fmt.Sprintf("  r%d: {type: T, properties: {v: [%s]}}\n", i, strings.Join(references, ", "))
		}
		ordered := template("resources:\n" + strings.Join(lines, "")).expand(t)
		shuffled := template("resources:\n" + strings.Join(rapid.Permutation(lines).Draw(t, "order"), "")).expand(t)
		for address, want := range ordered.nodes {
			got := shuffled.nodes[address]
			if !got.Properties.Equal(want.Properties) || !slices.Equal(got.Needs, want.Needs) || got.DefaultName != want.DefaultName || len(got.Needs) != got.Properties.Get("v").Len() {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
	})
}

func TestAllFaultsShowAtOnce(t *testing.T) {
	template(`
parametersx: {}
parameters:
  flavor: {type: strin}
  image: {type: string}
conditions: {loop: {not: loop}, never: false}
resources:
  a: {type: T, depends_on: b, propertis: {}}
  b: {type: T, properties: {v: {get_resource: a}}}
  server: {type: Strict, properties: {v: {get_param: imag}, u: {get_file: boot.s}}}
  c: {type: T, properties: {v: {get_attr: [server, ip]}, w: {get_resource: servr}}}
  d: {type: ../outside.yaml, condition: loop}
  e: {type: child.yaml, properties: {sise: 1}, deletion_policy: Keep}
  f: {type: T, condition: nevr, properties: {v: {get_attr: [e, addresses]}}}
  g: {type: T, condition: never}
  h: {properties: {v: {get_resource: g}}}
outputs:
  o: {value: {Fn::Join: []}}
`).with("boot.sh", "").with("child.yaml", "parameters: {size: {type: number}}\noutputs: {address: {value: 1}}").
		with("env.yaml", "parameters: {flavour: big, flavor: big}").try(t).wantFaults(
		`env.yaml:1: main.yaml has no parameter "flavour"; did you mean "flavor"?`,
		`main.yaml:2: a template has no key "parametersx"; did you mean "parameters"?`,
		`main.yaml:4: parameter flavor has the unknown type "strin"; did you mean "string"?`,
		`main.yaml:5: parameter image: it has no value and no default`,
		`main.yaml:6: not: condition loop is defined by itself`,
		`main.yaml:8: resource a has no key "propertis"; did you mean "properties"?`,
		`main.yaml:9: b: resources depend on each other in a cycle: a -> b -> a`,
		`main.yaml:10: file boot.s does not exist; did you mean "boot.sh"?`,
		`main.yaml:10: server: get_param: unknown parameter "imag"; did you mean "image"?`,
		`main.yaml:11: c: Strict has no attribute "ip"`,
		`main.yaml:11: c: unknown resource "servr"; did you mean "server"?`,
		`main.yaml:12: ../outside.yaml lies outside the repository`,
		`main.yaml:13: e: child.yaml has no parameter "sise"; did you mean "size"?`,
		`main.yaml:13: e: parameter size: child.yaml requires it`,
		`main.yaml:13: e: unknown deletion_policy "Keep"`,
		`main.yaml:14: f: child.yaml has no output "addresses"; did you mean "address"?`,
		`main.yaml:14: f: unknown condition "nevr"; did you mean "never"?`,
		`main.yaml:16: h: resource g is left out by its condition`,
		`main.yaml:16: resource h needs a type`,
		`main.yaml:18: Fn::Join was removed in heat_template_version 2014-10-16`,
	)
}

func TestWhatHeatLetsPassIsAWarning(t *testing.T) {
	s := template("outputs:\n  a: {value: {get_param: absent}}\n  b: {value: {str_split: [x, y]}}")
	s.version = "2013-05-23"
	w := s.try(t)
	w.wantFaults()
	wantValue(t, w.outputs, "{a: null, b: {str_split: [x, y]}}")
	w.err = w.warnings.Err()
	w.wantFaults(`main.yaml:3: output a is null: get_param: unknown parameter "absent"`, "main.yaml:4: str_split is plain data here")
}

func TestAnAttributeThatDamperLacksStopsOnlyAResource(t *testing.T) {
	s := template("resources: {s: {type: Strict}}\noutputs: {o: {value: {get_attr: [s, refused]}}}")
	if w := s.try(t); w.err != nil || len(w.warnings) != 1 || !w.outputs.Get("o").IsNull() {
		t.Errorf("in an output: %s, %v, warnings %v", w.outputs, w.err, w.warnings)
	}
	w := template("resources: {n: {type: n.yaml}, r: {type: T, properties: {v: {get_attr: [n, o]}}}}").with("n.yaml", s.files["main.yaml"]).try(t)
	if faults := diag.Split(w.err); len(faults) != 1 || !faults[0].Unsupported {
		t.Errorf("in a resource: %v", w.err)
	}
}

func TestUnknownConditions(t *testing.T) {
	s := template(`
parameters: {maybe: {type: boolean}}
conditions: {maybe_: {get_param: maybe}, never: {and: [maybe_, false]}}
resources:
  a: {type: T, condition: maybe_}
  b: {type: T, condition: never}
  c: {type: T}
  r: {type: T, properties: {v: {if: [maybe_, {get_resource: a}, [{get_resource: b}, {get_resource: c}]]}}}
`)
	w := s.given(map[string]any{"maybe": value.Unknown("")}).expand(t)
	w.wantResources("a? c r")
	w.wantNeeds("r", "a", "c")
	wantValue(t, w.result(), "(known after apply)")

	s.allowUnset = true
	s.expand(t).wantResources("a c r")
}

func TestNestedStacks(t *testing.T) {
	w := template(`
resources:
  net: {type: T}
  app:
    type: lib/app.yaml
    deletion_policy: Retain
    metadata: {role: web}
    properties:
      net: {get_resource: net}
      rules: [{port: 22}]
      names: ["a,b", c]
      note: null
outputs:
  o: {value: [{get_resource: app}, {get_attr: [app, facts, role]}, {get_attr: [app, resource.vm]}, {get_attr: [app, resource.vm.script]}]}
`).with("lib/app.yaml", `
parameters:
  net: {type: string}
  rules: {type: json}
  names: {type: comma_delimited_list}
  note: {type: string, default: unused}
resources:
  vm:
    type: T
    properties: {script: {get_file: boot.sh}, rules: {get_param: rules}, rest: [{get_param: names}, {get_param: note}, {get_file: ../blob}]}
outputs:
  OS::stack_id: {value: {get_param: net}}
  facts: {value: {resource_facade: metadata}}
  unused: {value: {get_param: absent}}
`).with("lib/boot.sh", "echo\r\n").with("blob", "\xff").expand(t)
	w.wantNeeds("app/", "net")
	w.wantNeeds("app/vm", "app/")
	w.wantNeeds("app", "app/", "app/vm")
	wantValue(t, w.outputs, `{o: ["id:net", web, "id:app/vm", "echo\r\n"]}`)
	vm := w.nodes["app/vm"]
	wantValue(t, vm.Properties.Get("rest"), `[[a, b, c], "", "/w==\n"]`)
	if pos := vm.Properties.Get("rules").Index(0).Pos(); pos.String() != "main.yaml:10" {
		t.Errorf("the rule is at %s, not where it was written", pos)
	}
	if !regexp.MustCompile(`^stack-app-[a-z2-7]{12}-vm-[a-z2-7]{12}$`).MatchString(vm.DefaultName) || vm.OnDelete != graph.Retain || vm.Stack.ID == "stack-id" {
		t.Errorf("vm is %+v", vm)
	}
}

func TestANestedListParameterTakesItemsThatArePartlyUnknown(t *testing.T) {
	w := template(`
resources:
  port: {type: Pending}
  app: {type: app.yaml, properties: {ids: [a, [{get_resource: port}], {k: {get_resource: port}}, {get_resource: port}]}}
`).with("app.yaml", `
parameters: {ids: {type: comma_delimited_list}}
resources: {r: {type: T, properties: {v: {get_param: ids}}}}
`).expand(t)
	wantValue(t, w.nodes["app/r"].Properties.Get("v"), `[a, "[(known after apply)]", ".member.2.k=(known after apply)", "(known after apply)"]`)
}

func TestATemplateMayNestItselfUntilAConditionEndsIt(t *testing.T) {
	s := template(`
parameters: {levels: {type: number}}
resources:
  r: {type: T}
  next:
    type: main.yaml
    condition: {not: {equals: [{get_param: levels}, 1]}}
    properties: {levels: {yaql: {expression: $.data - 1, data: {get_param: levels}}}}
`)
	s.given(map[string]any{"levels": 3}).expand(t).wantResources("r next/r next/next/r")
	s.given(map[string]any{"levels": 0}).try(t).wantFaults("nested deeper than the limit")
	s.allowUnset = true
	s.expand(t).wantResources("r next/r next/next?")
}

func TestURLsAreReadOnlyThroughFetch(t *testing.T) {
	s := template("resources: {a: {type: 'https://example.org/lib/a.yaml'}}")
	if faults := diag.Split(s.try(t).err); len(faults) != 1 || !faults[0].Unsupported {
		t.Errorf("without Fetch: %v", faults)
	}
	s.fetch = func(url string) ([]byte, error) {
		text, found := map[string]string{
			"https://example.org/lib/a.yaml": "heat_template_version: rocky\nresources: {r: {type: T, properties: {v: {get_file: ../boot.sh}}}}",
			"https://example.org/boot.sh":    "echo",
		}[url]
		if !found {
			return nil, errors.New("not found")
		}
		return []byte(text), nil
	}
	wantValue(t, s.expand(t).nodes["a/r"].Properties, "{v: echo}")
	for _, name := range []string{"/etc/hosts", "file:///etc/hosts", "a/../../x"} {
		evaluating("{}", "{get_file: '"+name+"'}").try(t).wantFaults("outside the repository")
	}
	evaluating("{}", "{get_file: 'https://me:pw@example.org/x'}").try(t).wantFaults("no credentials")
}

func TestIsTemplate(t *testing.T) {
	for text, want := range map[string]bool{
		"heat_template_version: rocky":                  true,
		`{"heat_template_version": "rocky"}`:            true,
		"\ufeffheat_template_version: rocky\n  a: [":    true,
		"parameters: {t: 'heat_template_version: x'}":   false,
		"Write\n\n    heat_template_version: a\n\nthen": false,
		"# heat_template_version: rocky\n: : [":         false,
		"":                                              false,
	} {
		if hot.IsTemplate([]byte(text)) != want {
			t.Errorf("IsTemplate(%q) is not %v", text, want)
		}
	}
}

func TestOnlyAnOutputMayGetAMissingResource(t *testing.T) {
	w := template("resources: {a: {type: T, condition: false}}\noutputs: {one: {value: {get_resource: a}}, two: {value: {get_resource: b}}}").try(t)
	w.wantFaults()
	wantValue(t, w.outputs, "{one: null, two: null}")
	if len(w.warnings) != 2 {
		t.Errorf("warnings are %v, want one for each output", w.warnings)
	}
	template("outputs: {o: {value: {get_attr: [b, c]}}}").try(t).wantFaults(`unknown resource "b"`)
	template("resources: {a: {type: T, properties: {p: {get_resource: b}}}}").try(t).wantFaults(`unknown resource "b"`)
}
