package openstack

import (
	"fmt"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/state"
)

func TestQuotas(t *testing.T) {
	s := sandboxCloud(t, true)
	testQuotas(t, s, openTestCloud(t, s.sandbox.CloudsFile, "sandbox-other", "sandbox", false))
}

// testQuotas takes a project that has one network, and that nothing else builds in.
func testQuotas(t *testing.T, admin, tenant *testCloud) {
	setQuotas := func(cores, gigabytes, networks, rules int) {
		project := tenant.session.project.ID
		admin.client.Put("compute/os-quota-sets/"+project, fmt.Sprintf(`{"quota_set": {"cores": %d}}`, cores))
		admin.client.Put("volume/os-quota-sets/"+project, fmt.Sprintf(`{"quota_set": {"gigabytes": %d}}`, gigabytes))
		admin.client.Put("network/quotas/"+project, fmt.Sprintf(`{"quota": {"network": %d, "security_group_rule": %d}}`, networks, rules))
	}
	t.Cleanup(func() { setQuotas(-1, -1, -1, -1) })
	c := newConformance(t, tenant)
	template := `
resources:
  net: {type: OS::Neutron::Net}
  group: {type: OS::Neutron::SecurityGroup, properties: {rules: [{protocol: icmp}]}}
  disk: {type: OS::Cinder::Volume, properties: {size: 2}}
  servers:
    type: OS::Heat::ResourceGroup
    properties: {count: 2, resource_def: {type: OS::Nova::Server, properties: {flavor: m1.tiny, image: cirros, networks: [{network: private}]}}}`
	expectShort := func(template string, want ...string) {
		t.Helper()
		writes := c.wire.writes.Load()
		result := c.stack.Converge(t.Context(), c.source(template))
		problems := result.Problems()
		if result.Condition != state.Blocked || c.wire.writes.Load() != writes || len(problems) != len(want) {
			t.Fatalf("the stack is %s after %d writes: %q", result.Condition, c.wire.writes.Load()-writes, problems)
		}
		for i := range want {
			if !strings.Contains(problems[i], want[i]) {
				t.Errorf("got %q, want %q in it", problems[i], want[i])
			}
		}
	}
	tenant.client.List("network/security-groups") // which makes the default one
	rules := len(tenant.client.List("network/security-group-rules?project_id=" + tenant.session.project.ID))

	setQuotas(1, 1, 1, rules+2)
	expectShort(template,
		"Cinder's quota of GiB of volumes is short by 1: the plan needs 2 more, and 0 of 1 are in use",
		"Neutron's quota of networks is short by 1: the plan needs 1 more, and 1 of 1 are in use",
		"Neutron's quota of security group rules is short by 1: the plan needs 3 more",
		"Nova's quota of cores is short by 1: the plan needs 2 more, and 0 of 1 are in use")

	// What Damper takes to fit exactly, the services do too.
	setQuotas(2, 2, 2, rules+3)
	c.converge(template)
	expectShort(strings.Replace(template, "size: 2", "size: 3", 1), "volumes is short by 1: the plan needs 1 more, and 2 of 2")
	expectShort(strings.Replace(template, "image: cirros", "image: cirros, config_drive: true", 1), "cores is short by 2")
	c.converge(strings.Replace(template, "count: 2", "count: 1", 1))
	c.stack.Destroy()
}
