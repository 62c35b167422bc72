package openstack

// routedNetwork has no depends_on: the kinds have to know the order.
const routedNetwork = `
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}}
  one: {type: OS::Neutron::Port, properties: {network: {get_resource: net}, fixed_ips: [{ip_address: 10.1.0.11}]}}
  two: {type: OS::Neutron::Port, properties: {network: {get_resource: net}, fixed_ips: [{ip_address: 10.1.0.12}]}}
  router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
  interface: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}}
`

func routingCases() []conformanceCase { return append(routerCases(), floatingIPCases()...) }

func routerCases() []conformanceCase {
	return []conformanceCase{{
		name: "router", kinds: []string{"OS::Neutron::Router", "OS::Neutron::RouterInterface"},
		template: "resources:" + routedNetwork,
		check:    shows("network/ports?device_id=$router&network_id=$net", `{ports: [{fixed_ips: [{ip_address: 10.1.0.1}]}]}`),
		steps: []step{{
			name: "drift",
			tamper: all(
				putByHand("routers/$router", `{router: {external_gateway_info: {}, admin_state_up: false}}`),
				putByHand("routers/$router/remove_router_interface", `{subnet_id: $subnet}`)),
			plan:  []string{"update router: admin_state_up, external_gateway_info (drift)", "create interface (drift)"},
			check: shows("network/routers/$router", `{router: {external_gateway_info: {enable_snat: true}}}`),
		}, {
			name:  "update",
			edit:  []string{"external_gateway_info: {network: public}", "name: $unique, tags: [a]"},
			plan:  []string{"update router: name, external_gateway_info, tags"},
			check: shows("network/routers/$router", `{router: {name: $unique, tags: [a], external_gateway_info: null}}`),
		}, {
			name:  "another router takes over the subnet",
			edit:  []string{"  router: {type", "  next: {type", "{get_resource: router}", "{get_resource: next}"},
			plan:  []string{"create next", "replace interface: router", "delete router"},
			check: shows("network/ports?device_id=$next", `{ports: [{fixed_ips: [{ip_address: 10.1.0.1}]}]}`),
		}},
	}, {
		name: "router interface on a port",
		template: `
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}}
  port: {type: OS::Neutron::Port, properties: {network: {get_resource: net}, fixed_ips: [{ip_address: 10.1.0.9}]}}
  router: {type: OS::Neutron::Router}
  interface: {type: OS::Neutron::RouterInterface, properties: {router_id: {get_resource: router}, port_id: {get_resource: port}}}`,
		check: shows("network/ports/$port", `{port: {device_id: $router}}`),
		steps: []step{{
			name:   "Neutron deletes the port with the interface",
			tamper: putByHand("routers/$router/remove_router_interface", `{port_id: $port}`),
			plan:   []string{"create port (drift)", "create interface (drift)"},
			check:  shows("network/ports/$port", `{port: {device_id: $router}}`),
		}},
	}, {
		name: "gateway and routes", kinds: []string{"OS::Neutron::RouterGateway", "OS::Neutron::ExtraRoute", "OS::Neutron::ExtraRouteSet"},
		template: `
resources:
  route: {type: OS::Neutron::ExtraRoute, properties: {router_id: {get_resource: router}, destination: 10.7.0.0/16, nexthop: 10.1.0.7}}
  routes:
    type: OS::Neutron::ExtraRouteSet
    properties:
      router: {get_resource: router}
      routes: [{destination: 10.8.0.0/16, nexthop: 10.1.0.8}, {destination: 10.9.0.0/16, nexthop: 10.1.0.9}]
  gateway: {type: OS::Neutron::RouterGateway, properties: {router_id: {get_resource: router}, network_id: public}}
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}}
  router: {type: OS::Neutron::Router}
  interface: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}}`,
		check: shows("network/routers/$router", `{router: {external_gateway_info: {}, routes: [{nexthop: 10.1.0.7}, {nexthop: 10.1.0.8}, {nexthop: 10.1.0.9}]}}`),
		steps: []step{{
			name:  "update and replace",
			edit:  []string{"10.1.0.7", "10.1.0.17", "10.1.0.8", "10.1.0.18"},
			plan:  []string{"replace route: nexthop", "update routes: routes"},
			check: shows("network/routers/$router", `{router: {routes: [{nexthop: 10.1.0.17}, {nexthop: 10.1.0.18}, {nexthop: 10.1.0.9}]}}`),
		}, {
			name: "drift, beside another's route",
			tamper: putByHand("routers/$router", `{router: {external_gateway_info: {},
        routes: [{destination: 10.9.0.0/16, nexthop: 10.1.0.9}, {destination: 10.5.0.0/16, nexthop: 10.1.0.5}]}}`),
			plan: []string{"create gateway (drift)", "create route (drift)", "update routes: routes (drift)"},
			check: all(
				shows("network/routers/$router", `{router: {external_gateway_info: {}, routes: [{nexthop: 10.1.0.5}, {}, {}, {}]}}`),
				putByHand("routers/$router/remove_extraroutes", `{router: {routes: [{destination: 10.5.0.0/16, nexthop: 10.1.0.5}]}}`)),
		}},
	}}
}

