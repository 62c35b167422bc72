package openstack

const webPorts = "network/ports?device_id=$web"

func detachedByHand(port string) action {
	return all(byHand("DELETE", webServer+"/os-interface/"+port, ""), eventually("network/ports/"+port, `{port: {device_id: ""}}`))
}

func serverNetworkCases() []conformanceCase {
	return []conformanceCase{{
		name: "server with ports",
		template: `
resources:
  web:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      image: cirros
      user_data: one
      networks:
      - port: {get_resource: port}
      - {uuid: {get_resource: net}, fixed_ip: 10.1.0.20}
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}}
  port: {type: OS::Neutron::Port, properties: {network: {get_resource: net}, fixed_ips: [{ip_address: 10.1.0.10}]}}
  spare: {type: OS::Neutron::Port, properties: {network: {get_resource: net}, fixed_ips: [{ip_address: 10.1.0.11}]}}
outputs:
  addresses: {value: {get_attr: [web, networks, {get_resource: net}]}}`,
		check: outputs(`{addresses: [10.1.0.10, 10.1.0.20]}`),
		steps: []step{{
			name:   "one port detached, another attached",
			tamper: all(detachedByHand("$port"), postByHand(webServer+"/os-interface", `{interfaceAttachment: {port_id: $spare}}`)),
			plan:   []string{"update web: networks (drift)"},
			check:  all(outputs(`{addresses: [10.1.0.10, 10.1.0.20]}`), shows("network/ports/$spare", `{port: {device_id: ""}}`)),
		}, {
			name:  "the successor takes the port and the address",
			edit:  []string{"user_data: one", "user_data: two"},
			plan:  []string{"replace web: user_data"},
			check: shows(webPorts, `{ports: [{id: $port}, {fixed_ips: [{ip_address: 10.1.0.20}]}]}`),
		}, {
			name:  "only what differs is changed",
			edit:  []string{"- port: {get_resource: port}", "- {port: {get_resource: spare}, tag: front}", ", fixed_ip: 10.1.0.20", ""},
			plan:  []string{"update web: networks"},
			check: outputs(`{addresses: [10.1.0.11, 10.1.0.20]}`),
		}, {
			name:  "none",
			edit:  []string{"- {port: {get_resource: spare}, tag: front}\n      - {uuid: {get_resource: net}}", "- allocate_network: none"},
			plan:  []string{"update web: networks"},
			check: shows(webPorts, `{ports: []}`),
		}},
	}, {
		name: "server with inline ports",
		template: `
resources:
  group: {type: OS::Neutron::SecurityGroup}
  ip: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}}
  web:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      image: cirros
      user_data: one
      security_groups: [{get_resource: group}, {get_resource: group}]
      networks:
      - {subnet: private-subnet, floating_ip: {get_resource: ip}}
      - subnet: {get_resource: subnet}
        fixed_ip: 10.1.0.20
        port_extra_properties: {allowed_address_pairs: [{ip_address: 10.1.0.99}]}`,
		check: all(
			shows(webPorts, `{ports: [{name: web-port-0, security_groups: [$group]}, {name: web-port-1, security_groups: [$group], allowed_address_pairs: [{ip_address: 10.1.0.99}]}]}`),
			pointsAtWeb),
		steps: []step{{
			name:  "update",
			edit:  []string{"allowed_address_pairs: [{ip_address: 10.1.0.99}]", "port_security_enabled: false"},
			plan:  []string{"update web: networks"},
			check: shows(webPorts, `{ports: [{security_groups: [$group]}, {port_security_enabled: false, security_groups: [], allowed_address_pairs: []}]}`),
		}, {
			name: "drift",
			tamper: all(byHand("PUT", "network/floatingips/$ip", `{floatingip: {port_id: null}}`), func(c *conformance) {
				c.byHand("PUT", "network/ports/"+c.client.ID(c.expand(webPorts), "web-port-1"), `{port: {admin_state_up: false}}`)
			}),
			plan:  []string{"update web: networks (drift)"},
			check: all(shows(webPorts, `{ports: [{admin_state_up: true}, {admin_state_up: true}]}`), pointsAtWeb),
		}, {
			name:  "the successor takes the addresses",
			edit:  []string{"user_data: one", "user_data: two"},
			plan:  []string{"replace web: user_data"},
			check: all(shows("network/ports?network_id=$net", `{ports: [{device_id: $web, fixed_ips: [{ip_address: 10.1.0.20}]}]}`), pointsAtWeb),
		}, {
			name:   "the ports of a deleted server make way",
			tamper: deletedByHand(webServer),
			plan:   []string{"create web (drift)"},
			check: all(
				shows("network/ports?network_id=$net", `{ports: [{device_id: $web}]}`),
				deletedByHand(webServer)), // and go with the stack
		}},
	}}
}

func pointsAtWeb(c *conformance) {
	c.Helper()
	shows("network/floatingips/$ip", `{floatingip: {port_id: `+c.client.ID(c.expand(webPorts), "web-port-0")+`}}`)(c)
}
