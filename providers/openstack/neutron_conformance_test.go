package openstack

import (
	"net/http"
	"slices"
)

func networkCases() []conformanceCase {
	return slices.Concat(segmentCases(), portCases(), routingCases(), securityGroupCases(), sharingCases())
}

func putByHand(target, body string) action { return byHand(http.MethodPut, "network/"+target, body) }

func deleteByHand(target string) action { return byHand(http.MethodDelete, "network/"+target, "") }

func segmentCases() []conformanceCase {
	return []conformanceCase{{
		name: "net", kinds: []string{"OS::Neutron::Net"},
		template: `
resources:
  net:
    type: OS::Neutron::Net
    properties: {name: $unique, tags: [a, b], dns_domain: Example.ORG., value_specs: {mtu: "1400", description: Ours}}
outputs:
  mtu: {value: {get_attr: [net, mtu]}}
  description: {value: {get_attr: [net, show, description]}}`,
		check: all(
			shows("network/networks/$net", `{network: {name: $unique, tags: [a, b], mtu: 1400, dns_domain: example.org.}}`),
			outputs(`{mtu: 1400, description: Ours}`)),
		steps: []step{{
			name:  "update",
			edit:  []string{"tags: [a, b], dns_domain: Example.ORG.", "port_security_enabled: false, admin_state_up: false", `"1400"`, "1300"},
			plan:  []string{"update net: admin_state_up, port_security_enabled, dns_domain, tags, value_specs"},
			check: shows("network/networks/$net", `{network: {tags: [], mtu: 1300, dns_domain: "", port_security_enabled: false, admin_state_up: false}}`),
		}, {
			name:  "a property that is taken out goes back to its default",
			edit:  []string{"port_security_enabled: false, ", ""},
			plan:  []string{"update net: port_security_enabled"},
			check: shows("network/networks/$net", `{network: {port_security_enabled: true}}`),
		}, {
			name:   "drift",
			tamper: all(putByHand("networks/$net", `{network: {name: other, mtu: 1350, description: ""}}`), putByHand("networks/$net/tags", `{tags: [c]}`)),
			plan:   []string{"update net: name, tags, value_specs, (ownership mark) (drift)"},
			check:  all(shows("network/networks/$net", `{network: {name: $unique, tags: [], mtu: 1300}}`), outputs(`{description: Ours}`)),
		}, {
			name: "deleted by hand", tamper: deleteByHand("networks/$net"), plan: []string{"create net (drift)"},
		}},
	}, {
		name: "provider net", kinds: []string{"OS::Neutron::ProviderNet"}, admin: true,
		template: `
resources:
  net:
    type: OS::Neutron::ProviderNet
    properties: {name: $unique, network_type: vlan, physical_network: physnet1, segmentation_id: 3001, shared: false}`,
		check: shows("network/networks/$net", `{network: {"provider:network_type": vlan, "provider:segmentation_id": 3001, shared: false}}`),
		steps: []step{{
			name: "update", edit: []string{"shared: false", "shared: false, tags: [a]"}, plan: []string{"update net: tags"},
		}, {
			name:   "drift",
			tamper: putByHand("networks/$net", `{network: {admin_state_up: false}}`),
			plan:   []string{"update net: admin_state_up (drift)"},
		}, {
			name:  "a new resource takes over the VLAN",
			edit:  []string{"  net:", "  renamed:"},
			plan:  []string{"create renamed", "delete net"},
			check: shows("network/networks/$renamed", `{network: {"provider:segmentation_id": 3001}}`),
		}, {
			name: "replace",
			edit: []string{"vlan, physical_network: physnet1, segmentation_id: 3001", "vxlan"},
			plan: []string{"replace renamed: network_type, segmentation_id"},
		}},
	}, {
		name: "subnet", kinds: []string{"OS::Neutron::Subnet"},
		template: `
resources:
  net: {type: OS::Neutron::Net}
  v4:
    type: OS::Neutron::Subnet
    properties:
      network_id: {get_resource: net}
      cidr: 10.1.0.7/24
      dns_nameservers: [10.1.0.3, 10.1.0.2]
      allocation_pools: [{start: 10.1.0.10, end: 10.1.0.20}]
      host_routes: [{destination: 10.9.0.0/16, nexthop: 10.1.0.9}]
  v6:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, ip_version: 6, cidr: "FD00:0:0:1::/64", gateway_ip: null, enable_dhcp: false}
outputs:
  gateway: {value: {get_attr: [v4, gateway_ip]}}
  subnets: {value: {get_attr: [net, subnets]}}`,
		check: all(
			shows("network/subnets/$v6", `{subnet: {cidr: "fd00:0:0:1::/64", gateway_ip: null}}`),
			outputs(`{gateway: 10.1.0.1, subnets: [$v4, $v6]}`)),
		steps: []step{{
			name: "update",
			edit: []string{"10.1.0.3, 10.1.0.2", "10.1.0.2, 10.1.0.3", "end: 10.1.0.20", "end: 10.1.0.30", `gateway_ip: null`, `gateway_ip: "fd00:0:0:1::"`,
				"host_routes: [{destination: 10.9.0.0/16, nexthop: 10.1.0.9}]", "gateway_ip: 10.1.0.254"},
			plan:  []string{"update v4: gateway_ip, dns_nameservers, allocation_pools, host_routes", "update v6: gateway_ip"},
			check: shows("network/subnets/$v4", `{subnet: {gateway_ip: 10.1.0.254, host_routes: [], allocation_pools: [{end: 10.1.0.30}]}}`),
		}, {
			name:   "drift",
			tamper: putByHand("subnets/$v4", `{subnet: {enable_dhcp: false, gateway_ip: null, dns_nameservers: [], description: mine now}}`),
			plan:   []string{"update v4: gateway_ip, enable_dhcp, dns_nameservers, (ownership mark) (drift)"},
		}, {
			name: "a replacement with the same range",
			edit: []string{"enable_dhcp: false", "ipv6_address_mode: dhcpv6-stateful"},
			plan: []string{"replace v6: enable_dhcp, ipv6_address_mode"},
		}},
	}, {
		name: "subnet pool", kinds: []string{"OS::Neutron::SubnetPool"},
		template: `
resources:
  pool:
    type: OS::Neutron::SubnetPool
    properties: {prefixes: [10.3.0.0/16, 10.2.0.0/16], default_prefixlen: 26, tags: [a]}
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, subnetpool: {get_resource: pool}, prefixlen: 24}
outputs:
  cidr: {value: {get_attr: [subnet, cidr]}}`,
		check: outputs(`{cidr: 10.2.0.0/24}`),
		steps: []step{{
			name:  "update",
			edit:  []string{"10.3.0.0/16", "10.8.0.0/16", "default_prefixlen: 26", "default_prefixlen: 25"},
			plan:  []string{"update pool: prefixes, default_prefixlen"},
			check: shows("network/subnetpools/$pool", `{subnetpool: {prefixes: [10.2.0.0/16, 10.8.0.0/16]}}`),
		}, {
			name:   "drift",
			tamper: putByHand("subnetpools/$pool", `{subnetpool: {prefixes: [10.2.0.0/16, 10.8.0.0/14]}}`),
			plan:   []string{"update pool: prefixes (drift)"},
			check:  shows("network/subnetpools/$pool", `{subnetpool: {prefixes: [10.2.0.0/16, 10.8.0.0/16]}}`),
		}, {
			name: "replace", edit: []string{"prefixlen: 24", "prefixlen: 27"}, plan: []string{"replace subnet: prefixlen"},
		}},
	}}
}

