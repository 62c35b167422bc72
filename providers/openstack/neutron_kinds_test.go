package openstack

import (
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/property"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

func preparedBy(k *kind, properties value.Value) (value.Value, error) {
	normal, err := k.Normalize(properties, diag.Pos{File: "test", Line: 1})
	if err != nil || k.Prepare == nil {
		return normal, err
	}
	return k.Prepare(&graph.Node{Properties: normal})
}

func TestNeutronKindsRefuseBadProperties(t *testing.T) {
	for _, test := range []struct {
		kind             *kind
		properties, want string
	}{
		{subnetKind(), "network: n", "property cidr or subnetpool is required"},
		{subnetKind(), "network: n\ncidr: 10.0.0.0/24\nsubnetpool: p", "test:3: properties cidr and subnetpool exclude each other"},
		{subnetKind(), "network: n\ncidr: 10.0.0.0/33", `test:2: property cidr: "10.0.0.0/33" is not an address range`},
		{subnetKind(), "{network: n, cidr: 10.0.0.0/24, ipv6_ra_mode: slaac}", "needs ip_version 6"},
		{portKind(), "{network: n, fixed_ips: [{ip_address: 10.0.0.256}]}", "fixed_ips[0].ip_address"},
		{portKind(), "{network: n, fixed_ips: [{subnet: s}], no_fixed_ips: true}", "exclude each other"},
		{subnetKind(), "{network: n, cidr: 10.0.0.0/24, dns_nameservers: [[10.0.0.2]]}", "Neutron needs a string, not a list"},
		{portKind(), "{network: n, mac_address: fa:16}", "is not a MAC address"},
		{portKind(), "{network: n, replacement_policy: REPLACE_ALWAYS}", "replacement_policy is not supported"},
		{routerKind(), "l3_agent_ids: [a]", "l3_agent_ids is not supported"},
		{routerInterfaceKind(), "router: r", "property subnet or port is required"},
		{securityGroupKind(), "name: default", `Neutron keeps "default"`},
		{securityGroupKind(), "rules: [{port_range_max: 65536}]", "is not between 0 and 65535"},
		{securityGroupRuleKind(), "{security_group: g, port_range_min: 81, port_range_max: 80}", "is below port_range_min"},
		{floatingIPKind(), "{floating_network: n, fixed_ip_address: 10.0.0.1}", "needs port_id"},
		{providerNetKind(), "{network_type: flat, segmentation_id: 4}", "needs network_type vlan"},
		{subnetPoolKind(), "{prefixes: [10.0.0.0/8], min_prefixlen: 24, max_prefixlen: 16}", "max_prefixlen is below min_prefixlen"},
		{rbacPolicyKind(), "{object_type: qos_policy, object_id: q, action: access_as_external, target_tenant: t}", "only a network"},
	} {
		_, err := preparedBy(test.kind, parseYAML(t, test.properties))
		wantError(t, err, test.want)
	}
}

func TestNeutronKindsAcceptWhatIsUnknown(t *testing.T) {
	for _, k := range networkKinds() {
		properties := value.Map()
		for _, field := range k.Fields {
			if !field.Internal && field.Unsupported == "" {
				properties = properties.With(field.Name, value.Unknown(""))
			}
		}
		prepared, err := preparedBy(k, properties)
		if err != nil {
			t.Errorf("%s: %v", k.Type, err)
		}
		k.LinksOf(prepared)
	}
}

func TestDescribeRule(t *testing.T) {
	for rule, want := range map[string]string{
		"{}": "ingress any protocol from any IPv4 address",
		"{protocol: tcp, port_range_min: 22, port_range_max: 22, remote_ip_prefix: 10.0.0.0/8}":     "ingress tcp 22 from 10.0.0.0/8",
		"{direction: egress, ethertype: IPv6, protocol: udp, port_range_min: 1, port_range_max: 9}": "egress udp 1-9 to any IPv6 address",
		"{protocol: icmp, port_range_min: 8, port_range_max: 0, remote_mode: remote_group_id}":      "ingress icmp type 8 code 0 from group itself (IPv4)",
	} {
		group, err := preparedBy(securityGroupKind(), parseYAML(t, "rules: ["+rule+"]"))
		if got := describeRule(group.Get("rules").Index(0)); err != nil || got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestMarksSurviveAnyDescription(t *testing.T) {
	mark := providers.NewMark(graph.Identity{Name: "stack"}, "resource")
	property.Check(t, func(t *rapid.T) {
		copied := markedDescription("copied", providers.NewMark(graph.Identity{Name: "other"}, "resource"))
		description := rapid.SampledFrom([]string{"", copied}).Draw(t, "start") + rapid.StringN(0, 300, -1).Draw(t, "text")
		marked := markedDescription(description, mark)
		if text, found := splitDescription(marked); found != mark || text != fitDescription(description) || len([]rune(marked)) > 255 {
			t.Errorf("%q came back as %q and %q", marked, text, found)
		}
	})
}

func TestPoolPrefixesKeepTheirAddresses(t *testing.T) {
	within := netip.MustParsePrefix("10.0.0.0/27")
	prefix := rapid.Custom(func(t *rapid.T) string {
		address := netip.AddrFrom4([4]byte{10, 0, 0, rapid.ByteMax(31).Draw(t, "address")})
		return netip.PrefixFrom(address, rapid.IntRange(27, 32).Draw(t, "bits")).Masked().String()
	})
	property.Check(t, func(t *rapid.T) {
		given := value.Strings(rapid.SliceOfN(prefix, 1, 12).Draw(t, "prefixes")...)
		merged, _ := cleanPoolPrefixes(given)
		rest := value.Strings(appendUncovered(nil, within, prefixesOf(merged))...)
		for address := within.Addr(); within.Contains(address); address = address.Next() {
			covered := func(list value.Value) bool {
				return slices.ContainsFunc(prefixesOf(list), func(p netip.Prefix) bool { return p.Contains(address) })
			}
			if covered(merged) != covered(given) || covered(rest) == covered(given) {
				t.Fatalf("%s: merged to %s, which leaves %s", address, merged, rest)
			}
		}
		if whole, _ := cleanPoolPrefixes(value.List(append(merged.Items(), rest.Items()...)...)); !whole.Equal(value.Strings(within.String())) {
			t.Errorf("the parts add up to %s", whole)
		}
	})
}
