//go:build lab

// Package parity_test holds Damper against the real Heat on the lab.
package parity_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// sample is a few light public templates of different sorts.
var sample = []string{
	"F5Networks--f5-openstack-hot/supported/security_groups/bigip_mgmt_security_group.yaml",
	"miguelgrinberg--heat-tutorial/heat_2b.yaml",
	"openstack--heat-templates/hot/condition.yaml",
	"openstack--heat-templates/hot/native_waitcondition.yaml",
	"openstack--heat-templates/hot/resource_group/resource_group_index_lookup.yaml",
	"openstack--magnum/magnum/drivers/common/templates/network.yaml",
	"syseleven--heat-examples/volumes/1.2_create_volumes.yaml",
}

func TestSampleBuildsWhatHeatBuilds(t *testing.T) {
	t.Parallel()
	shared := os.Getenv("DAMPER_SHARED")
	if shared == "" {
		t.Skip("DAMPER_SHARED is not set")
	}
	patterns := make([]string, len(sample))
	for i, name := range sample {
		patterns[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	out, err := parity(t, filepath.Join(shared, "corpus", "templates"), t.TempDir(), "record", "compare", "--only", strings.Join(patterns, "|"))
	for _, name := range sample {
		if !strings.Contains(out, "same "+name) {
			t.Errorf("%s is not built as Heat builds it", name)
		}
	}
	if err != nil || t.Failed() {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestComparisonSeesEachAlteration(t *testing.T) {
	t.Parallel()
	alterations := []struct{ from, to, fault string }{
		{"port_range_max: 443", "port_range_max: 444", "security_group[].security_group_rules[].port_range_max"},
		{"[{get_resource: web}]", "[{get_resource: admin}]", "port[].security_groups[]"},
		{"10.200.9.9", "10.200.9.8", "port[].fixed_ips[].ip_address"},
		{"m1.tiny", "m1.small", "server[].flavor.original_name"},
		{"cirros", "debian-12", "server[].image"},
		{"echo hello", "echo goodbye", "server[].user_data[0].body"},
		{"get_attr: [back,", "get_attr: [spare,", "outputs.address"},
		{"get_resource: back", "get_resource: spare", "outputs.port"},
		{"length: 20", "length: 21", "outputs.password"},
		{"outputs:", "  extra: {type: 'OS::Neutron::Net'}\noutputs:", "network: Damper adds"},
	}
	corpus, results := t.TempDir(), t.TempDir()
	file := filepath.Join(corpus, "probe.yaml")
	template := read(t, "testdata/probe.yaml")
	write(t, file, template)
	if out, err := parity(t, corpus, results, "record", "compare"); err != nil {
		t.Fatalf("before any alteration: %v\n%s", err, out)
	}

	for _, a := range alterations {
		template = strings.Replace(template, a.from, a.to, 1)
	}
	write(t, file, template)
	if out, err := parity(t, corpus, results, "compare", "--again", "same"); err == nil {
		t.Fatalf("the altered template passed:\n%s", out)
	}
	faults := read(t, filepath.Join(results, "builds", "probe.yaml", "faults"))
	for _, a := range alterations {
		if !strings.Contains(faults, a.fault) {
			t.Errorf("changing %q to %q did not show at %s:\n%s", a.from, a.to, a.fault, faults)
		}
	}
}

func parity(t *testing.T, args ...string) (string, error) {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "./run", args...).CombinedOutput()
	return string(out), err
}

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func write(t *testing.T, file, content string) {
	t.Helper()
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}
