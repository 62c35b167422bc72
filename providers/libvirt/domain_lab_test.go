//go:build lab

package libvirt_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/damperhq/damper/providers/libvirt"
	"github.com/damperhq/damper/test/kvm"
)

// These domains have no system to boot. Those that need an address get it from their card's boot ROM.
const (
	lan     = "lan Network name: lan, subnets: [{cidr: 192.168.60.0/24, dhcp: {}}]"
	store   = "store Pool name: store, path: /srv/store"
	onLAN   = "interfaces: [{network: {get_resource: lan}}]"
	netboot = "boot: [network], wait_for_ip: true"
)

func domainBench(t *testing.T) *bench {
	return newBench(t, kvm.Start(t), libvirt.Options{Emulate: []string{"all"}})
}

// vm is a small domain that nothing waits for, unless properties say otherwise.
func vm(properties ...string) string {
	all := strings.Join(properties, ", ")
	for _, standard := range []string{"name: vm", "memory: 64M", "shutdown_timeout: 0", "wait_for_ip: false"} {
		if key, _, _ := strings.Cut(standard, " "); !strings.Contains(" "+all, " "+key) {
			all = standard + ", " + all
		}
	}
	return "vm Domain " + all
}

func blank(name string) string {
	return fmt.Sprintf("%s Volume name: %[1]s, pool: {get_resource: store}, size: 4M", name)
}

// notices checks what a pass has to say beside its changes. An empty want stands for nothing.
func (b *bench) notices(template, want string) {
	b.t.Helper()
	got := ""
	if notices := b.Converge(b.t.Context(), template).Notices; notices != nil {
		got = notices.Error()
	}
	if !strings.Contains(got, want) || want == "" && got != "" {
		b.t.Errorf("the notices are %q, want %q", got, want)
	}
}

// sameRun returns a check that the domain has not been started again since.
func (b *bench) sameRun() func() {
	id := b.sh("virsh domid vm")
	return func() {
		b.t.Helper()
		if now := b.sh("virsh domid vm"); now != id {
			b.t.Errorf("the domain was restarted: its ID went from %s to %s", id, now)
		}
	}
}

func TestDomainMemoryAndCPUs(t *testing.T) {
	b := domainBench(t)
	with := func(size string) string {
		return stackOf(store, blank("root"), vm(size, "max_vcpus: 2, disks: [{volume: {get_resource: root}}]"))
	}
	b.Apply(with("memory: 64M"))
	b.notices(with("memory: 64M"), "")
	b.shows("virsh dominfo vm", "running", "65536 KiB", "Autostart:      enable")
	id, running, disk := b.ID("vm"), b.sameRun(), b.sh("stat -c '%i %Y' /srv/store/root")

	b.converges(with("memory: 64M, vcpus: 2"), "update vm: vcpus")
	b.shows("virsh vcpucount vm --live --active", "2")
	b.notices(with("memory: 64M, vcpus: 2"), "")

	grown := with("memory: 96M, vcpus: 2")
	b.converges(grown, "update vm: memory")
	b.restart()
	b.converges(grown)
	b.notices(grown, "a restart is pending for memory:")
	b.shows("virsh dumpxml vm --inactive", "98304</memory>")

	b.Apply(with("memory: 64M, vcpus: 2"))
	b.notices(with("memory: 64M, vcpus: 2"), "")
	b.Apply(grown)
	running()

	b.sh("virsh destroy vm")
	b.converges(grown, "update vm: power (drift)")
	b.notices(grown, "")
	b.shows("virsh dumpxml vm", "98304</memory>")
	if b.ID("vm") != id || b.sh("stat -c '%i %Y' /srv/store/root") != disk {
		t.Error("the domain was made again, or its disk was touched")
	}

	ballooned := with("memory: 64M, max_memory: 96M, vcpus: 2")
	b.Apply(ballooned)
	b.converges(ballooned)
	b.notices(ballooned, "balloon driver")
}

