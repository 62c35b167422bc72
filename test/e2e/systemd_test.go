//go:build lab

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/damperhq/damper/test/kvm"
)

// opsHost is a Debian guest with a real systemd. Its daemon field has only the repository and the static binary.
type opsHost struct {
	*daemon
	t             *testing.T
	kvm           *kvm.Host
	address, repo string
}

func bootOpsHost(t *testing.T) *opsHost {
	dir := t.TempDir()
	h := &opsHost{t: t, daemon: &daemon{dir: dir, work: filepath.Join(dir, "work"), env: append(os.Environ(), "DAMPER_STATE="+filepath.Join(dir, "state"))}}
	h.run(t, "../..", "packaging/build", dir)
	must(t, os.Rename(h.built("damper-linux-*"), filepath.Join(dir, "damper")))
	h.run(t, dir, "git", "init", "--bare", "--initial-branch=main", "origin.git")
	h.run(t, dir, "git", "clone", "origin.git", "work")

	h.kvm = kvm.Start(t)
	git, err := exec.LookPath("git")
	must(t, err)
	forge := httptest.NewUnstartedServer(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"}})
	must(t, forge.Listener.Close())
	forge.Listener, err = net.Listen("tcp", h.kvm.Peer+":0")
	must(t, err)
	forge.Start()
	t.Cleanup(forge.Close)
	h.repo = forge.URL + "/origin.git"

	example, err := filepath.Abs("../../examples/kvm/cluster.yaml")
	must(t, err)
	h.damper(t, "apply", "--yes", "--template", example, "--parameter", "size=1", "--parameter", "ssh_key="+strings.TrimSpace(h.read(h.kvm.Key()+".pub")),
		"--listen", h.kvm.Peer+":8700", "--libvirt-uri", h.kvm.UnixURI(), "--libvirt-emulate", "all", "--libvirt-images", filepath.Dir(h.kvm.GuestFile))
	var outputs struct{ Addresses []string }
	must(t, json.Unmarshal([]byte(h.damper(t, "output", "--stack", "cluster", "--format", "json")), &outputs))
	h.address = outputs.Addresses[0]
	eventually(t, "the guest takes a login", func() bool { _, err := h.try("true", ""); return err == nil })
	h.stayLoggedIn("-M", "-S", h.sharedLogin())
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := h.try("systemctl status damper; journalctl --unit damper --no-pager --output cat | cut -c-300 | head -n 200", "")
			t.Log(log)
		}
	})
	return h
}

func (h *opsHost) built(pattern string) string {
	files, _ := filepath.Glob(filepath.Join(h.dir, pattern))
	if len(files) != 1 {
		h.t.Fatalf("the build made %q for %s", files, pattern)
	}
	return files[0]
}

func (h *opsHost) read(file string) string {
	content, err := os.ReadFile(file)
	must(h.t, err)
	return string(content)
}

// sharedLogin is the socket of a login that all scripts use, since a new one is slow under emulation.
func (h *opsHost) sharedLogin() string { return filepath.Join(h.dir, "ssh") }

