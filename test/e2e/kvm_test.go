//go:build lab

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/test/kvm"
)

func startOnKVM(t *testing.T, host *kvm.Host, flags ...string) *daemon {
	return startDaemon(t, []string{"LIBVIRT_DEFAULT_URI=" + host.SSHURI()}, append(flags, "--libvirt-emulate", host.Address)...)
}

func TestKVMExample(t *testing.T) {
	host := kvm.Start(t)
	d := startOnKVM(t, host, "--interval", "1m", "--listen", host.Peer+":8700", "--libvirt-images", filepath.Dir(host.GuestFile))
	key, err := os.ReadFile(host.Key() + ".pub")
	must(t, err)
	must(t, os.CopyFS(d.work, os.DirFS("../../examples/kvm")))
	d.write(t, "damper.yaml", fmt.Sprintf("stacks: {kvm: {template: cluster.yaml, parameters: {size: 1, ssh_key: %q}}}", strings.TrimSpace(string(key))))
	d.push(t, "Add a machine")

	// Only the guest can end the wait condition, which the stack cannot be in sync without.
	same(t, "the notices", 0, len(d.await(t, "kvm", state.InSync).Notices))
	var outputs struct{ Addresses []string }
	must(t, json.Unmarshal([]byte(d.damper(t, "output", "--stack", "kvm", "--format", "json")), &outputs))
	if len(outputs.Addresses) != 1 {
		t.Fatalf("the addresses are %q", outputs.Addresses)
	}
	var seen []byte
	login := func() bool {
		seen, err = host.Guest("debian", outputs.Addresses[0], "hostname; lsblk --nodeps --noheadings --output SIZE /dev/vda").Output()
		return err == nil
	}
	eventually(t, "the guest takes a login", login)
	same(t, "the guest's name and disk", []string{"node-0", "10G"}, strings.Fields(string(seen)))
	t.Log("logged in at", outputs.Addresses[0])

	host.Virsh(t, "net-destroy", host.Virsh(t, "net-list", "--name"))
	eventually(t, "the guest is back on its network", login)
	same(t, "the domain's ID, which a restart would change", "1", host.Virsh(t, "domid", "node-0"))

	d.stop(t)
	d.damper(t, "destroy", "--yes", "--stack", "kvm")
	const leftovers = "virsh -q list --all --name; virsh -q pool-list --all --name; virsh -q net-list --all --name; find /var/lib/libvirt/images -type f"
	same(t, "what is left on the host", "default", host.Run(t, "sh", "-c", leftovers))
	if log := host.Run(t, "cat", "/var/log/libvirt/qemu/node-0.log"); !strings.Contains(log, "reason=shutdown") {
		t.Errorf("the guest did not shut down by itself:\n%s", log)
	}
}

const driftTemplate = `heat_template_version: wallaby
resources:
  pool: {type: Damper::Libvirt::Pool, properties: {name: store}}
  disk: {type: Damper::Libvirt::Volume, properties: {pool: {get_resource: pool}, size: 4M}}
  lan: {type: Damper::Libvirt::Network, properties: {name: lan, bridge: lan0, subnets: [{cidr: 192.168.60.0/24, dhcp: {}}]}}
  vm:
    type: Damper::Libvirt::Domain
    properties:
      {name: vm, memory: 64M, wait_for_ip: false, shutdown_timeout: 0,
       disks: [{volume: {get_resource: disk}}], interfaces: [{network: {get_resource: lan}}]}
`

// The interval outlasts the test, so only events can have each drift repaired.
func TestKVMDrift(t *testing.T) {
	t.Parallel() // it ends in a fight, and mostly waits for that to pass
	host := kvm.Start(t)
	d := startOnKVM(t, host, "--interval", "24h")
	d.write(t, "damper.yaml", "stacks: {kvm: {template: kvm.yaml}}")
	d.write(t, "kvm.yaml", driftTemplate)
	d.push(t, "Add a machine")
	d.await(t, "kvm", state.InSync)

	look := func() string {
		seen, _ := host.Command("sh", "-c", `virsh -q 'dominfo vm; net-info lan; pool-info store' | grep -E '^(State|Active|Persistent|Autostart|Max memory)'
			virsh dumpxml vm --inactive | grep -E 'memory|<mac|<source'; ip -br link show master lan0 | wc -l`).Output()
		return string(seen) // what is missing shows in it
	}
	want := look()
	if !strings.Contains(want, "running") || !strings.HasSuffix(want, "\n1\n") {
		t.Fatalf("the host has\n%s", want)
	}
	repaired := func(what string) {
		t.Log(what)
		eventually(t, what+" is repaired", func() bool { return look() == want && d.statuses(t)[0].Condition == state.InSync })
	}
	for range 2 {
		for _, drift := range []string{
			"virsh destroy vm",
			"virsh undefine vm",
			"virsh 'undefine vm; destroy vm'",
			"EDITOR='sed -i s/65536/131072/' virsh edit vm",
			"virsh net-destroy lan",
			"virsh 'net-undefine lan; net-destroy lan'",
			"virsh pool-destroy store",
		} {
			host.Run(t, "sh", "-c", drift)
			repaired(drift)
		}
		host.RestartLibvirtd(t)
	}
	host.Run(t, "sh", "-c", "virsh autostart vm --disable; virsh pool-autostart store --disable; virsh net-autostart lan --disable")
	host.Reboot(t)
	repaired("a reboot of the host")
}
