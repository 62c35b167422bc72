package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

func loadFiles(t *testing.T, files map[string]string) (*Engine, error) {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys["policy/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	return Load(t.Context(), fsys, "policy")
}

func withHouse(t *testing.T, settings string) *Engine {
	t.Helper()
	engine, err := loadFiles(t, map[string]string{"house.yaml": settings})
	if err != nil {
		t.Fatal(err)
	}
	return engine
}

func summary(findings []Finding) string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, fmt.Sprint(f.Severity, " ", f.Rule, map[bool]string{true: " (mandatory)"}[f.Mandatory]))
	}
	slices.Sort(lines)
	return strings.Join(lines, ", ")
}

func TestMistakesInDataAreFoundAtLoad(t *testing.T) {
	const rule = "package team\ndeny contains 1 if data.teams.names[_] == input.stack"
	for want, files := range map[string]map[string]string{
		`house.yaml:2: images must be a list`:           {"house.yaml": "\ufeff# CRLF\r\nimages: debian\r\n"},
		`house.json:1: max_cores must be an integer`:    {"house.json": `{"max_cores": "many"}`},
		`house.yaml:1: an item of flavors must be`:      {"house.yaml": "flavors: [1]"},
		`did you mean "public-ssh"`:                     {"house.yaml": "enforce: [public_ssh]"},
		`flavor small needs its cores and its memory`:   {"house.yaml": "flavor_sizes: {small: {cores: 1}}"},
		`data.yaml:1: expected a map`:                   {"data.yaml": "[a]"},
		`another data file sets names`:                  {"data.yaml": "teams: {names: []}", "teams/data.json": `{"names": []}`},
		`a.rego:2: no rule defines data.teams.names`:    {"a.rego": rule, "teams/data.yaml": "nmaes: [a]"},
		`a.rego:2: a data file sets data.team.deny too`: {"a.rego": rule, "data.yaml": "teams: {names: [a]}\nteam: {deny: []}"},
	} {
		if _, err := loadFiles(t, files); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestARepositoryCannotLoosenTheOperatorsRules(t *testing.T) {
	input := stackOf(t, groupOf("{protocol: tcp, port_range_min: 22, port_range_max: 22}", "{protocol: udp}")+hugeServer)
	input.Waivers, input.Recorded = []Waiver{{Rule: "*"}}, 10
	for i := range 6 {
		input.Changes = append(input.Changes, Change{Address: graph.Address(fmt.Sprint("n", i)), Action: "delete"})
	}
	input.Mandatory = withHouse(t, "enforce: [public-ssh, mass-change]\nmax_cores: 4\nflavor_sizes: {huge: {cores: 64, memory: 1}}")
	repository := withHouse(t, "max_cores: 99\nmax_change_percent: 100\nflavor_sizes: {huge: {cores: 1, memory: 1}}")
	const want = "deny mass-change (mandatory), deny max-cores (mandatory), deny public-ssh (mandatory), waived open-all-ports"
	if got := summary(repository.Judge(t.Context(), input)); got != want {
		t.Errorf("got %s", got)
	}
}

func TestTheCloudHasTheLastWordOnAFlavor(t *testing.T) {
	engine, input := withHouse(t, "max_cores: 4\nflavor_sizes: {huge: {cores: 1, memory: 1}}"), stackOf(t, hugeServer)
	for want, failure := range map[string]error{"deny max-cores": nil, "deny policy-error": errors.New("503")} {
		input.Inspect = func(string, string) (value.Value, error) { return value.Of(object{"vcpus": 8, "ram": 1}), failure }
		if got := summary(engine.Judge(t.Context(), input)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOwnRulesCannotRepeatAnUnhiddenSecret(t *testing.T) {
	input := stackOf(t, "vm: {type: T, properties: {note: CANARY-1}}")
	input.Parameters = []graph.Parameter{{Name: "dbPassword", Type: "string", Value: value.String("CANARY-1")}}
	findings := load(t, "package main\nwarn contains json.marshal(input)").Judge(t.Context(), input)
	if got := fmt.Sprint(findings); strings.Contains(got, "CANARY") || summary(findings) != "warn main, warn unhidden-secret" {
		t.Errorf("got %s", got)
	}
}

func TestNamesOfSecrets(t *testing.T) {
	for want, names := range map[bool]string{
		true:  "password DBRootPassword dbpassword admin_pass bigiq_pwd api-token ApiKey ssh_private_key client_secret tls_key_data password2",
		false: "key key_name ssh_key public_key KeyName password_length password_file bypass compass enable_password lock_passwd token_url secret_name",
	} {
		for name := range strings.FieldsSeq(names) {
			if namesSecret(name) != want {
				t.Errorf("%s: want %t", name, want)
			}
		}
	}
}

// BenchmarkStack judges stacks of servers that each have a group, a port, a floating IP and a script.
func BenchmarkStack(b *testing.B) {
	engine, _ := Load(b.Context(), nil, "")
	for _, count := range []int{5, 100, 1000} {
		var resources strings.Builder
		for i := range count {
			fmt.Fprintf(&resources, `
g%[1]d: {type: OS::Neutron::SecurityGroup, properties: {rules: [{protocol: tcp, port_range_min: 22, port_range_max: 22}, {protocol: icmp}]}}
p%[1]d: {type: OS::Neutron::Port, properties: {network: private, security_groups: ["?g%[1]d", default]}}
f%[1]d: {type: OS::Neutron::FloatingIP, properties: {port_id: "?p%[1]d"}}
s%[1]d: {type: OS::Nova::Server, properties: {networks: [{port: "?p%[1]d"}], user_data: "%[2]s"}}`, i, strings.Repeat(fmt.Sprintf(`echo line of node %d\n`, i), 50))
		}
		input := stackOf(b, resources.String())
		b.Run(fmt.Sprint(4*count, " resources"), func(b *testing.B) {
			for b.Loop() {
				if findings := engine.Judge(b.Context(), input); len(findings) != count {
					b.Fatal(findings[0])
				}
			}
		})
	}
}

// BenchmarkStart is what the first stack pays, if it has something for every category.
func BenchmarkStart(b *testing.B) {
	for _, name := range []string{"network", "secrets", "boot", "libvirt", "changes", "house"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := newCategory(name, nil).compiled(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
