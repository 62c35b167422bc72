//go:build lab

package libvirt_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/local"
	"github.com/damperhq/damper/reconcile"
)

func TestDataIsSafeOnAHost(t *testing.T) {
	const onRoot, inventory = "type: qemu, disks: [{volume: {get_resource: root}}]", "virsh list --all --uuid --name; virsh pool-list --all; ls -i /srv/store 2>&1 || true"
	whole := stackOf(store, blank("root"), vm(onRoot))
	// holds makes a pass with nothing approved, which has to leave all that the host has.
	holds := func(b *bench, template string, condition state.Condition, want string) {
		b.t.Helper()
		before := b.sh(inventory)
		result := b.Unapproved(template, condition)
		if told, after := fmt.Sprint(result.Err, result.Pending), b.sh(inventory); after != before || !strings.Contains(told, want) {
			b.t.Errorf("told %q, want %q; the host went from\n%s\nto\n%s", told, want, before, after)
		}
	}
	onOneHost(t, map[string]func(*bench){
		"deleting and replacing wait, and a stopped domain is only started": func(b *bench) {
			b.Apply(whole)
			holds(b, stackOf(store, blank("root")), state.AwaitsApproval, "delete vm")
			holds(b, stackOf(store, blank("root")+", format: raw", vm(onRoot)), state.AwaitsApproval, "replace root")
			id := b.ID("vm")
			b.sh("virsh destroy vm")
			b.Unapproved(whole, state.InSync)
			b.shows("virsh dominfo vm", "running", id[strings.LastIndex(id, ":")+1:])
		},
		"a vanished volume is reported, and one in a pool that cannot be listed has not vanished": func(b *bench) {
			b.sh("virsh pool-create-as theirs dir --target /srv/store --build")
			template := stackOf("root Volume name: root, pool: theirs, size: 4M")
			b.Apply(template)
			b.sh("virsh pool-destroy theirs")
			holds(b, template, state.Failed, "could not be read")
			b.sh("virsh pool-create-as theirs dir --target /srv/store; rm /srv/store/root")
			holds(b, template, state.AwaitsApproval, "create root (drift)")
			b.Destroy()
			b.sh("virsh pool-destroy theirs; rmdir /srv/store")
		},
		"a missing pool, network or image stops all writes": func(b *bench) {
			holds(b, stackOf(store, "v Volume pool: absent, size: 4M"), state.Blocked, "no pool named absent")
			holds(b, stackOf(store, vm("interfaces: [{network: absent}]")), state.Blocked, "no network named absent")
			holds(b, stackOf(store, "v Volume pool: store, source: {file: absent}"), state.Blocked, "--libvirt-images")
			b.Apply(stackOf(store))
			holds(b, stackOf(store, blank("root"), "v Volume pool: store, backing: absent"), state.Blocked, "no volume named absent")
		},
		"ignored drift outlasts an update of another field": func(b *bench) {
			b.IgnoreDrift = []string{"*:autostart", "vm:description"}
			with := func(start string, vcpus int) string {
				return stackOf(strings.Replace(lan, "dhcp: {}", "dhcp: {start: 192.168.60."+start+"}", 1), vm(fmt.Sprint("type: qemu, max_vcpus: 2, vcpus: ", vcpus)))
			}
			b.Apply(with("10", 1))
			b.sh("virsh net-autostart lan --disable; virsh autostart vm --disable; virsh desc vm --config --live theirs")
			b.converges(with("20", 2), "update lan: subnets", "update vm: vcpus")
			b.shows("virsh net-list --autostart; virsh list --all --autostart; virsh desc vm --config", "!lan", "!vm", "theirs")
		},
		"a retained volume outlives its domain and its pool": func(b *bench) {
			b.Apply(stackOf(store, blank("root")+" | deletion_policy: Retain", vm(onRoot)))
			b.Destroy()
			b.sh("rm /srv/store/root; rmdir /srv/store")
		},
		"a rolling update waits for each new guest, stops, and is reverted": rollOnHost,
	})
}

// rollOnHost plays the guests, whose domains boot nothing: each signals once its domain has been made.
func rollOnHost(b *bench) {
	const member = `heat_template_version: wallaby
parameters: {index: {type: string}, format: {type: string}}
resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  seed: {type: Damper::Libvirt::CloudInit, properties: {pool: store, name: {get_param: index}, user_data: {get_attr: [handle, curl_cli]}}}
  root: {type: Damper::Libvirt::Volume, properties: {pool: store, size: 4M, format: {get_param: format}}}
  vm:
    type: Damper::Libvirt::Domain
    properties: {type: qemu, memory: 64M, shutdown_timeout: 0, wait_for_ip: false, cloud_init: {get_resource: seed}, disks: [{volume: {get_resource: root}}]}
  wait: {type: OS::Heat::WaitCondition, depends_on: vm, properties: {handle: {get_resource: handle}, timeout: 300}}`
	group := func(format string) string {
		return stackOf(store, "g OS::Heat::ResourceGroup count: 2, resource_def: {type: member.yaml, properties: {index: 'seed%index%', format: "+format+"}}"+
			" | update_policy: {rolling_update: {max_batch_size: 1}}")
	}
	hub := guest.New(b.Reconciler.Store, "http://damper.test")
	var status atomic.Value
	b.Write("member.yaml", member)
	b.Reconciler.Catalog = providers.NewCatalog(b.provider, local.New(hub))
	b.Reconciler.Events = func(e reconcile.Event) {
		if e.Stage != reconcile.Finished || !strings.HasSuffix(string(e.Change.Address), "/vm") || e.Change.Removes() || status.Load() == "" {
			return
		}
		seed := b.sh("grep -aoh 'http://damper.test[^ ]*' /srv/store/seed" + string(e.Change.Address[2]))
		url := regexp.MustCompile(`^[\w:/.-]+`).FindString(seed)
		hub.Handler().ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, url, strings.NewReader(fmt.Sprintf(`{"status": %q}`, status.Load()))))
	}
	status.Store("SUCCESS")
	b.Apply(group("qcow2"))
	root, second := b.ID("g[0]/root"), b.ID("g[1]/vm")

	status.Store("FAILURE")
	b.fails(group("raw"), "g[0]/wait/health: the guest signalled FAILURE")
	status.Store("") // a guest on its old disk does not signal again
	b.Apply(group("qcow2"))
	if b.ID("g[0]/root") != root || b.ID("g[1]/vm") != second {
		b.t.Error("the first member lacks its old disk, or the second was touched")
	}
}
