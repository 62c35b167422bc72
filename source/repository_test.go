package source

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// load reads a repository of t.yaml and the given paths and contents.
func load(pathsAndContents ...string) *Repository {
	files := Files{"t.yaml": nil}
	for pair := range slices.Chunk(pathsAndContents, 2) {
		files[pair[0]] = []byte(pair[1])
	}
	return Load(files.FS())
}

// faults lists those of the repository, then those of each stack after its name.
func faults(repository *Repository) (lines []string) {
	for _, fault := range diag.Split(repository.Err) {
		lines = append(lines, fault.Error())
	}
	for _, stack := range repository.Stacks {
		for _, fault := range diag.Split(stack.Err) {
			lines = append(lines, fmt.Sprintf("[%s] %s", stack.Name, fault))
		}
	}
	return lines
}

const everySetting = `defaults: {cloud: prod, mode: manual}
stacks:
  slurm:
    template: ../t.yaml
    environments: [./common.yaml]
    parameters:
      size: 3
      NetID: {from_stack: [network, net_id]}
    depends_on: [network]
    mode: observe
    destructive: allow
    ignore_drift: ["SQLNode0:flavor"]
    moved: {Old: New}
  network: {template: ../t.yaml, cloud: edge}
waivers:
  - {rule: public-ssh, resource: "bastion*", reason: Jump host, expires: 2027-06-30}
`

func TestLoadReadsEverySetting(t *testing.T) {
	at := func(line int) diag.Pos { return diag.Pos{File: "site/damper.yaml", Line: line} }
	want := &Repository{
		Manifests: []string{"site/damper.yaml"},
		Stacks: []*Stack{
			{Name: "network", Pos: at(14), Cloud: "edge", Template: "t.yaml", Parameters: value.Map(), Mode: Manual, PolicyDir: "site/policy"},
			{
				Name: "slurm", Pos: at(3), Cloud: "prod", Template: "t.yaml", Environments: []string{"site/common.yaml"},
				Parameters: value.Of(map[string]any{"size": 3}), Imports: []Import{{"NetID", "network", "net_id", at(8)}},
				DependsOn: []string{"network"}, PolicyDir: "site/policy", Mode: Observe, AllowDestructive: true,
				IgnoreDrift: []string{"SQLNode0:flavor"}, Moved: map[string]string{"Old": "New"},
			},
		},
		Waivers: []Waiver{{"public-ssh", "*", "bastion*", "Jump host", time.Date(2027, 6, 30, 0, 0, 0, 0, time.UTC), at(16)}},
	}
	for form, text := range map[string]string{"plain": everySetting, "from Windows": "\ufeff" + strings.ReplaceAll(everySetting, "\n", "\r\n")} {
		if diff := cmp.Diff(want, load("site/damper.yaml", text, "site/common.yaml", "")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", form, diff)
		}
	}
}

func TestFaultsOfOneStack(t *testing.T) {
	for settings, want := range map[string]string{
		`templte: t.yaml`:                              `stack "a" has no setting "templte"; did you mean "template"?`,
		`cloud: x`:                                     `stack "a" needs a template`,
		`template: t.yml`:                              `there is no file t.yml; did you mean "t.yaml"?`,
		`template: lbi/net.yaml`:                       `there is no file lbi/net.yaml; did you mean "lib"?`,
		`template: lib`:                                `lib is a folder, not a file`,
		`template: lib/../../t.yaml`:                   `lib/../../t.yaml is outside the repository`,
		`template: /t.yaml`:                            `/t.yaml is absolute; give a path relative to damper.yaml`,
		`template: lib\net.yaml`:                       `lib\net.yaml: separate folders with "/"`,
		`template: "https://example.org/t"`:            `template must be a file in the repository, not a URL`,
		`template: `:                                   `template is empty`,
		`<<: *t, cloud: no`:                            `cloud must be text, not a boolean; put it in quotes`,
		`<<: *t, mode: observ`:                         `mode must be one of sync, observe, manual, not "observ"; did you mean "observe"?`,
		`<<: *t, destructive: yes`:                     `destructive must be one of approve, allow, not true`,
		`<<: *t, environments: {a: b}`:                 `environments must be a list, not a map`,
		`<<: *t, parameters: [a]`:                      `parameters must be a map, not a list`,
		`<<: *t, depends_on: netwrk`:                   `there is no stack "netwrk"; did you mean "network"?`,
		`<<: *t, depends_on: [a]`:                      `stacks depend on each other in a cycle: a -> a`,
		`<<: *t, parameters: {p: {from_stack: n}}`:     `write another stack's output as {from_stack: [STACK, OUTPUT]}`,
		`<<: *t, parameters: {p: {fromstack: [a, b]}}`: `there is no function "fromstack"; did you mean "from_stack"?`,
		`<<: *t, parameters: {p: [from_stack: [a]]}`:   `from_stack gives the whole of a parameter, and cannot stand inside a list or map`,
		`<<: *t, ignore_drift: [":flavor"]`:            `":flavor" must be "RESOURCE" or "RESOURCE:FIELD"; "*" stands for any`,
		`<<: *t, moved: {a: c, b: c}`:                  `a and b are both moved to c`,
		`<<: *t, moved: {a: b, b: c}`:                  `a is moved to b, which is itself moved; make one move in each commit`,
	} {
		repository := load("lib/net.yaml", "", "damper.yaml", "x-t: &t {template: t.yaml}\nstacks:\n  network: *t\n  a: {"+settings+"}\n")
		if diff := cmp.Diff([]string{"[a] damper.yaml:4: " + want}, faults(repository)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", settings, diff)
		}
	}
}

