package openstack

import "testing"

const lbaas = "load-balancer/lbaas/"

// balancedByHand makes a change, and waits until the load balancer can take the next.
func balancedByHand(method, target, body string) action {
	return all(byHand(method, lbaas+target, body), eventually(lbaas+"loadbalancers/$lb", `{loadbalancer: {provisioning_status: ACTIVE}}`))
}

func octaviaCases() []conformanceCase {
	return []conformanceCase{{
		name:  "load balancer",
		kinds: []string{"OS::Octavia::LoadBalancer", "OS::Octavia::Listener", "OS::Octavia::Pool", "OS::Octavia::PoolMember", "OS::Octavia::HealthMonitor"},
		template: `
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}}
  lb: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: {get_resource: subnet}, vip_address: 10.1.0.50, description: front}}
  listener:
    type: OS::Octavia::Listener
    properties: {loadbalancer: {get_resource: lb}, protocol: HTTP, protocol_port: 80, allowed_cidrs: [10.0.0.0/8]}
  pool:
    type: OS::Octavia::Pool
    properties: {listener: {get_resource: listener}, protocol: HTTP, lb_algorithm: ROUND_ROBIN, session_persistence: {type: APP_COOKIE, cookie_name: id}}
  one: {type: OS::Octavia::PoolMember, properties: {pool: {get_resource: pool}, address: 10.1.0.11, protocol_port: 8080, tags: [blue], monitor_port: 81}}
  two: {type: OS::Octavia::PoolMember, properties: {pool: {get_resource: pool}, address: 10.1.0.12, protocol_port: 8080, subnet: {get_resource: subnet}}}
  monitor: {type: OS::Octavia::HealthMonitor, properties: {pool: {get_resource: pool}, type: HTTP, delay: 5, timeout: 3, max_retries: 2, url_path: /up, max_retries_down: 4}}
outputs:
  address: {value: {get_attr: [lb, vip_address]}}
  members: {value: {get_attr: [pool, members]}}
  tags: {value: {get_attr: [one, show, tags]}}`,
		check: all(
			shows(lbaas+"listeners/$listener", `{listener: {default_pool_id: $pool, allowed_cidrs: [10.0.0.0/8]}}`),
			shows(lbaas+"pools/$pool", `{pool: {healthmonitor_id: $monitor, session_persistence: {cookie_name: id}}}`),
			outputs(`{address: 10.1.0.50, members: [{id: $one}, {id: $two}], tags: [blue]}`)),
		steps: []step{{
			name: "what is no longer set is reset",
			edit: []string{
				", description: front", "", "allowed_cidrs: [10.0.0.0/8]", "connection_limit: 100", "ROUND_ROBIN, session_persistence: {type: APP_COOKIE, cookie_name: id}", "SOURCE_IP",
				"tags: [blue], monitor_port: 81", "weight: 0", "url_path: /up", "expected_codes: 200-204",
			},
			plan: []string{
				"update lb: description", "update listener: allowed_cidrs, connection_limit", "update pool: lb_algorithm, session_persistence",
				"update one: weight, monitor_port, tags", "update monitor: url_path, expected_codes",
			},
			check: all(
				shows(lbaas+"pools/$pool", `{pool: {lb_algorithm: SOURCE_IP, session_persistence: null}}`),
				shows(lbaas+"pools/$pool/members/$one", `{member: {weight: 0, monitor_port: null}}`),
				shows(lbaas+"healthmonitors/$monitor", `{healthmonitor: {max_retries_down: 4, url_path: /, expected_codes: 200-204}}`)),
		}, {
			name: "drift",
			tamper: all(
				balancedByHand("PUT", "loadbalancers/$lb", `{loadbalancer: {tags: [theirs]}}`),
				balancedByHand("PUT", "listeners/$listener", `{listener: {admin_state_up: false}}`),
				balancedByHand("PUT", "pools/$pool", `{pool: {lb_algorithm: ROUND_ROBIN}}`),
				balancedByHand("PUT", "healthmonitors/$monitor", `{healthmonitor: {delay: 60}}`),
				balancedByHand("DELETE", "pools/$pool/members/$two", "")),
			plan: []string{
				"update lb: (ownership mark) (drift)", "update listener: admin_state_up (drift)", "update pool: lb_algorithm (drift)",
				"update monitor: delay (drift)", "create two (drift)",
			},
			check: outputs(`{members: [{id: $one}, {id: $two}]}`),
		}, {
			name:   "a pool deleted with its members",
			tamper: balancedByHand("DELETE", "pools/$pool", ""),
			plan:   []string{"create pool (drift)", "create one (drift)", "create two (drift)", "create monitor (drift)"},
		}, {
			name:  "the successor takes the address",
			edit:  []string{"vip_address: 10.1.0.50", "vip_address: 10.1.0.50, provider: lab"},
			plan:  []string{"replace lb: provider", "replace listener: loadbalancer", "replace pool: listener", "replace one: pool", "replace two: pool", "replace monitor: pool"},
			check: outputs(`{address: 10.1.0.50, members: [{id: $one}, {id: $two}]}`),
		}},
	}, {
		name: "listener of a pool",
		template: `
resources:
  lb: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: private-subnet}}
  pool: {type: OS::Octavia::Pool, properties: {loadbalancer: {get_resource: lb}, protocol: TCP, lb_algorithm: ROUND_ROBIN}}
  listener: {type: OS::Octavia::Listener, properties: {default_pool: {get_resource: pool}, protocol: TCP, protocol_port: 22}}
  monitor: {type: OS::Octavia::HealthMonitor, properties: {pool: {get_resource: pool}, type: TCP, delay: 5, timeout: 3, max_retries: 2}}`,
		check: shows(lbaas+"listeners/$listener", `{listener: {default_pool_id: $pool, loadbalancers: [{id: $lb}]}}`),
		steps: []step{{
			name:   "the pool taken away",
			tamper: balancedByHand("PUT", "listeners/$listener", `{listener: {default_pool_id: null}}`),
			plan:   []string{"update listener: default_pool (drift)"},
		}, {
			name: "a pool has one monitor at a time",
			edit: []string{"type: TCP", "type: PING"},
			plan: []string{"replace monitor: type"},
		}},
	}}
}

func TestALoadBalancerIsNotDeletedWithThePartsOfANamesakeStack(t *testing.T) {
	balancer := func(more string) string {
		return `
resources:
  lb: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: private-subnet, vip_address: 10.0.0.50` + more + `}}
  pool: {type: OS::Octavia::Pool, properties: {loadbalancer: {get_resource: lb}, protocol: TCP, lb_algorithm: ROUND_ROBIN}}`
	}
	for place, part := range map[string]string{
		"listeners":           `{type: OS::Octavia::Listener, properties: {loadbalancer: $lb, protocol: TCP, protocol_port: 22}}`,
		"pools/$pool/members": `{type: OS::Octavia::PoolMember, properties: {pool: $pool, address: 10.0.0.9, protocol_port: 22}}`,
		"healthmonitors":      `{type: OS::Octavia::HealthMonitor, properties: {pool: $pool, type: TCP, delay: 5, timeout: 3, max_retries: 2}}`,
	} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			owner := newConformance(t, sandboxCloud(t, false))
			owner.converge(balancer(""))
			place := owner.expand(lbaas + place)
			namesake := newConformance(t, owner.testCloud)
			namesake.stack.Name = owner.stack.Name
			namesake.converge(owner.expand("resources: {part: " + part + "}"))

			wantError(t, owner.stack.Try(owner.source(balancer(", provider: lab"))), "is not this stack's")
			shows(place+"/$part", `{}`)(namesake)
		})
	}
}
