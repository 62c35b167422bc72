//go:build lab

package libvirt_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/libvirt"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/test/kvm"
)

// everyKind has one resource of each kind but Domain, all with the same further properties.
func everyKind(properties string) string {
	return stackOf(pool+", "+properties, "n Network name: n, "+leased+", "+properties,
		"v Volume "+inPool+"name: v, size: 1G, "+properties, "s CloudInit "+inPool+"name: s, "+properties)
}

func at(uri string) string { return "uri: '" + uri + "'" }

var newURI = []string{"update pool: uri", "update n: uri", "update v: uri", "update s: uri"}

func TestTransports(t *testing.T) {
	host := kvm.Start(t)
	b := newBench(t, host, libvirt.Options{KnownHosts: []string{host.KnownHosts()}})
	b.Apply(everyKind(""))
	ssh := "://" + kvm.User + "@" + host.Address + "/system?keyfile="
	key := filepath.Join(t.TempDir(), "key")
	if err := os.Symlink(host.Key(), key); err != nil {
		t.Fatal(err)
	}
	for _, uri := range []string{
		host.UnixURI(), host.TCPURI(), host.TLSURI(), strings.Replace(host.TLSURI(), "+tls", "", 1),
		"qemu+libssh2" + ssh + host.Key() + "&known_hosts_verify=normal&socket=/run/libvirt/libvirt-sock",
		"qemu+ssh" + ssh + host.Key() + "&no_verify=1",
		"qemu+ssh" + ssh + key + "&sshauth=privkey",
	} {
		b.converges(everyKind(at(uri)), newURI...)
	}

	// The old key is withdrawn before the template names the new one.
	if err := os.Remove(key); err != nil {
		t.Fatal(err)
	}
	b.restart()
	b.converges(everyKind(at(host.SSHURI())), newURI...)

	b.fails(everyKind(at("qemu+ssh"+ssh+host.Key()+"&known_hosts="+key)), "not among the known hosts")
	b.fails(everyKind(at(host.SSHURI()+"&socket=/run/absent")), "cannot reach libvirt's socket")
	b.fails(everyKind(at("qemu+tcp://"+host.Address+":22/system")), "does not speak libvirt's protocol")
	b.converges(everyKind(at(host.SSHURI())))
}

func TestSeveralHosts(t *testing.T) {
	one, two := kvm.Start(t), kvm.Start(t)
	one.Run(t, "hostname", "one")
	two.Run(t, "hostname", "two")
	b := newBench(t, one, libvirt.Options{})
	both := stackOf("a Network name: n, "+leased, "b Network name: n, "+leased+", "+at(two.SSHURI()))
	b.converges(both, "create a", "create b")

	// A host that is out of reach has lost nothing, and stops no other.
	two.Run(t, "service", "libvirtd", "stop")
	one.Virsh(t, "net-destroy", "n")
	b.fails(both, "b: it could not be read: connect to libvirt on "+two.Address)
	b.shows("virsh net-list --name", "n")
	two.Run(t, "service", "libvirtd", "start")
	b.converges(both)

	// Neither an edit nor the operator's default may lead elsewhere unnoticed.
	b.fails(stackOf("a Network name: n, "+leased, "b Network name: n, "+leased), "it was made on two")
	two.Virsh(t, "net-destroy", "n")
	two.Virsh(t, "net-undefine", "n")
	b.Apply(stackOf("a Network name: n, " + leased))
	b.options.URI = two.SSHURI()
	b.restart()
	b.fails(stackOf("a Network name: n, "+leased), "it was made on one")
	b.options.LostHosts = []string{"one"}
	b.restart()
	b.converges(stackOf("a Network name: n, "+leased), "create a (drift)")
}

// forgetful loses the reply to every Create.
type forgetful struct{ *libvirt.Provider }

type forgetfulDriver struct {
	providers.Driver
	providers.Reserver
}

func (f forgetful) Open(context.Context, string) (providers.Session, error) { return f, nil }

func (f forgetful) Driver(kind *providers.Kind) providers.Driver {
	driver := f.Provider.Driver(kind)
	return forgetfulDriver{driver, driver.(providers.Reserver)}
}

