//go:build lab

package e2e

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/damperhq/damper/test/kvm"
)

var (
	kills = flag.Int("kills", 2, "the most times that Damper is killed in each phase")
	seed  = flag.Uint64("seed", 1, "of the writes at which it is killed")
)

// An ordeal takes a stack through create, update, replace and destroy, and kills Damper in each.
type ordeal struct {
	*daemon // for its commands; none runs
	wire    *tripwire
	dice    *rand.Rand
	killed  map[moment]int

	template        string
	update, replace []string                 // pairs of old and new text
	snapshot        func() map[string]string // by a key whose first word is the kind, and that a new object does not inherit
	built           map[string]int           // how many of each kind the stack adds
}

func TestSIGKILL(t *testing.T) {
	program := filepath.Join(t.TempDir(), "damper")
	(&daemon{}).run(t, ".", "go", "build", "-o", program, "../../cmd/damper")
	for name, prepare := range map[string]func(*testing.T, *ordeal){"OpenStack": onOpenStack, "libvirt": onLibvirt} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			must(t, os.Symlink(program, filepath.Join(dir, "damper")))
			o := &ordeal{
				daemon: &daemon{dir: dir, work: t.TempDir(), env: append(os.Environ(), "DAMPER_STATE="+filepath.Join(dir, "state"))},
				wire:   &tripwire{}, dice: rand.New(rand.NewPCG(*seed, 0)), killed: map[moment]int{},
			}
			prepare(t, o)
			o.undergo(t)
			t.Logf("killed, by the moment of the write: %v", o.killed)
		})
	}
}

func onOpenStack(t *testing.T, o *ordeal) {
	p := newProject(t)
	clouds, err := os.ReadFile(p.cloudsFile)
	must(t, err)
	must(t, os.WriteFile(p.cloudsFile, []byte(o.wire.frontLab(t).Replace(string(clouds))), 0o600))
	o.env = append(o.env, "OS_CLOUD=e2e", "OS_CLIENT_CONFIG_FILE="+p.cloudsFile)
	p.create(t, "compute/os-server-groups", "server_group", object{"name": "colleague", "policy": "soft-affinity"})
	o.snapshot = func() map[string]string {
		all := p.snapshot()
		for _, group := range p.List("compute/os-server-groups") {
			all["server-groups "+idOf(group)] = fmt.Sprint(group["members"])
		}
		return all
	}
	o.template = `heat_template_version: wallaby
resources:
  net: {type: OS::Neutron::Net, properties: {name: private, tags: [one]}}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24, name: one}}
  router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
  interface: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}}
  firewall: {type: OS::Neutron::SecurityGroup, properties: {name: colleague, rules: [{protocol: icmp, remote_ip_prefix: 10.8.0.0/16}]}}
  port:
    type: OS::Neutron::Port
    properties: {name: colleague, network: {get_resource: net}, fixed_ips: [{subnet: {get_resource: subnet}}], security_groups: [{get_resource: firewall}]}
  ip: {type: OS::Neutron::FloatingIP, properties: {floating_network: public, port_id: {get_resource: port}}}
  group: {type: OS::Nova::ServerGroup, properties: {name: colleague, policies: [soft-affinity]}}
  web:
    type: OS::Nova::Server
    properties:
      {flavor: m1.tiny, image: cirros, networks: [{port: {get_resource: port}}], metadata: {round: one}, scheduler_hints: {group: {get_resource: group}}}
  data: {type: OS::Cinder::Volume, properties: {size: 1, name: one}}
  plug: {type: OS::Cinder::VolumeAttachment, properties: {instance_uuid: {get_resource: web}, volume_id: {get_resource: data}}}
`
	o.update, o.replace = []string{"one", "two", "10.8.", "10.9."}, []string{"soft-affinity", "soft-anti-affinity"}
	o.built = map[string]int{
		"networks": 1, "subnets": 1, "routers": 1, "security-groups": 1, "ports": 2, "floatingips": 1, "server-groups": 1, "servers": 1, "volumes": 1,
	}
}

func onLibvirt(t *testing.T, o *ordeal) {
	host := kvm.Start(t)
	o.env = append(o.env, "LIBVIRT_DEFAULT_URI=qemu+tcp://"+o.wire.frontLibvirt(t, host.Socket)+"/system")
	host.WriteFile(t, "/root/lan.xml", "<network><name>lan2</name></network>")
	host.WriteFile(t, "/root/vm.xml", `<domain type="qemu"><name>vm2</name><memory>65536</memory><os><type>hvm</type></os></domain>`)
	host.Run(t, "sh", "-ec", `virsh net-define /root/lan.xml; virsh define /root/vm.xml; mkdir -p /srv/pools/theirs
		virsh pool-define-as theirs dir --target /srv/pools/theirs; virsh pool-start theirs; virsh vol-create-as theirs disk 1M`)
	o.snapshot = func() map[string]string {
		all := map[string]string{}
		for line := range strings.Lines(host.Run(t, "sh", "-ec", `
			for id in $(virsh -q list --all --uuid); do echo "domains $id=$(virsh dumpxml $id | cksum)"; done
			for id in $(virsh -q net-list --all --uuid); do echo "networks $id=$(virsh net-dumpxml $id | cksum)"; done
			for id in $(virsh -q pool-list --all --uuid); do echo "pools $id=$(virsh -q pool-info $id | grep -E 'State|Autostart' | cksum)"; done
			find /srv/pools -mindepth 1 -type d -printf 'folders %p=%m\n' -o -printf 'files %p=%s %T@\n'`)) {
			key, description, _ := strings.Cut(strings.TrimSpace(line), "=")
			all[key] = description
		}
		return all
	}
	o.template = `heat_template_version: wallaby
resources:
  pool: {type: Damper::Libvirt::Pool, properties: {name: store, path: /srv/pools/store}}
  base: {type: Damper::Libvirt::Volume, properties: {pool: {get_resource: pool}, format: raw, size: 4M}}
  disk: {type: Damper::Libvirt::Volume, properties: {pool: {get_resource: pool}, name: disk, backing: {get_resource: base}, size: 8M}}
  seed: {type: Damper::Libvirt::CloudInit, properties: {pool: {get_resource: pool}, meta_data: {local-hostname: one}}}
  lan: {type: Damper::Libvirt::Network, properties: {name: lan, subnets: [{cidr: 192.168.60.0/24, dhcp: {start: 192.168.60.100}}]}}
  vm:
    type: Damper::Libvirt::Domain
    properties:
      {name: vm, type: qemu, description: one, memory: 64M, wait_for_ip: false, shutdown_timeout: 0,
       disks: [{volume: {get_resource: disk}}], interfaces: [{network: {get_resource: lan}}]}
`
	o.update, o.replace = []string{"one", "two", "60.100", "60.200", "8M", "16M"}, []string{"name: disk", "name: root"}
	o.built = map[string]int{"domains": 1, "networks": 1, "pools": 1, "folders": 1, "files": 3}
}