// try runs a script as root.
func (h *opsHost) try(script, input string) (string, error) {
	cmd := h.kvm.Guest("debian", h.address, "cd /; sudo sh -ec '"+strings.ReplaceAll(script, "'", `'\''`)+"'")
	cmd.Args, cmd.Stdin = slices.Insert(cmd.Args, 1, "-S", h.sharedLogin()), strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

// do runs a script that must succeed, and whose output must match the patterns.
func (h *opsHost) do(script string, patterns ...string) string {
	h.t.Helper()
	out, err := h.try(script, "")
	if h.t.Logf("# %s\n%s", script, out); err != nil {
		h.t.Error(err)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(out) {
			h.t.Errorf("the output does not match %s", pattern)
		}
	}
	return out
}

func (h *opsHost) put(file, content string) {
	h.t.Helper()
	if out, err := h.try("cat >"+file, content); err != nil {
		h.t.Fatalf("%v: %s", err, out)
	}
}

// until waits for a script to succeed, and ends the test if it never does.
func (h *opsHost) until(script string) {
	h.t.Helper()
	out, err := h.try(fmt.Sprintf(`end=$(($(date +%%s) + %.0f)); until %s; do [ "$(date +%%s)" -lt $end ]; sleep 2; done`, patience.Seconds()/2, script), "")
	if h.t.Logf("# until %s\n%s", script, out); err != nil {
		h.t.Fatal(err)
	}
}

// untilShown waits for a property of the unit to match a pattern.
func (h *opsHost) untilShown(pattern string) {
	h.t.Helper()
	property, _, _ := strings.Cut(pattern, "=")
	h.until("systemctl show damper --property " + property + " | grep '^" + pattern + "'")
}

// stayLoggedIn keeps a login open until the test ends.
func (h *opsHost) stayLoggedIn(options ...string) {
	login := h.kvm.Guest("debian", h.address, "echo in; cat")
	login.Args = slices.Insert(login.Args, 1, options...)
	open, err := login.StdinPipe()
	must(h.t, err)
	greeting, err := login.StdoutPipe()
	must(h.t, err)
	must(h.t, login.Start())
	h.t.Cleanup(func() { open.Close(); _ = login.Process.Kill(); _ = login.Wait() })
	_, err = fmt.Fscan(greeting, new(string))
	must(h.t, err)
}

func (h *opsHost) pid() string {
	h.t.Helper()
	return h.do("systemctl show damper --property MainPID --value")
}

// lendLibvirt gives the guest the host's libvirt socket, with the owner and mode that a local libvirtd's has.
func (h *opsHost) lendLibvirt() {
	const socket = "/run/libvirt/libvirt-sock"
	h.do("groupadd --system libvirt; install -d -o debian /run/libvirt")
	h.stayLoggedIn("-R", socket+":"+h.kvm.Socket)
	h.until("test -S " + socket)
	h.do("chown root:libvirt " + socket + "; chmod 660 " + socket)
}

const serviceConfig = `repo: %s
interval: 5s
os_cloud: sandbox
libvirt_uri: qemu+ssh://lab@%s/system?keyfile=credential:kvm-key
libvirt_known_hosts: [/etc/damper/known_hosts]
allow_libvirt: ["qemu+ssh://lab@%[2]s/system?keyfile=credential:kvm-key", "qemu:///system"]
allow_scripts: [ops-host]
allow_secret: [greeting]
listen: %s:8470
`

func TestPackagedService(t *testing.T) {
	h := bootOpsHost(t)
	h.built("*.rpm")
	h.put("/root/damper.deb", h.read(h.built("*.deb")))
	h.do(`dpkg --install /root/damper.deb; systemd-analyze verify --man=no damper.service; damper version
		systemctl is-active damper || true; dpkg --listfiles damper | grep -E 'damper.1.gz|completions/'`,
		`^damper v\d`, "^inactive$", "man1/damper.1.gz$", "bash-completion/completions/damper$")
	h.do("systemd-analyze security damper | tail -n 1", `exposure level for damper.service: ([01]\.\d|2\.0) `)

	must(t, os.CopyFS(h.work, os.DirFS("testdata/service")))
	h.push(t, "Add the stacks")
	config := fmt.Sprintf(serviceConfig, h.repo, h.kvm.Address, h.address)
	h.put("/etc/damper/config.yaml", config)
	h.put("/etc/damper/credentials/kvm-key", h.read(h.kvm.Key()))
	h.put("/etc/damper/known_hosts", h.read(h.kvm.KnownHosts()))
	h.put("/etc/damper/secrets/greeting", "CANARY-hello")
	h.do("systemd-run --unit sandbox --property StandardOutput=truncate:/etc/damper/clouds.yaml --property StandardError=journal damper sandbox")
	h.until("grep -q auth_url /etc/damper/clouds.yaml")
	h.lendLibvirt()

	// Root could use the socket, so only a doctor that is the service's user sees this fault.
	h.do("! damper doctor", `^fail  libvirt qemu:///system\n.*permission denied`, "^ok    cloud sandbox", `^ok    libvirt qemu\+ssh`, "^ok    git", "^ok    signal")
	h.do("usermod --append --groups libvirt damper; systemctl enable --now damper; systemctl is-active damper", "^active$")
	h.untilShown("StatusText=Stacks: 3 in-sync$")
	h.do("damper doctor", "a daemon runs on it", "^ok    libvirt qemu:///system", "^ok    signal")
	h.do("sudo -u damper damper output --stack scripts", `shell.*damper, 12, shut out`, `python.*yes`)
	same(t, "the seed disk on the KVM host", true, strings.Contains(h.kvm.Virsh(t, "vol-list", "service"), "seed"))

	h.write(t, "damper.yaml", h.read("testdata/service/damper.yaml")+"  pushed: {template: network.yaml}\n")
	h.push(t, "Add a network")
	h.untilShown("StatusText=Stacks: 4 in-sync$")

	h.checkReloads(config)
	h.checkRestarts()

	before := h.pid()
	h.do("dpkg --install /root/damper.deb; grep Audit /etc/damper/config.yaml; systemctl is-active damper", "^active$")
	if h.pid() == before {
		t.Error("an upgrade did not restart the daemon")
	}
	h.do(`dpkg --purge damper; ! systemctl is-active damper; ls /var/lib/damper
		echo "leaks: $(journalctl --unit damper | grep -c CANARY)"`, "^inactive$", "^damper.db$", "^state.key$", "^leaks: 0$")
}

func (h *opsHost) checkReloads(config string) {
	pid := h.pid()
	h.put("/etc/damper/config.yaml", config+"intervall: 1s\n")
	h.do("! systemctl reload damper")
	h.do("kill -HUP " + pid)
	h.untilShown("StatusText=Stacks: 4 in-sync. Reload refused: .*intervall")

	h.put("/etc/damper/config.yaml", config+"freezes: [{stacks: late, until: 2099-12-31, zone: Asia/Tokyo, reason: Audit}]\n")
	h.do("systemctl reload damper")
	h.untilShown("StatusText=Stacks: 4 in-sync$")
	h.write(h.t, "damper.yaml", h.read(filepath.Join(h.work, "damper.yaml"))+"  late: {template: network.yaml}\n")
	h.push(h.t, "Add a network in a freeze")
	h.untilShown("StatusText=Stacks: 4 in-sync, 1 suspended$")
	h.do("sudo -u damper damper status", `frozen \(Audit\), until Fri 2100-01-01 00:00 JST`)
	same(h.t, "the process after reloads", pid, h.pid())
}

func (h *opsHost) checkRestarts() {
	h.do(`mkdir /etc/systemd/system/damper.service.d; printf '[Service]\nWatchdogSec=40\n' >/etc/systemd/system/damper.service.d/quick.conf
		systemctl daemon-reload; kill -KILL ` + h.pid())
	h.untilShown("NRestarts=1$")
	h.untilShown("SubState=running$")

	// It feeds the watchdog while it runs, and is replaced when it hangs.
	const fed = "systemctl show damper --property WatchdogTimestampMonotonic"
	h.until("! " + fed + " | grep -qx " + h.do(fed))
	h.do("systemctl show damper --property NRestarts; kill -STOP "+h.pid(), "^NRestarts=1$")
	h.untilShown("NRestarts=2$")
	h.untilShown("SubState=running$")
	h.do("journalctl --unit damper | grep 'Watchdog timeout'")

	h.write(h.t, "damper.yaml", h.read(filepath.Join(h.work, "damper.yaml"))+"  last: {template: network.yaml}\n")
	h.push(h.t, "Add a network after the restarts")
	h.untilShown("StatusText=Stacks: 5 in-sync, 1 suspended$")
	h.do("journalctl --unit damper | grep -c 'msg=created.*OS::Neutron::Net'", "^3$")
}