func floatingIPCases() []conformanceCase {
	pointsAt := func(port string) action {
		return shows("network/floatingips/$ip", `{floatingip: {port_id: `+port+`}}`)
	}
	return []conformanceCase{{
		name: "floating ip", kinds: []string{"OS::Neutron::FloatingIP"},
		template: `
resources:
  ip: {type: OS::Neutron::FloatingIP, properties: {floating_network: public, port_id: {get_resource: one}}}` + routedNetwork + `
outputs:
  fixed: {value: {get_attr: [ip, fixed_ip_address]}}`,
		check: outputs(`{fixed: 10.1.0.11}`),
		steps: []step{{
			name: "update", edit: []string{"port_id: {get_resource: one}", "port_id: {get_resource: two}"}, plan: []string{"update ip: port_id"},
			check: outputs(`{fixed: 10.1.0.12}`),
		}, {
			name:   "moved by hand",
			tamper: putByHand("floatingips/$ip", `{floatingip: {port_id: $one}}`),
			plan:   []string{"update ip: port_id (drift)"}, check: pointsAt("$two"),
		}, {
			name:   "marking it again keeps its port",
			tamper: putByHand("floatingips/$ip", `{floatingip: {port_id: $two, description: ""}}`),
			plan:   []string{"update ip: (ownership mark) (drift)"}, check: pointsAt("$two"),
		}, {
			name: "deleted by hand", tamper: deleteByHand("floatingips/$ip"), plan: []string{"create ip (drift)"}, check: pointsAt("$two"),
		}, {
			name:  "its port is replaced, and keeps its address",
			edit:  []string{"[{ip_address: 10.1.0.12}]", `[{ip_address: 10.1.0.12}], mac_address: "fa:16:3e:00:00:0d"`},
			plan:  []string{"replace two: mac_address", "update ip: port_id"},
			check: pointsAt("$two"),
		}, {
			name: "replace", edit: []string{"floating_network: public", "floating_network: public, value_specs: {description: New}"},
			plan: []string{"replace ip: value_specs"}, check: pointsAt("$two"),
		}, {
			name: "let go", edit: []string{", port_id: {get_resource: two}", ""}, plan: []string{"update ip: port_id"}, check: pointsAt("null"),
		}},
	}, {
		name: "floating ip association", kinds: []string{"OS::Neutron::FloatingIPAssociation"},
		template: `
resources:
  link: {type: OS::Neutron::FloatingIPAssociation, properties: {floatingip_id: {get_resource: ip}, port_id: {get_resource: one}}}
  ip: {type: OS::Neutron::FloatingIP, properties: {floating_network_id: public}}` + routedNetwork,
		check: pointsAt("$one"),
		steps: []step{{
			name: "update", edit: []string{"port_id: {get_resource: one}", "port_id: {get_resource: two}"},
			plan: []string{"update link: port_id"}, check: pointsAt("$two"),
		}, {
			name:   "drift",
			tamper: putByHand("floatingips/$ip", `{floatingip: {port_id: null}}`),
			plan:   []string{"update link: port_id (drift)"}, check: pointsAt("$two"),
		}, {
			name: "renamed", edit: []string{"  link:", "  next:"}, plan: []string{"create next", "delete link"}, check: pointsAt("$two"),
		}, {
			name: "removed", edit: []string{"  next:", "  #"}, plan: []string{"delete next"}, check: pointsAt("null"),
		}},
	}, {
		name: "what is asked for twice",
		template: `
resources:
  link: {type: OS::Neutron::FloatingIPAssociation, properties: {floatingip_id: {get_resource: ip}, port_id: {get_resource: one}}}
  gateway: {type: OS::Neutron::RouterGateway, properties: {router_id: {get_resource: router}, network: public}}
  ip: {type: OS::Neutron::FloatingIP, properties: {floating_network: public, port_id: {get_resource: one}}}` + routedNetwork,
		steps: []step{{
			name: "outlives the second asking", edit: []string{"  link:", "  #", "  gateway:", "  #"},
			plan: []string{"delete link", "delete gateway"}, check: pointsAt("$one"),
		}},
	}, {
		name: "nova floating ip", kinds: []string{"OS::Nova::FloatingIP", "OS::Nova::FloatingIPAssociation"},
		template: `
resources:
  ip: {type: OS::Nova::FloatingIP, properties: {pool: public}}
  link: {type: OS::Nova::FloatingIPAssociation, properties: {floating_ip: {get_resource: ip}, server_id: {get_resource: first}}}
  first: {type: OS::Nova::Server, properties: {image: cirros, flavor: m1.tiny, networks: [{port: {get_resource: one}}]}}
  second: {type: OS::Nova::Server, properties: {image: cirros, flavor: m1.tiny, networks: [{port: {get_resource: two}}]}}` + routedNetwork + `
outputs:
  ip: {value: {get_attr: [ip, ip]}}`,
		check: all(pointsAt("$one"), func(c *conformance) {
			shows("network/floatingips/$ip", `{floatingip: {floating_ip_address: `+c.stack.Outputs().Get("ip").Text()+`}}`)(c)
		}),
		steps: []step{{
			name: "update", edit: []string{"{get_resource: first}", "{get_resource: second}"}, plan: []string{"update link: server_id"}, check: pointsAt("$two"),
		}, {
			name:   "moved by hand",
			tamper: putByHand("floatingips/$ip", `{floatingip: {port_id: $one}}`),
			plan:   []string{"update link: server_id (drift)"}, check: pointsAt("$two"),
		}, {
			name: "deleted by hand", tamper: deleteByHand("floatingips/$ip"), plan: []string{"create ip (drift)", "create link (drift)"}, check: pointsAt("$two"),
		}},
	}}
}