func TestFaultsBeyondOneStack(t *testing.T) {
	const one = "stacks: {a: {template: t.yaml}}\n"
	for name, test := range map[string]struct{ files, want []string }{
		"an emptied file is not a wish to delete": {
			[]string{"damper.yaml", "# nothing\n", "b/damper.yaml", "stacks:\n", "c/damper.yaml", "stacks: {}"},
			[]string{
				`b/damper.yaml:1: stacks is empty; if it is meant to be, write "stacks: {}"`,
				`damper.yaml:1: the file is empty; if it is meant to declare nothing, write "stacks: {}"`,
			},
		},
		"a misnamed file": {[]string{"damper.yml", one}, []string{"damper.yml: this file is not read; name it damper.yaml"}},
		"a bad name": {
			[]string{"damper.yaml", "stacks: {a/b: {template: t.yaml}}"},
			[]string{`damper.yaml:1: "a/b" cannot name a stack: use a letter and then up to 254 letters, digits, "_", "." or "-"`},
		},
		"lost defaults hold up the file's stacks": {
			[]string{"damper.yaml", one + "default: {cloud: test}"},
			[]string{
				`damper.yaml:2: damper.yaml has no setting "default"; did you mean "defaults"?`,
				`[a] damper.yaml:2: damper.yaml has no setting "default"; did you mean "defaults"?`,
			},
		},
		"one name in two files": {
			[]string{"damper.yaml", one, "z/damper.yaml", "stacks: {a: {template: ../t.yaml}}"},
			[]string{`[a] z/damper.yaml:1: stack "a" is already declared at damper.yaml:1`},
		},
		"one name twice in a file": {
			[]string{"damper.yaml", "stacks:\n  a: {template: t.yaml}\n  a: {template: t.yaml}"},
			[]string{`damper.yaml:3: "a" is already set on line 2`, `[a] damper.yaml:3: "a" is already set on line 2`},
		},
		"a cycle spares the stacks off it": {
			[]string{"damper.yaml", `stacks:
  a: {template: t.yaml, depends_on: [b]}
  b: {template: t.yaml, depends_on: [c]}
  c: {template: t.yaml, parameters: {p: {from_stack: [b, out]}}}`},
			[]string{
				"[b] damper.yaml:4: stacks depend on each other in a cycle: b -> c -> b",
				"[c] damper.yaml:4: stacks depend on each other in a cycle: b -> c -> b",
			},
		},
		"rules that would never run": {
			[]string{"damper.yaml", one, "z/damper.yaml", "stacks: {z: {template: ../t.yaml}}", "z/policy/x.rego", ""},
			[]string{"[z] z/policy/x.rego: rules here are not loaded; move them to policy, beside the top damper.yaml"},
		},
		"faulty waivers": {
			[]string{"damper.yaml", one + "waivers:\n- {rule: x}\n- {rule: x, reason: y, resorce: z}\n- {rule: x, reason: y, expires: 01/02/2027}"},
			[]string{
				"damper.yaml:3: a waiver needs a reason",
				`damper.yaml:4: a waiver has no setting "resorce"; did you mean "resource"?`,
				`damper.yaml:5: expires must be a date written as YYYY-MM-DD, not "01/02/2027"`,
			},
		},
	} {
		repository := load(test.files...)
		if diff := cmp.Diff(test.want, faults(repository)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		if len(repository.Waivers) > 0 {
			t.Errorf("%s: a faulty waiver is in force", name)
		}
	}
}

func TestPolicyLiesBesideTheOutermostManifest(t *testing.T) {
	repository := load(
		"a/damper.yaml", "stacks: {a: {template: ../t.yaml}}",
		"a/b/c/damper.yaml", "stacks: {c: {template: ../../../t.yaml}}",
		"d/damper.yaml", "stacks: {d: {template: ../t.yaml}}",
	)
	var got []string
	for _, stack := range repository.Stacks {
		got = append(got, stack.PolicyDir)
	}
	if want := []string{"a/policy", "a/policy", "d/policy"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestIgnoresDrift(t *testing.T) {
	stack := Stack{IgnoreDrift: []string{"db:flavor", "nodes:metadata", "web[1]/port", "*:tag*"}}
	for probe, want := range map[string]bool{
		"db flavor": true, "db image": false, "db2 flavor": false, "nodes[3]/server metadata": true,
		"web[1]/port name": true, "web1/port name": false, "anything tags": true,
	} {
		address, field, _ := strings.Cut(probe, " ")
		if got := stack.IgnoresDrift(graph.Address(address), field); got != want {
			t.Errorf("%s: got %t", probe, got)
		}
	}
}