func TestDomainDevices(t *testing.T) {
	b := domainBench(t)
	const wan = "wan Network name: wan, subnets: [{cidr: 192.168.61.0/24}]"
	disks := func(names ...string) string {
		list := []string{"{volume: {get_resource: root}}"}
		for _, name := range names {
			list = append(list, "{volume: {get_resource: "+name+"}, bus: scsi}")
		}
		return "disks: [" + strings.Join(list, ", ") + "]"
	}
	with := func(properties ...string) string {
		return stackOf(lan, wan, store, blank("root"), blank("a"), blank("b"), blank("next"),
			"one CloudInit name: one, pool: {get_resource: store}, user_data: one",
			"two CloudInit name: two, pool: {get_resource: store}, user_data: two", vm(properties...))
	}
	const seed, slots = "cloud_init: {get_resource: one}", `virsh dumpxml vm --inactive --xpath '//interface[1]/address|//disk[1]/address|//os/type'`
	b.Apply(with(disks(), seed, onLAN))
	running, layout := b.sameRun(), b.sh(slots)

	b.converges(with(disks("a", "b"), seed, onLAN), "update vm: disks")
	b.shows("virsh domblklist vm | tr -s ' '", "vda /srv/store/root", "sda /srv/store/one", "sdb /srv/store/a", "sdc /srv/store/b")
	fewer := with(disks("b"), "cloud_init: {get_resource: two}", "interfaces: [{network: wan}, {network: lan}]")
	b.converges(fewer, "update vm: disks, interfaces")
	b.shows("virsh domblklist vm | tr -s ' '", "!/srv/store/a", "!/srv/store/one", "/srv/store/two", "sdc /srv/store/b")
	b.shows("virsh -q domiflist vm | awk '{print $3}' | xargs", "wan lan")
	b.notices(fewer, "")
	if now := b.sh(slots); now != layout {
		t.Errorf("devices moved from\n%s\nto\n%s", layout, now)
	}

	// A card leaves only once the guest lets go of it, and there is no guest.
	b.Apply(with(disks("b"), onLAN))
	b.notices(with(disks("b"), onLAN), "a restart is pending for interfaces:")
	running()

	id, mac := b.ID("vm"), b.sh("virsh -q domiflist vm --inactive | awk '{print $5}'")
	b.converges(with("disks: [{volume: {get_resource: next}}]", onLAN), "replace vm: disks")
	b.shows("virsh domblklist vm; virsh domiflist vm; ls /srv/store", "/srv/store/next", mac, "root")
	if b.ID("vm") == id {
		t.Error("another boot volume did not make another machine")
	}
}

func TestDomainShutsDownBeforeItsVolumeIsReplaced(t *testing.T) {
	b := domainBench(t)
	for _, name := range []string{"name: root, ", ""} {
		for _, format := range []string{"qcow2", "raw"} {
			b.Apply(stackOf(store, "root Volume "+name+"pool: {get_resource: store}, size: 4M, format: "+format, vm("disks: [{volume: {get_resource: root}}]")))
			b.shows("virsh dumpxml vm", "type='"+format+"'")
			b.shows("ls -l /proc/$(cat /run/libvirt/qemu/vm.pid)/fd | grep /srv/store; ls /srv/store | wc -l", "!deleted", "\n1")
		}
	}
}