func (d forgetfulDriver) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	_, err := d.Driver.Create(ctx, want)
	return providers.Receipt{}, errors.Join(err, errors.New("the reply was lost"))
}

func TestLostReplies(t *testing.T) {
	b := newBench(t, kvm.Start(t), libvirt.Options{})
	b.Reconciler.Catalog = providers.NewCatalog(forgetful{b.provider})
	b.Apply(everyKind("") + strings.SplitAfterN(stackOf("r Volume "+inPool+"format: raw, size: 1M", "top Volume "+inPool+"backing: v"), "\n", 3)[2])

	// A volume that someone made under the name in the meantime is not taken for the lost one.
	b.sh("cd /srv/p; qemu-img create -f qcow2 small 1M; qemu-img create -f qcow2 used 1G; qemu-io -c 'write 0 1' used; truncate -s 1G raw")
	kind, _ := b.Reconciler.Catalog.Kind("Damper::Libvirt::Volume")
	for _, name := range []string{"small", "used", "raw"} {
		want := providers.Instance{Mark: providers.NewMark(graph.Identity{Name: "a"}, "b"), Properties: value.Of(map[string]any{"name": name, "pool": "p", "format": "qcow2", "size": 1 << 30})}
		if ids, err := b.provider.Driver(kind).Find(t.Context(), want); ids != nil || err != nil {
			t.Errorf("Find(%s) = %q, %v", name, ids, err)
		}
	}
}

func TestReconnectsLeakNothing(t *testing.T) {
	b := newBench(t, kvm.Start(t), libvirt.Options{})
	b.Apply(everyKind(""))
	held := func() [2]int {
		files, _ := os.ReadDir("/proc/self/fd")
		return [2]int{runtime.NumGoroutine(), len(files)}
	}
	before := held()
	for range 3 {
		b.host.RestartLibvirtd(t)
		b.converges(everyKind(""))
	}
	until(t, "no more is held than before", func() bool { now := held(); return now[0] <= before[0] && now[1] <= before[1] })
}

// fixedSource has one revision, for ever.
type fixedSource source.Files

func (fixedSource) Origin() string                      { return "fixed" }
func (fixedSource) Watch(context.Context, func()) error { return nil }

func (s fixedSource) Fetch(context.Context) (*source.Revision, error) {
	return &source.Revision{ID: "only", FS: source.Files(s).FS()}, nil
}

func TestEventsWakeTheDaemon(t *testing.T) {
	b := newBench(t, kvm.Start(t), libvirt.Options{})
	var (
		mu     sync.Mutex
		passes int
		last   state.Condition
	)
	seen := func() (int, state.Condition) { mu.Lock(); defer mu.Unlock(); return passes, last }
	daemon := &reconcile.Daemon{
		Reconciler: b.Reconciler, Interval: time.Hour, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Source: fixedSource{"damper.yaml": []byte("stacks: {app: {template: app.yaml}}"), "app.yaml": []byte(everyKind(""))},
		Passed: func(_ string, result *reconcile.Result) {
			mu.Lock()
			defer mu.Unlock()
			passes, last = passes+1, result.Condition
		},
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { daemon.Run(ctx) })
	defer running.Wait()
	defer stop()

	repaired := func(what string) {
		t.Helper()
		until(t, "it is repaired after "+what, func() bool {
			active := b.sh("virsh -q net-list --name --persistent; virsh -q pool-list --name; ls /srv/p || true")
			_, condition := seen()
			return strings.Join(strings.Fields(active), " ") == "n p s v" && condition == state.InSync
		})
	}
	repaired("the start")
	for _, drift := range []string{
		"virsh net-destroy n",
		"virsh pool-destroy p",
		"service libvirtd stop; rm /srv/p/s; service libvirtd start",
		"virsh net-undefine n",
	} {
		b.sh(drift)
		repaired(drift)
	}
	b.sh("service libvirtd stop; rm /etc/libvirt/qemu/networks/{,autostart/}n.xml")
	b.host.Reboot(t)
	repaired("a reboot")

	// Its own writes call for a pass or two, and then it is quiet.
	until(t, "it is quiet", func() bool {
		before, _ := seen()
		time.Sleep(6 * time.Second)
		after, _ := seen()
		return after == before
	})
}
