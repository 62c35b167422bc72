package policy

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/property"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
)

// stackOf reads a resources section. The text "?REF" stands for an unknown value, and "!TEXT" for a secret.
func stackOf(t rapid.TB, resources string) Input {
	t.Helper()
	parsed, err := yaml.Parse("t.yaml", []byte(resources))
	if err != nil {
		t.Fatal(err)
	}
	input := Input{Stack: "web"}
	for _, e := range marked(parsed).Entries() {
		input.Nodes = append(input.Nodes, &graph.Node{
			Address: graph.Address(e.Key), Name: e.Key, Pos: e.Pos, Type: e.Value.Get("type").Text(), Properties: e.Value.Get("properties"),
		})
	}
	return input
}

func marked(v value.Value) value.Value {
	if ref, ok := strings.CutPrefix(v.Text(), "?"); ok {
		return value.Unknown(ref).At(v.Pos())
	}
	if secret, ok := strings.CutPrefix(v.Text(), "!"); ok {
		return value.String(secret).Secret().At(v.Pos())
	}
	return v.Transform(marked)
}

// groupOf returns a group g whose rules stand on lines 2 and up.
func groupOf(rules ...string) string {
	return "g: {type: OS::Neutron::SecurityGroup, properties: {name: named, rules: [\n  " + strings.Join(rules, ",\n  ") + "]}}\n"
}

func ruleOf(properties string) string {
	return "r: {type: OS::Neutron::SecurityGroupRule, properties: {" + properties + "}}\n"
}

// verdictsOn returns each finding of open-all-ports as "severity resource:line".
func verdictsOn(t *testing.T, input Input) string {
	var lines []string
	for _, f := range load(t).Judge(t.Context(), input) {
		if f.Rule == errorRule {
			t.Fatalf("unexpected finding %+v", f)
		}
		if f.Rule == "open-all-ports" {
			lines = append(lines, fmt.Sprintf("%s %s:%d", f.Severity, f.Resource, f.Line))
		}
	}
	return strings.Join(lines, ", ")
}

func TestOpenAllPortsJudgesMeaning(t *testing.T) {
	for want, rules := range map[string][]string{
		"deny g:2": {
			`{}`, `{protocol: tcp}`, `{protocol: UDP}`, `{protocol: 6}`, `{protocol: "017"}`, `{protocol: any}`, `{protocol: 0}`, `{protocol: ""}`, `{protocol: sctp}`,
			`{protocol: tcp, port_range_min: 0, port_range_max: 65535}`, `{protocol: tcp, port_range_min: "1", port_range_max: 65535.0}`,
			`{protocol: tcp, port_range_max: 65535}`, `{ethertype: IPv6}`, `{ethertype: IPv6, remote_ip_prefix: "::/0"}`,
			`{remote_ip_prefix: "0:0::/0"}`, `{remote_ip_prefix: "2000::/3"}`, `{remote_ip_prefix: "::/1"}`, `{remote_ip_prefix: ""}`,
			`{remote_ip_prefix: 0.0.0.0/0}`, `{remote_ip_prefix: 10.1.2.3/0}`, `{remote_ip_prefix: 0/0}`, `{remote_ip_prefix: 0.0.0.0/0.0.0.0}`,
			`{remote_ip_prefix: "!0.0.0.0/0"}`, `{port_range_min: "!1", port_range_max: "!65535"}`,
			`{remote_group_id: other}`, // Heat ignores it without remote_mode
		},
		"": {
			`{protocol: icmp}`, `{protocol: 1}`, `{protocol: 58, ethertype: IPv6}`, `{protocol: icmpv6}`, `{protocol: vrrp}`, `{direction: egress}`,
			`{remote_mode: remote_group_id}`, `{remote_mode: remote_group_id, remote_group_id: "?", remote_ip_prefix: 0.0.0.0/0}`,
			`{remote_ip_prefix: 10.0.0.0/8}`, `{remote_ip_prefix: 10.0.0.0/255.0.0.0}`, `{remote_ip_prefix: 0.0.0.0}`, `{remote_ip_prefix: "!192.0.2.0/24"}`,
			`{remote_ip_prefix: "fe80::/10"}`, `{remote_ip_prefix: "::ffff:0:0/96"}`, `{remote_ip_prefix: "2001:db8::1"}`,
			`{protocol: tcp, port_range_min: 22, port_range_max: 22}`, `{protocol: "?", port_range_min: 22, port_range_max: 22, remote_ip_prefix: "?"}`,
			`{protocol: icmp, remote_ip_prefix: "?"}`,
		},
		"deferred g:2": {
			`"?"`, `{protocol: "?"}`, `{direction: "?"}`, `{ethertype: "?"}`, `{remote_mode: "?"}`, `{remote_ip_prefix: "?net.cidr"}`,
			`{protocol: tcp, port_range_min: "?", port_range_max: "?"}`, `{remote_ip_prefix: anywhere}`,
		},
	} {
		for _, rule := range rules {
			if got := verdictsOn(t, stackOf(t, groupOf(rule))); got != want {
				t.Errorf("%s: got %q, want %q", rule, got, want)
			}
		}
	}
}