func sharingCases() []conformanceCase {
	return []conformanceCase{{
		name: "qos", kinds: []string{"OS::Neutron::QoSPolicy", "OS::Neutron::QoSBandwidthLimitRule"}, admin: true,
		template: `
resources:
  policy: {type: OS::Neutron::QoSPolicy, properties: {description: Slow}}
  limit:
    type: OS::Neutron::QoSBandwidthLimitRule
    properties: {policy: {get_resource: policy}, max_kbps: 1000}
  net: {type: OS::Neutron::Net, properties: {qos_policy: {get_resource: policy}}}`,
		check: shows("network/networks/$net", `{network: {qos_policy_id: $policy}}`),
		steps: []step{{
			name: "update",
			edit: []string{"Slow", "Slower", "max_kbps: 1000", "max_kbps: 500, direction: ingress", "qos_policy: {get_resource: policy}", ""},
			plan: []string{"update policy: description", "update limit: max_kbps, direction", "update net: qos_policy"},
			check: all(
				shows("network/qos/policies/$policy", `{policy: {rules: [{max_kbps: 500, direction: ingress}]}}`),
				shows("network/networks/$net", `{network: {qos_policy_id: null}}`)),
		}, {
			name: "drift",
			tamper: all(
				putByHand("qos/policies/$policy", `{policy: {name: other}}`),
				putByHand("qos/policies/$policy/bandwidth_limit_rules/$limit", `{bandwidth_limit_rule: {max_kbps: 9000}}`)),
			plan: []string{"update policy: name (drift)", "update limit: max_kbps (drift)"},
		}, {
			name: "rule deleted by hand", tamper: deleteByHand("qos/policies/$policy/bandwidth_limit_rules/$limit"), plan: []string{"create limit (drift)"},
		}, {
			name:   "policy deleted by hand",
			tamper: deleteByHand("qos/policies/$policy"),
			plan:   []string{"create policy (drift)", "create limit (drift)"},
			check:  shows("network/qos/policies/$policy", `{policy: {rules: [{max_kbps: 500}]}}`),
		}},
	}, {
		name: "rbac policy", kinds: []string{"OS::Neutron::RBACPolicy"},
		template: `
resources:
  net: {type: OS::Neutron::Net, properties: {name: $unique}}
  access:
    type: OS::Neutron::RBACPolicy
    depends_on: net
    properties: {object_type: network, object_id: $unique, action: access_as_shared, target_tenant: "$other_project"}`,
		check: shows("network/rbac-policies/$access", `{rbac_policy: {object_id: $net, target_tenant: "$other_project"}}`),
		steps: []step{{
			name: "sharing is not drift of the network", edit: []string{"$other_project", "$project"}, plan: []string{"update access: target_tenant"},
			check: shows("network/networks/$net", `{network: {shared: true}}`),
		}, {
			name:   "drift",
			tamper: putByHand("rbac-policies/$access", `{rbac_policy: {target_tenant: "$other_project"}}`),
			plan:   []string{"update access: target_tenant (drift)"},
		}, {
			name: "deleted by hand", tamper: deleteByHand("rbac-policies/$access"), plan: []string{"create access (drift)"},
		}},
	}}
}