func TestDomainDrift(t *testing.T) {
	b := domainBench(t)
	template := stackOf(lan, store, blank("root"), blank("stray"),
		vm("description: mine, max_vcpus: 2, disks: [{volume: {get_resource: root}}]", onLAN))
	b.Apply(template)
	const snapshot = "virsh dumpxml vm --inactive; virsh dominfo vm | grep -E 'State|Persistent|Autostart'; virsh domblklist vm; virsh -q domiflist vm | cut -d' ' -f3- | tr -s ' '; virsh desc vm"
	want := b.sh(snapshot)
	edit := func(expression string) string { return `EDITOR="sed -i ` + expression + `" virsh edit vm` }

	for _, c := range []struct {
		script, fields string
		restarts       bool
	}{
		{"virsh destroy vm", "power", true},
		{"virsh suspend vm", "power", false},
		{"virsh autostart vm --disable", "autostart", false},
		{"virsh undefine vm", "autostart, defined", false},
		{"virsh setmaxmem vm 128M --config", "max_memory", false},
		{"virsh setmem vm 32M --config", "memory", false},
		{"virsh setvcpus vm 2 --config", "vcpus", false},
		{"virsh desc vm --live theirs", "description", false},
		{edit("s/on_reboot.restart/on_reboot\\>destroy/"), "xml", false},
		{"virsh attach-disk vm /srv/store/stray sdb --targetbus scsi --live", "disks", false},
		{"virsh attach-disk vm /srv/store/stray vdb --config", "disks", false},
		{"virsh detach-disk vm vda --config", "disks", false},
		{"virsh attach-interface vm network lan --model virtio --config", "interfaces", false},
		{`echo "<input type='tablet' bus='usb'/>" | virsh attach-device vm /dev/stdin --live`, "xml", false},
		{`echo "<watchdog model='i6300esb'/>" | virsh attach-device vm /dev/stdin --config`, "xml", false},
		{"virsh domif-setlink vm $(virsh -q domiflist vm | awk '{print $1}') down", "interfaces", false},
		{"virsh metadata vm --config --remove https://github.com/damperhq/damper/xmlns/domain/1", "(ownership mark)", false},
	} {
		t.Log(c.script)
		running := b.sameRun()
		b.sh(c.script)
		b.converges(template, "update vm: "+c.fields+" (drift)")
		b.notices(template, "")
		if got := b.sh(snapshot); got != want {
			t.Fatalf("after %s, the repair left\n%s\nin place of\n%s", c.script, got, want)
		}
		if !c.restarts {
			running()
		}
	}

	running := b.sameRun()
	b.host.RestartLibvirtd(t)
	b.converges(template)
	const plugged = "ip -br link show master $(virsh net-info lan | awk '/Bridge/ {print $2}'); virsh net-list --all"
	b.sh("virsh net-destroy lan; virsh net-start lan")
	b.shows(plugged, "!vnet")
	b.converges(template, "update vm: interfaces (drift)")
	b.shows(plugged, "vnet", "!replug")
	b.sh("virsh net-destroy lan; virsh net-undefine lan")
	b.Apply(template)
	b.shows(plugged, "vnet", "!replug")
	running()

	mac := b.sh("virsh -q domiflist vm | awk '{print $5}'")
	b.sh("virsh destroy vm; virsh undefine vm")
	b.converges(template, "create vm (drift)")
	b.shows("virsh domiflist vm; virsh domstate vm", mac, "running")

	b.host.Reboot(t)
	b.Apply(template)
	b.shows("virsh domstate vm", "running")
}

func TestDomainKeepsADiskOnItsSnapshot(t *testing.T) {
	b := domainBench(t)
	with := func(more string) string {
		return stackOf(store, blank("root"), vm("disks: [{volume: {get_resource: root}}]", more))
	}
	b.Apply(with("vcpus: 1"))
	b.sh("virsh snapshot-create-as vm backup --disk-only --no-metadata --diskspec vda,file=/var/tmp/overlay")
	b.converges(with("vcpus: 1"))
	b.Apply(with("description: edited"))
	b.notices(with("description: edited"), "disk vda was moved to /var/tmp/overlay")
	b.shows("virsh domblklist vm; virsh domblklist vm --inactive", "/var/tmp/overlay", "!/srv/store/root")

	b.sh("virsh blockcommit vm vda --active --pivot")
	b.Apply(with("description: edited"))
	b.notices(with("description: edited"), "")
}