func TestOpenAllPortsInEveryType(t *testing.T) {
	low, high := groupOf(`{protocol: tcp, port_range_min: 1, port_range_max: 1023}`), `protocol: tcp, port_range_min: 1024, port_range_max: 65535, `
	for resources, want := range map[string]string{
		ruleOf(`security_group: x, protocol: tcp`):                           "deny r:1",
		ruleOf(`security_group: x, protocol: tcp, remote_group: ""`):         "deny r:1",
		ruleOf(`security_group: x, protocol: tcp, remote_group: y`):          "",
		ruleOf(`security_group: x, protocol: tcp, remote_group: "?"`):        "deferred r:1",
		low + ruleOf(`security_group: x, protocol: tcp, remote_group: "?g"`): "",
		low + ruleOf(high+`security_group: "?g"`):                            "deny r:3",
		low + ruleOf(high+`security_group: named`):                           "deny r:3",
		low + ruleOf(high+`security_group: id-of-g`):                         "deny r:3",
		low + ruleOf(high+`security_group: other`):                           "",
		`g: {type: OS::Neutron::SecurityGroup, properties: {rules: "?"}}`:    "deferred g:1",
		`g: {type: AWS::EC2::SecurityGroup, properties: {rules: [{}]}}`:      "deny g:1",
		`g: {type: OS::Neutron::SecurityGroup, properties: "?"}`:             "deferred g:1",
	} {
		input := stackOf(t, resources)
		input.IDs = map[graph.Address]string{"g": "id-of-g"}
		if got := verdictsOn(t, input); got != want {
			t.Errorf("%s: got %q, want %q", resources, got, want)
		}
	}
}

// The rules are cut along a grid of ports and addresses, so that looking at each cell tells the truth.
func TestUnionsAgreeWithLookingAtEachCell(t *testing.T) {
	type cut struct {
		first, last int
		prefix      netip.Prefix
	}
	ranges := [][2]int{{0, 65535}, {1, 1023}, {1024, 65535}, {1, 40000}, {40001, 65535}, {1025, 65535}, {2, 65535}}
	ports := []int{1, 2, 1023, 1024, 1025, 40000, 40001, 65535}
	families := []struct{ prefixes, peers []string }{
		{[]string{"0.0.0.0/0", "0.0.0.0/1", "128.0.0.0/1", "128.0.0.0/2", "192.0.0.0/2", "10.0.0.0/8"}, []string{"1.0.0.1", "129.0.0.1", "193.0.0.1"}},
		{[]string{"::/0", "::/1", "8000::/1", "2000::/4", "3000::/4", "::/3", "::/64"}, []string{"2a00::1", "3001::1"}},
	}
	property.Check(t, func(rt *rapid.T) {
		family := rapid.SampledFrom(families).Draw(rt, "family")
		var cuts []cut
		var rules []string
		for range rapid.IntRange(1, 6).Draw(rt, "count") {
			span, prefix := rapid.SampledFrom(ranges).Draw(rt, "ports"), rapid.SampledFrom(family.prefixes).Draw(rt, "prefix")
			protocol := rapid.SampledFrom([]string{"tcp", "6", "TCP", "null"}).Draw(rt, "protocol")
			cuts = append(cuts, cut{span[0], span[1], netip.MustParsePrefix(prefix)})
			rules = append(rules, fmt.Sprintf("{protocol: %s, port_range_min: %d, port_range_max: %d, remote_ip_prefix: %q}", protocol, span[0], span[1], prefix))
		}
		open := true
		for _, port := range ports {
			for _, peer := range family.peers {
				open = open && slices.ContainsFunc(cuts, func(c cut) bool {
					return c.first <= port && port <= c.last && c.prefix.Contains(netip.MustParseAddr(peer))
				})
			}
		}
		if got := verdictsOn(t, stackOf(rt, groupOf(rules...))); (got != "") != open {
			rt.Fatalf("open is %t, but got %q for %s", open, got, rules)
		}
	})
}

func BenchmarkJudge(b *testing.B) {
	engine, _ := Load(b.Context(), nil, "")
	for _, count := range []int{10, 100, 1000} {
		// Ranges that leave no gap until the last.
		var rules []string
		for i := range count {
			rules = append(rules, fmt.Sprintf("{protocol: tcp, port_range_min: %d, port_range_max: %d}", i*10+1, i*10+10))
		}
		input := stackOf(b, groupOf(rules...))
		b.Run(fmt.Sprint(count, " rules"), func(b *testing.B) {
			for b.Loop() {
				if findings := engine.Judge(b.Context(), input); slices.ContainsFunc(findings, func(f Finding) bool { return f.Rule == errorRule }) {
					b.Fatal(findings)
				}
			}
		})
	}
}
