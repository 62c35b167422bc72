package openstack

func portCases() []conformanceCase {
	return []conformanceCase{{
		name: "port", kinds: []string{"OS::Neutron::Port"},
		template: `
resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: net}
      fixed_ips: [{ip_address: 10.1.0.10}]
      security_groups: [{get_resource: web}]
      allowed_address_pairs: [{ip_address: 10.1.0.128/25}]
      mac_address: FA:16:3E:00:00:0A
      value_specs: {extra_dhcp_opts: [{opt_name: "60", opt_value: a}, {opt_name: "67", opt_value: b}]}
  net: {type: OS::Neutron::Net}
  # No pools means all addresses, one of which the update asks for.
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24, allocation_pools: []}}
  web: {type: OS::Neutron::SecurityGroup}
  admin: {type: OS::Neutron::SecurityGroup}
outputs:
  address: {value: {get_attr: [port, fixed_ips, 0, ip_address]}}
  cidr: {value: {get_attr: [port, subnets, 0, cidr]}}
  network: {value: {get_attr: [port, network, id]}}`,
		check: all(
			shows("network/ports/$port", `{port: {mac_address: "fa:16:3e:00:00:0a", security_groups: [$web], allowed_address_pairs: [{ip_address: 10.1.0.128/25}]}}`),
			outputs(`{address: 10.1.0.10, cidr: 10.1.0.0/24, network: $net}`)),
		steps: []step{{
			name:  "update",
			edit:  []string{"10.1.0.10}", "10.1.0.11}, {subnet_id: {get_resource: subnet}}", `{opt_name: "60", opt_value: a}, `, ""},
			plan:  []string{"update port: fixed_ips, value_specs"},
			check: shows("network/ports/$port", `{port: {fixed_ips: [{ip_address: 10.1.0.11}, {subnet_id: $subnet}], extra_dhcp_opts: [{opt_name: "67"}]}}`),
		}, {
			name:   "given another group",
			tamper: putByHand("ports/$port", `{port: {security_groups: [$web, $admin]}}`),
			plan:   []string{"update port: security_groups (drift)"},
			check:  shows("network/ports/$port", `{port: {security_groups: [$web]}}`),
		}, {
			name:   "port security turned off by hand",
			tamper: putByHand("ports/$port", `{port: {security_groups: [], allowed_address_pairs: [], port_security_enabled: false}}`),
			plan:   []string{"update port: security_groups, allowed_address_pairs (drift)"},
			check:  shows("network/ports/$port", `{port: {security_groups: [$web], port_security_enabled: true}}`),
		}, {
			name:  "the successor takes over the address",
			edit:  []string{"00:00:0A", "00:00:0B"},
			plan:  []string{"replace port: mac_address"},
			check: shows("network/ports?network_id=$net", `{ports: [{id: $port, fixed_ips: [{ip_address: 10.1.0.11}, {}]}]}`),
		}, {
			name: "the successor takes over the MAC address",
			edit: []string{"  port:\n", "  renamed:\n", "[port,", "[renamed,"},
			plan: []string{"create renamed", "delete port"},
		}, {
			name:  "port security turned off",
			edit:  []string{"security_groups: [{get_resource: web}]\n      allowed_address_pairs: [{ip_address: 10.1.0.128/25}]", "port_security_enabled: false"},
			plan:  []string{"update renamed: security_groups, port_security_enabled, allowed_address_pairs"},
			check: shows("network/ports/$renamed", `{port: {security_groups: [], port_security_enabled: false}}`),
		}, {
			name: "back to the defaults",
			edit: []string{"port_security_enabled: false", ""},
			plan: []string{"update renamed: port_security_enabled"},
			check: func(c *conformance) {
				group := c.client.ID(c.expand("network/security-groups?project_id=$project"), "default")
				shows("network/ports/$renamed", `{port: {security_groups: [`+group+`], port_security_enabled: true}}`)(c)
			},
		}, {
			name:   "what the template leaves unset is not drift",
			tamper: putByHand("ports/$renamed", `{port: {security_groups: [$admin], device_owner: "compute:nova"}}`),
			check:  putByHand("ports/$renamed", `{port: {security_groups: []}}`),
		}},
	}, {
		name: "port addresses",
		template: `
resources:
  net: {type: OS::Neutron::Net}
  v4: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}}
  port: {type: OS::Neutron::Port, properties: {network: {get_resource: net}, fixed_ips: [{subnet: {get_resource: v4}}]}}
  bare: {type: OS::Neutron::Port, properties: {network: {get_resource: net}, security_groups: [], no_fixed_ips: true}}
  blank: {type: OS::Neutron::Port, properties: {network: {get_resource: net}, fixed_ips: [{ip_address: ""}], device_id: "", mac_address: ""}}`,
		check: all(
			shows("network/ports/$bare", `{port: {fixed_ips: [], security_groups: []}}`),
			shows("network/ports/$blank", `{port: {fixed_ips: [{subnet_id: $v4}]}}`)),
		steps: []step{{
			name:  "addresses are wanted after all",
			edit:  []string{", no_fixed_ips: true", ""},
			plan:  []string{"replace bare: fixed_ips, no_fixed_ips"},
			check: shows("network/ports/$bare", `{port: {fixed_ips: [{subnet_id: $v4}]}}`),
		}, {
			name: "an address that SLAAC adds is not drift",
			edit: []string{"  port:", `  v6: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, ip_version: 6, cidr: "fd00::/64", ipv6_address_mode: slaac}}` + "\n  port:"},
			plan: []string{"create v6"},
		}},
	}, {
		name: "trunk", kinds: []string{"OS::Neutron::Trunk"},
		template: `
resources:
  net: {type: OS::Neutron::Net}
  parent: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  one: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  two: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  trunk:
    type: OS::Neutron::Trunk
    properties:
      port: {get_resource: parent}
      admin_state_up: true
      sub_ports: [{port: {get_resource: one}, segmentation_type: vlan, segmentation_id: 10}]
outputs:
  port: {value: {get_attr: [trunk, port_id]}}`,
		check: outputs(`{port: $parent}`),
		steps: []step{{
			name:  "update",
			edit:  []string{"segmentation_id: 10}", "segmentation_id: 11}, {port: {get_resource: two}, segmentation_type: vlan, segmentation_id: 10}"},
			plan:  []string{"update trunk: sub_ports"},
			check: shows("network/trunks/$trunk", `{trunk: {sub_ports: [{port_id: $one, segmentation_id: 11}, {port_id: $two, segmentation_id: 10}]}}`),
		}, {
			name: "drift",
			tamper: all(
				putByHand("trunks/$trunk/remove_subports", `{sub_ports: [{port_id: $two}]}`),
				putByHand("trunks/$trunk", `{trunk: {admin_state_up: false}}`)),
			plan: []string{"update trunk: sub_ports, admin_state_up (drift)"},
		}, {
			name:  "a new parent port",
			edit:  []string{"parent: {type: OS::Neutron::Port, properties: {", `parent: {type: OS::Neutron::Port, properties: {mac_address: "fa:16:3e:00:00:0c", `},
			plan:  []string{"replace parent: mac_address", "replace trunk: port"},
			check: shows("network/trunks/$trunk", `{trunk: {port_id: $parent, sub_ports: [{}, {}]}}`),
		}},
	}}
}
