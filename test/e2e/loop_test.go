//go:build lab

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/state"
	"github.com/google/go-cmp/cmp"
)

const manifest = `stacks:
  slurm: {template: slurm/gc_HOT.yaml, environments: [slurm/lab.env.yaml]}
`

type loop struct {
	*project
	*daemon
}

func TestTheLoop(t *testing.T) {
	t.Parallel()
	shared := os.Getenv("DAMPER_SHARED")
	if shared == "" {
		t.Skip("DAMPER_SHARED is not set")
	}
	p := newProject(t)
	before := p.snapshot()
	l := &loop{p, startDaemon(t, []string{"OS_CLOUD=e2e", "OS_CLIENT_CONFIG_FILE=" + p.cloudsFile}, "--interval", "5s")}
	must(t, os.CopyFS(filepath.Join(l.work, "slurm"), os.DirFS(filepath.Join(shared, "reference", "slurm-cluster"))))
	must(t, os.CopyFS(filepath.Join(l.work, "bench"), os.DirFS(filepath.Join(shared, "bench"))))

	// The steps share the test's t: each builds on the one before.
	l.buildSlurm(t, before)
	l.resizeFleet(t)
	l.repairDrift(t)
	l.denyOpenPorts(t)

	l.stop(t)
	l.damper(t, "destroy", "--yes", "--stack", "fleet")
	l.damper(t, "destroy", "--yes", "--stack", "slurm")
	same(t, "the project after destroy", before, l.snapshot())
}

func (l *loop) buildSlurm(t *testing.T, before map[string]string) {
	l.write(t, "damper.yaml", manifest)
	l.push(t, "Add the slurm cluster")
	l.await(t, "slurm", state.InSync)

	built, added := l.snapshot(), map[string]int{}
	for key, description := range built {
		if kind := strings.Fields(key)[0]; before[key] == "" && (kind != "volumes" || strings.Contains(description, " in-use ")) {
			added[kind]++
		}
	}
	same(t, "what slurm-cluster built", map[string]int{"servers": 5, "ports": 5, "volumes": 3, "security-groups": 5}, added)
	l.awaitIdlePass(t, "slurm")
	same(t, "the project after an idle pass", built, l.snapshot())
}

func (l *loop) pushFleet(t *testing.T, size int) {
	l.write(t, "damper.yaml", fmt.Sprintf("%s  fleet: {template: bench/fleet.yaml, parameters: {size: %d}}\n", manifest, size))
	l.push(t, fmt.Sprint("Make the fleet ", size))
}

// nodes returns the fleet's servers, volumes, ports and floating IPs.
func (l *loop) nodes() map[string]string {
	nodes := l.snapshot()
	maps.DeleteFunc(nodes, func(key, _ string) bool {
		return !slices.Contains([]string{"servers", "volumes", "ports", "floatingips"}, strings.Fields(key)[0])
	})
	return nodes
}

func (l *loop) resizeFleet(t *testing.T) {
	const perNode = 4
	l.pushFleet(t, 3)
	l.await(t, "fleet", state.InSync)
	three := l.nodes()

	l.pushFleet(t, 5)
	l.await(t, "fleet", state.InSync)
	five := l.nodes()
	same(t, "objects after growing", len(three)+2*perNode, len(five))
	same(t, "the nodes that stay", three, restrict(five, three))

	l.pushFleet(t, 2)
	l.await(t, "fleet", state.AwaitsApproval)
	same(t, "the nodes while shrinking awaits approval", five, l.nodes())
	l.damper(t, "approve", "--stack", "fleet")
	l.await(t, "fleet", state.InSync)
	two := l.nodes()
	same(t, "objects after shrinking", len(three)-perNode, len(two))
	same(t, "the nodes that stay", restrict(three, two), two)
}

func (l *loop) repairDrift(t *testing.T) {
	server := func(name string) object {
		return l.Get("compute/servers/" + l.ID("compute/servers/detail", name))["server"].(object)
	}
	port := func() object { return l.List("network/ports?device_id=" + idOf(server("node-0")))[0] }
	firewall := port()["security_groups"].([]any)[0].(string)
	rules := func() (all []string) {
		for _, rule := range l.List("network/security-group-rules?direction=ingress&security_group_id=" + firewall) {
			all = append(all, fmt.Sprint(rule["protocol"], rule["port_range_min"], rule["remote_ip_prefix"]))
		}
		return all
	}
	addresses := func() []object { return l.List("network/floatingips?port_id=" + idOf(port())) }
	disks := func(name string) string { return fmt.Sprint(server(name)["os-extended-volumes:volumes_attached"]) }

	// drift runs the client, and waits for the report and for what look sees to be as before.
	drift := func(resource string, look func() any, args ...string) {
		t.Helper()
		before, from := look(), len(l.logged(t))
		l.openstack(t, args...)
		l.awaitLog(t, from, "msg=drift stack=fleet resource="+resource)
		l.awaitIdlePass(t, "fleet")
		l.await(t, "fleet", state.InSync)
		same(t, strings.Join(args[:3], " "), before, look())
	}
	drift("firewall", func() any { return rules() }, "security", "group", "rule", "create", "--protocol", "tcp", "--dst-port", "3306", firewall)
	ssh := idOf(l.List("network/security-group-rules?direction=ingress&security_group_id=" + firewall)[0])
	drift("firewall", func() any { return rules() }, "security", "group", "rule", "delete", ssh)
	drift("nodes[0]/port", func() any { return port()["security_groups"] }, "port", "set", "--security-group", "colleague", idOf(port()))
	drift("nodes[0]/address", func() any { return len(addresses()) }, "floating", "ip", "delete", idOf(addresses()[0]))
	drift("nodes[0]/attachment", func() any { return disks("node-0") }, "server", "remove", "volume", "node-0", l.ID("volume/volumes", "node-0"))
	drift("nodes[0]/server", func() any { return server("node-0")["metadata"] }, "server", "set", "--property", "role=miner", "--property", "extra=1", "node-0")
	drift("nodes[1]/server", func() any { return []any{server("node-1")["status"], disks("node-1")} }, "server", "delete", "node-1")
}

func (l *loop) denyOpenPorts(t *testing.T) {
	const ssh = "        - {protocol: tcp, port_range_min: 22"
	content, err := os.ReadFile(filepath.Join(l.work, "bench", "fleet.yaml"))
	must(t, err)
	above, below, _ := strings.Cut(string(content), ssh)
	before := l.snapshot()

	l.write(t, "bench/fleet.yaml", above+"        - {protocol: tcp, port_range_min: 0, port_range_max: 65535, remote_ip_prefix: 0.0.0.0/0}\n"+ssh+below)
	l.pushFleet(t, 3)
	problems := l.await(t, "fleet", state.Denied).Problems
	if place := fmt.Sprintf("bench/fleet.yaml:%d: firewall: denied by open-all-ports", strings.Count(above, "\n")+1); len(problems) != 1 || !strings.HasPrefix(problems[0], place) {
		t.Errorf("problems = %q, want one at %s", problems, place)
	}
	l.awaitIdlePass(t, "fleet")
	same(t, "the project after a denial", before, l.snapshot())
}

// restrict returns the entries of all whose keys are in some.
func restrict(all, some map[string]string) map[string]string {
	kept := maps.Clone(all)
	maps.DeleteFunc(kept, func(key, _ string) bool { return some[key] == "" })
	return kept
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