func (o *ordeal) undergo(t *testing.T) {
	foreign := o.snapshot()
	o.write(t, "damper.yaml", "stacks: {ordeal: {template: stack.yaml}}")
	destroy := []string{"destroy", "--yes", "--stack", "ordeal"}
	t.Cleanup(func() {
		if t.Failed() {
			o.wire.arm(0, "", nil)
			t.Log(o.start(context.WithoutCancel(t.Context()), t, destroy).Wait())
		}
	})

	created := o.converge(t, "create", nil, foreign)
	updated := o.converge(t, "update", o.update, foreign)
	same(t, "the objects that the update made", 0, len(beyond(updated, created)))
	if replaced := o.converge(t, "replace", o.replace, foreign); len(beyond(replaced, updated)) != 2 {
		t.Errorf("the replacement made %q", beyond(replaced, updated))
	}
	o.write(t, "stack.yaml", strings.Replace(o.template, "two", "three", 1))
	o.takeOver(t, []string{"apply", "--yes", o.work})
	o.damper(t, "plan", "--exit-code", o.work)

	o.suffer(t, "destroy", destroy)
	same(t, "all that is there after destroy", foreign, o.snapshot())
}

func (o *ordeal) converge(t *testing.T, phase string, edits []string, foreign map[string]string) map[string]string {
	o.template = strings.NewReplacer(edits...).Replace(o.template)
	o.write(t, "stack.yaml", o.template)
	o.suffer(t, phase, []string{"apply", "--yes", o.work})
	o.damper(t, "plan", "--exit-code", o.work)

	now, built := o.snapshot(), map[string]int{}
	for key := range beyond(now, foreign) {
		built[strings.Fields(key)[0]]++
	}
	same(t, "the stack's objects after "+phase, o.built, built)
	same(t, "the others' objects after "+phase, foreign, restrict(now, foreign))
	return now
}

func beyond(all, others map[string]string) map[string]string {
	rest := maps.Clone(all)
	maps.DeleteFunc(rest, func(key, _ string) bool { _, known := others[key]; return known })
	return rest
}

// suffer runs a command again and again, until a run ends by itself.
func (o *ordeal) suffer(t *testing.T, phase string, command []string) {
	for run := 0; ; run++ {
		ctx, kill := context.WithCancel(t.Context())
		n, at := 1+o.dice.IntN(max(2, 10 / *kills)), []moment{beforeWrite, beforeAnswer, withAnswer}[o.dice.IntN(3)]
		if run == *kills {
			n = 0
		}
		dead := make(chan struct{})
		o.wire.arm(n, at, func() { kill(); <-dead })
		process := o.start(ctx, t, command)
		err := process.Wait()
		close(dead)
		if kill(); process.ProcessState.Exited() {
			if !process.ProcessState.Success() {
				t.Fatalf("%s: %v\n%s", phase, err, o.logged(t))
			}
			return
		}
		t.Logf("%s: %v %s write %d", phase, err, at, n)
		o.killed[at]++
	}
}

// start runs Damper until ctx ends, and then sends it SIGKILL.
func (o *ordeal) start(ctx context.Context, t *testing.T, args []string) *exec.Cmd {
	log, err := os.CreateTemp(o.dir, "log")
	must(t, err)
	defer log.Close()
	process := exec.CommandContext(ctx, filepath.Join(o.dir, "damper"), args...)
	process.Env, process.Stdout, process.Stderr, o.log = o.env, log, log, log.Name()
	must(t, process.Start())
	hung := time.AfterFunc(patience, func() { _ = process.Process.Signal(syscall.SIGQUIT) }) // it fails, and logs where it stood
	t.Cleanup(func() { hung.Stop() })
	return process
}

// takeOver freezes a process at the one write of a change. A second one must write nothing until the first is killed.
func (o *ordeal) takeOver(t *testing.T, command []string) {
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	frozen := make(chan struct{})
	o.wire.arm(1, beforeAnswer, func() { close(frozen); <-ctx.Done() })
	first := o.start(ctx, t, command)
	eventually(t, "the first process writes", func() bool { return o.wire.count() > 0 })
	<-frozen
	second := o.start(t.Context(), t, command)
	o.awaitLog(t, 0, "Another Damper is working on stack ordeal")
	same(t, "the writes while the first process lives", 1, o.wire.count())
	if kill(); first.Wait() == nil || second.Wait() != nil {
		t.Fatalf("the first process: %v; the second: %v\n%s", first.ProcessState, second.ProcessState, o.logged(t))
	}
	o.killed[beforeAnswer]++
}