func TestDomainPowerAndDeletion(t *testing.T) {
	b := domainBench(t)
	b.sh("qemu-img create -q -f qcow2 /var/tmp/disk.qcow2 4M")
	const patient = "shutdown_timeout: 3, disks: [{file: /var/tmp/disk.qcow2}]"
	b.Apply(stackOf(vm(patient)))
	id, asked := b.ID("vm"), time.Now()
	b.converges(stackOf(vm(patient, "power: stopped")), "update vm: power")
	if time.Since(asked) < 3*time.Second {
		t.Error("the guest was not given its time to shut down")
	}
	b.shows("virsh domstate vm --reason", "shut off (destroyed)")
	b.converges(stackOf(vm(patient, "power: stopped, name: other, autostart: false")), "update vm: name, autostart")
	b.shows("virsh dominfo other", id, "Autostart:      disable")
	b.Apply(stackOf(vm(patient, "name: other")))
	b.converges(stackOf(vm(patient)), "replace vm: name")

	b.sh("virsh snapshot-create-as vm before; virsh suspend vm")
	b.Destroy()
	b.shows("virsh list --all; ls /var/tmp /var/lib/libvirt/qemu/snapshot/*/ || true", "!vm", "!other", "!before", "disk.qcow2")
}

func TestDomainFirmware(t *testing.T) {
	b := domainBench(t)
	const variables = "ls /var/lib/libvirt/qemu/nvram"
	for _, firmware := range []string{"uefi", "uefi-secure"} {
		b.Apply(stackOf(vm("memory: 256M, firmware: " + firmware)))
		b.shows("virsh dumpxml vm; "+variables, "OVMF_CODE", "vm_VARS.fd", map[string]string{"uefi": "!secure='yes'", "uefi-secure": "secure='yes'"}[firmware])
		edited := stackOf(vm("memory: 256M, description: edited, firmware: " + firmware))
		b.Apply(edited)
		b.notices(edited, "")
		b.Destroy()
		b.shows(variables, "!VARS")
	}

	b.Apply(stackOf(vm("memory: 256M, firmware: uefi, nvram: /var/tmp/mine.fd")))
	bios := stackOf(vm("memory: 256M"))
	b.Apply(bios)
	b.notices(bios, "a restart is pending for os:")
	b.Apply(stackOf(vm("memory: 256M, firmware: uefi, nvram: /var/tmp/mine.fd")))
	b.Destroy()
	b.shows("ls /var/tmp", "mine.fd")
}

func TestDomainAddress(t *testing.T) {
	b := domainBench(t)
	const user, outputs = "user OS::Heat::TestResource value: {get_attr: [vm, ip]}", "outputs: {ip: {value: {get_attr: [user, output]}}}"
	silent := stackOf(lan, vm(onLAN, "wait_for_ip: true, ip_timeout: 2"), user, outputs)
	b.fails(silent, "has no address after 2s")
	running := b.sameRun()
	b.fails(silent, "has no address after 2s")
	running()
	b.Destroy()

	template := stackOf(lan, vm(onLAN, netboot, "memory: 128M"), user, outputs)
	b.Apply(template)
	ip := b.Outputs().Get("ip").Text()
	if !strings.HasPrefix(ip, "192.168.60.") {
		t.Fatalf("the dependant got the address %q", ip)
	}
	b.shows("virsh net-dhcp-leases lan", ip+"/24")
	b.sh("ip neigh flush all; for leases in /var/lib/libvirt/dnsmasq/*.status; do : >$leases; done")
	b.converges(template)
	if now := b.Outputs().Get("ip").Text(); now != ip {
		t.Errorf("with its lease gone, the address became %q", now)
	}
}

func TestDomainOnABridge(t *testing.T) {
	b := domainBench(t)
	b.sh("ip link add br0 type bridge; ip address add 192.168.62.1/24 dev br0; ip link set br0 up")
	with := func(wait string) string {
		return stackOf("joined Network name: joined, mode: bridge, bridge: br0",
			vm(`interfaces: [{network: joined}, {bridge: br0, mac: "52:54:00:aa:bb:cc", model: e1000, target: second}], ip_timeout: 10`, wait),
			"outputs: {ip: {value: {get_attr: [vm, ip]}}}")
	}
	b.Apply(with("wait_for_ip: false"))
	b.shows("ip -br link show master br0", "vnet", "second")
	// The bridge empties its table when its ports change.
	b.sh("sleep 1; ip neigh replace 192.168.62.7 lladdr 52:54:00:aa:bb:cc dev br0 nud stale")
	if strings.Contains(b.sh("virsh domifaddr vm --source arp 2>&1 || true"), "wrong nlmsg len") {
		b.fails(with("wait_for_ip: true"), "no DHCP lease, guest agent or ARP entry")
		t.Skip("this libvirt cannot read the ARP table of this kernel")
	}
	template := with("wait_for_ip: true")
	b.Apply(template)
	b.notices(template, "")
	if ip := b.Outputs().Get("ip").Text(); ip != "192.168.62.7" {
		t.Errorf("the address is %q, want the one in the host's ARP table", ip)
	}
}

