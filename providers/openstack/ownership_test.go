package openstack

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// TestLostAnswersLeakNothing builds each case on a cloud that carries out every write,
// but whose answer to it is lost the first time.
func TestLostAnswersLeakNothing(t *testing.T) {
	for _, each := range conformanceCases() {
		t.Run(each.name, func(t *testing.T) {
			t.Parallel()
			c := newConformance(t, sandboxCloud(t, each.admin))
			before := c.inventory()
			var seen sync.Map
			loses := func(r *http.Request) bool {
				if r.GetBody == nil && r.Method != http.MethodPut {
					return false
				}
				_, again := seen.LoadOrStore(r.URL.Path+markPattern.ReplaceAllString(bodyOf(r), ""), true)
				return !again
			}
			c.wire.loses.Store(&loses)
			for passes := 0; ; passes++ {
				err := c.stack.Try(c.source(each.template))
				if err == nil {
					break
				}
				if passes > 20 || !strings.Contains(err.Error(), "the answer was lost") {
					t.Fatal(err)
				}
			}
			c.wire.loses.Store(nil)
			if plan := c.converge(each.template); len(plan) > 0 {
				t.Errorf("there is still %q to do", plan)
			}
			all(each.check)(c)
			c.destroyWithoutTrace(before)
		})
	}
}

func bodyOf(r *http.Request) string {
	var text bytes.Buffer
	if r.GetBody != nil {
		body, _ := r.GetBody() // a copy of bytes in memory
		_, _ = io.Copy(&text, body)
	}
	return text.String()
}

func TestWhatCannotCarryAMarkIsNeverAdopted(t *testing.T) {
	const theirs = `
resources:
  ip: {type: OS::Neutron::FloatingIP, properties: {floating_network: public, port_id: {get_resource: one}}}
  route: {type: OS::Neutron::ExtraRoute, properties: {router_id: {get_resource: router}, destination: 10.7.0.0/16, nexthop: 10.1.0.7}}
  policy: {type: OS::Neutron::QoSPolicy}
  limit: {type: OS::Neutron::QoSBandwidthLimitRule, properties: {policy: {get_resource: policy}, max_kbps: 1}}
  access: {type: OS::Neutron::RBACPolicy, properties: {object_type: network, object_id: {get_resource: net}, action: access_as_shared, target_tenant: x}}
  outside: {type: OS::Neutron::ProviderNet, properties: {network_type: vxlan, router_external: true}}` + routedNetwork
	owner := newConformance(t, sandboxCloud(t, true))
	owner.converge(theirs)

	for kind, properties := range map[string]string{
		"RouterInterface":       `{router: $router, subnet: $subnet}`,
		"RouterGateway":         `{router_id: $router, network: $outside}`,
		"ExtraRoute":            `{router_id: $router, destination: 10.7.0.0/16, nexthop: 10.1.0.7}`,
		"ExtraRouteSet":         `{router: $router, routes: [{destination: 10.7.0.0/16, nexthop: 10.1.0.7}]}`,
		"FloatingIPAssociation": `{floatingip_id: $ip, port_id: $two}`,
		"QoSBandwidthLimitRule": `{policy: $policy, max_kbps: 1}`,
		"RBACPolicy":            `{object_type: network, object_id: $net, action: access_as_shared, target_tenant: x}`,
	} {
		t.Run(kind, func(t *testing.T) {
			c, writes := newConformance(t, owner.testCloud), owner.wire.writes.Load()
			template := owner.expand("resources: {it: {type: OS::Neutron::" + kind + ", properties: " + properties + "}}")
			wantError(t, c.stack.Try(c.source(template)), "this resource did not make it")
			c.stack.Destroy()
			if made := owner.wire.writes.Load() - writes; made > 0 {
				t.Errorf("made %d writes", made)
			}
		})
	}
}

func TestTwinsOfAnotherStackAndExternalObjectsAreLeftAlone(t *testing.T) {
	const template = `
resources:
  net: {type: OS::Neutron::Net, properties: {name: twin}}
  group: {type: OS::Neutron::SecurityGroup, properties: {name: twin}}`
	owner := newConformance(t, sandboxCloud(t, false))
	owner.converge(template)

	c := newConformance(t, owner.testCloud)
	before := c.inventory()
	c.converge(template + owner.expand(`
  theirs: {type: OS::Neutron::Net, external_id: $net}
  rule: {type: OS::Neutron::SecurityGroupRule, properties: {security_group: $group}}
outputs:
  name: {value: {get_attr: [theirs, name]}}`))
	outputs(`{name: twin}`)(c)
	if plan := owner.converge(template); len(plan) > 0 {
		t.Errorf("the other stack plans %q", plan)
	}
	c.destroyWithoutTrace(before)
}

func TestAFloatingIPWaitsForASlowRouterInterface(t *testing.T) {
	c := newConformance(t, sandboxCloud(t, false))
	before := c.inventory()
	// The interface is held back until all else that it could be overtaken by has been made.
	var made atomic.Int64
	portsMade := make(chan struct{})
	c.sandbox.Cloud.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/add_router_interface") {
			<-portsMade
		}
		next.ServeHTTP(w, r)
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/ports") && made.Add(1) == 3 {
			close(portsMade)
		}
	})
	c.converge(`
resources:
  ip: {type: OS::Neutron::FloatingIP, properties: {floating_network: public, port_id: {get_resource: one}}}
  last: {type: OS::Neutron::Port, depends_on: one, properties: {network: {get_resource: net}}}` + routedNetwork)
	shows("network/floatingips/$ip", `{floatingip: {router_id: $router}}`)(c)
	c.destroyWithoutTrace(before)
}

func TestThePortAndGroupOfAFailedServerAreRemoved(t *testing.T) {
	c := newConformance(t, sandboxCloud(t, false))
	c.sandbox.Admin.Post("compute/flavors", `{"flavor": {"name": "huge", "vcpus": 2000, "ram": 1, "disk": 1}}`)
	before := c.inventory()
	wantError(t, c.stack.Try(c.source(`
resources:
  group: {type: OS::Neutron::SecurityGroup}
  port: {type: OS::Neutron::Port, properties: {network: private, security_groups: [{get_resource: group}]}}
  server: {type: OS::Nova::Server, properties: {image: cirros, flavor: huge, networks: [{port: {get_resource: port}}]}}`)), "No valid host")
	c.destroyWithoutTrace(before)
}
