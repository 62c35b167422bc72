//go:build lab

package libvirt_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/reconcile"
)

func (b *bench) takes(adopted *reconcile.Adopted, plan ...string) *reconcile.Adopted {
	b.t.Helper()
	if !adopted.Done || adopted.Err != nil {
		b.t.Fatalf("done: %t, error: %v", adopted.Done, adopted.Err)
	}
	var got []string
	for _, c := range adopted.Pending {
		got = append(got, c.String())
		for _, field := range c.Fields {
			if field.Drift {
				b.t.Logf("%s %s: %s", c.Address, field.Field.Name, field.Old)
			}
		}
	}
	if slices.Sort(got); !slices.Equal(got, plan) {
		b.t.Errorf("the next plan has %q, want %q", got, plan)
	}
	return adopted
}

func (b *bench) unmanaged(want ...string) {
	b.t.Helper()
	orphans, err := b.Reconciler.Unmanaged(b.t.Context(), "libvirt")
	if err != nil {
		b.t.Fatal(err)
	}
	var got []string
	for _, o := range orphans {
		if o.Name != "default" && !strings.Contains(o.ID, "/var/lib/libvirt/") {
			got = append(got, fmt.Sprint(strings.TrimPrefix(o.Type, "Damper::Libvirt::"), " marked:", o.Mark != ""))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		b.t.Errorf("unmanaged (-want +got):\n%s", diff)
	}
}

func TestRecovery(t *testing.T) {
	b := domainBench(t)
	with := func(properties ...string) string {
		return stackOf("lan Network subnets: [{cidr: 192.168.60.0/24, dhcp: {}}]", "store Pool path: /srv/store",
			"root Volume pool: {get_resource: store}, size: 4M", "password OS::Heat::RandomString",
			"seed CloudInit pool: {get_resource: store}, user_data: {get_resource: password}",
			vm(append(properties, onLAN, "max_vcpus: 2, disks: [{volume: {get_resource: root}}], cloud_init: {get_resource: seed}")...))
	}
	b.Apply(with())
	const traces = "virsh -q list --all --uuid; virsh -q net-list --all --uuid; virsh -q domiflist vm; stat -c '%n %i %Y' /srv/store/*"
	running, before := b.sameRun(), b.sh(traces)
	b.unmanaged()

	b.LoseState()
	b.restart()
	b.unmanaged("CloudInit marked:true", "Domain marked:true", "Network marked:true", "Pool marked:true", "Volume marked:false")
	b.fails(with(), "damper recover")
	b.takes(b.Recover(t.Context(), with(), reconcile.Recovery{}))
	b.restart()
	b.converges(with())
	b.unmanaged()
	if diff := cmp.Diff(before, b.sh(traces)); diff != "" {
		t.Errorf("recovery changed the host:\n%s", diff)
	}

	b.converges(with("vcpus: 2"), "update vm: vcpus")
	if notices := b.Converge(t.Context(), with("vcpus: 2")).Notices; strings.Contains(fmt.Sprint(notices), "restart") {
		t.Errorf("a change that was made at once left: %v", notices)
	}

	// A disk that a snapshot has moved holds the newer data.
	b.sh("virsh snapshot-create-as vm --disk-only --no-metadata --diskspec vda,file=/srv/store/newer")
	b.LoseState()
	b.takes(b.Recover(t.Context(), with(), reconcile.Recovery{}), "update vm: vcpus (drift)")
	b.Apply(with())
	b.shows("virsh domblklist vm --inactive", "/srv/store/newer")
	running()
	b.sh("virsh destroy vm; rm /srv/store/newer") // or its base could not be deleted
}

func TestImport(t *testing.T) {
	b := domainBench(t)
	b.host.WriteFile(t, "/tmp/lan.xml", "<network><name>lan</name><forward mode='nat'/><ip address='192.168.60.1' prefix='24'/></network>")
	b.host.WriteFile(t, "/tmp/vm.xml", `<domain type='qemu'><name>vm</name><memory unit='MiB'>64</memory><vcpu current='1'>2</vcpu>
		<os><type machine='pc'>hvm</type></os><devices>
		<disk type='file'><driver name='qemu' type='qcow2'/><source file='/srv/store/root'/><target dev='vda'/></disk>
		<interface type='network'><source network='lan'/><model type='virtio'/></interface><video/></devices></domain>`)
	b.sh(`virsh pool-define-as store dir --target /srv/store; virsh pool-start store --build; virsh pool-autostart store
		virsh vol-create-as store root 4M --format qcow2
		virsh net-define /tmp/lan.xml; virsh net-start lan; virsh net-autostart lan
		virsh define /tmp/vm.xml; virsh start vm; virsh autostart vm`)
	const traces = "virsh -q list --all --uuid; virsh -q net-list --all --uuid; virsh -q domiflist vm --inactive; stat -c '%n %i' /srv/store/*"
	running, before := b.sameRun(), b.sh(traces)
	b.unmanaged("Domain marked:false", "Network marked:false", "Pool marked:false", "Volume marked:false")

	with := func(properties ...string) string {
		return stackOf("lan Network subnets: [{cidr: 192.168.60.0/24}]", store, blank("root"),
			vm(append(properties, onLAN, "max_vcpus: 2, disks: [{volume: {get_resource: root}}]")...))
	}
	take := func(template string, address graph.Address, id string, preview bool) *reconcile.Adopted {
		return b.Import(t.Context(), template, reconcile.Import{Address: address, ID: id, Preview: preview})
	}
	if err := take(strings.Replace(with(), "name: store", "name: other", 1), "store", "store", false).Err; !strings.Contains(fmt.Sprint(err), "cannot be renamed") {
		t.Errorf("a pool of another name: %v", err)
	}
	b.takes(take(with(), "store", b.sh("virsh pool-uuid store"), false), "create lan", "create root", "create vm")
	b.takes(take(with(), "root", "/srv/store/root", false), "create lan", "create vm")
	b.takes(take(with(), "lan", "lan", false), "create vm")

	preview := b.takes(take(with("vcpus: 2"), "vm", "vm", true), "update vm: vcpus (drift)")
	if caveats := fmt.Sprint(preview.Objects[0].Caveats); !strings.Contains(caveats, "video") || !strings.Contains(caveats, "machine type pc") {
		t.Errorf("the caveats are %s", caveats)
	}
	b.shows("virsh dumpxml vm", "!damper")
	b.takes(take(with("machine: pc"), "vm", "vm", false))
	b.converges(with("machine: pc"))
	b.unmanaged()

	changed := with("machine: pc, vcpus: 2")
	b.converges(changed, "update vm: vcpus")
	b.LoseState()
	b.takes(b.Recover(t.Context(), changed, reconcile.Recovery{Objects: map[graph.Address]string{"lan": "lan"}}))
	if diff := cmp.Diff(before, b.sh(traces)); diff != "" {
		t.Errorf("the objects changed:\n%s", diff)
	}
	running()
	b.Destroy()
	b.unmanaged()
}