func TestDomainCustomXML(t *testing.T) {
	b := domainBench(t)
	const whole = `xml: "<domain type='kvm'><name>vm</name><memory>65536</memory><os><type machine='pc'>hvm</type></os><cpu mode='host-model'/>` +
		`<devices><interface type='network'><source network='lan'/><target dev='vnet0'/></interface>%s</devices></domain>"`
	with := func(devices string) string {
		return stackOf(lan, "vm Domain shutdown_timeout: 0, wait_for_ip: false, "+fmt.Sprintf(whole, devices)+" | depends_on: lan")
	}
	b.Apply(with(""))
	b.sh("virsh destroy vm; virsh start vm")
	b.converges(with(""))
	b.notices(with(""), "")
	b.shows("virsh dumpxml vm", "mode='custom'", "vnet1", "pc-i440fx-", "!<serial")
	running := b.sameRun()

	tablet := with("<input type='tablet' bus='usb'/>")
	b.converges(tablet, "update vm: xml")
	b.shows("virsh dumpxml vm", "tablet")
	b.notices(tablet, "")
	b.Apply(with("<sound model='ac97'/>"))
	b.shows("virsh dumpxml vm", "!tablet", "!ac97")
	b.notices(with("<sound model='ac97'/>"), "a restart is pending for sound:")
	running()
}

func TestDomainTextStaysText(t *testing.T) {
	b := domainBench(t)
	const name, description = `a<b>&"c`, `</description><on_reboot>destroy</on_reboot> & $(id)`
	with := func(password string) string {
		return stackOf(vm("name: '"+name+"'", "description: '"+description+"'", "graphics: {password: '"+password+"'}"))
	}
	b.Apply(with(`<"&1`))
	if got := b.host.Virsh(t, "desc", name); got != description {
		t.Errorf("the description is %q", got)
	}
	b.converges(with("second"), "update vm: graphics")
	b.notices(with("second"), "")
	b.shows("virsh dumpxml --security-info "+b.ID("vm"), "passwd='second'", "address='127.0.0.1'", "<on_reboot>restart")
}

func TestDomainRefusals(t *testing.T) {
	host := kvm.Start(t)
	b := newBench(t, host, libvirt.Options{})
	b.fails(stackOf(vm()), "pass --libvirt-emulate "+host.Address)
	b.fails(stackOf(vm("type: qemu, disks: [{volume: /srv/none}]")), "the disk /srv/none is not a volume")
	b.fails(stackOf(vm("type: qemu, disks: [{file: /srv/missing.qcow2}]")), "/srv/missing.qcow2")
	b.Apply(stackOf(vm("type: qemu")))
	b.fails(stackOf(vm("type: qemu, disks: [{file: /srv/missing.qcow2}]")), "/srv/missing.qcow2")
	b.Apply(stackOf(vm("type: qemu")))

	b.sh(`virsh destroy vm; virsh undefine vm
		echo "<domain type='qemu'><name>vm</name><memory>65536</memory><os><type>hvm</type></os></domain>" | virsh define /dev/stdin`)
	theirs := b.sh("virsh dumpxml vm")
	b.fails(stackOf(vm("type: qemu")), "this resource did not make")
	b.Apply(stackOf("vm Domain  | external_id: vm", "outputs: {uuid: {value: {get_attr: [vm, uuid]}}}"))
	if got := b.Outputs().Get("uuid").Text(); got != b.sh("virsh domuuid vm") {
		t.Errorf("the external domain's UUID is %q", got)
	}
	b.Destroy()
	if b.sh("virsh dumpxml vm") != theirs {
		t.Error("someone else's domain was changed")
	}
}
