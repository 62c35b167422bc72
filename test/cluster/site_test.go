//go:build lab

package cluster

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/damperhq/damper/test/kvm"
)

const (
	stack     = "cluster"
	agentUser = "canary-agent"
)

// site is a repository with the blueprint, the secrets that it needs, and a host to install it on.
type site struct {
	t                  *testing.T
	host               *kvm.Host
	binary, repository string
	flags              []string
	floating           []string // the addresses that guests may be given
	hidden             []string // what no output may hold
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func newSite(t *testing.T) *site {
	shared := os.Getenv("DAMPER_SHARED")
	if shared == "" {
		t.Skip("set DAMPER_SHARED to the folder that holds the reference systems")
	}
	s := &site{t: t, binary: filepath.Join(t.TempDir(), "damper"), repository: t.TempDir()}
	if out, err := exec.Command("go", "build", "-o", s.binary, "../../cmd/damper").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	must(t, os.CopyFS(s.repository, os.DirFS("testdata")))
	write(t, filepath.Join(s.repository, "cluster.yaml"), read(t, filepath.Join(shared, "reference", "libvirt-cluster", "cluster.yaml")))

	s.host = kvm.Start(t)
	network := strings.TrimSuffix(s.host.Address, "2")
	s.floating = []string{network + "10", network + "11"}
	private, public := read(t, s.host.Key()), strings.TrimSpace(read(t, s.host.Key()+".pub"))
	secrets := t.TempDir()
	for name, text := range map[string]string{
		"agent_user": agentUser, "agent_key_private": private, "agent_key_public": public,
		"libvirt_cluster_user": kvm.User, "libvirt_cluster_key": s.host.Key(), "libvirt_cluster_host": s.host.Address,
		"libvirt_cluster_external_ip": strings.Join(s.floating, ","), "libvirt_cluster_external_dev": "eth0",
		"libvirt_common_network": "CANARY-network",
	} {
		write(t, filepath.Join(secrets, name), text)
	}
	// The host's user and device are left out, since "lab" and "eth0" are also in text that is not secret.
	s.hidden = []string{agentUser, strings.Fields(public)[1], s.host.Key(), s.host.Address, strings.Join(s.floating, ","), "CANARY"}
	for line := range strings.Lines(private) {
		if line = strings.TrimSpace(line); len(line) > 40 {
			s.hidden = append(s.hidden, line)
		}
	}
	s.flags = []string{
		"--state", t.TempDir(), "--secrets", secrets, "--allow-scripts", "ssh,ops-host", "--script-known-hosts", s.host.KnownHosts(),
		"--libvirt-known-hosts", s.host.KnownHosts(), "--libvirt-emulate", "all", "--verbose",
	}
	return s
}

// edit changes the one place in the blueprint that holds old.
func (s *site) edit(old, replacement string) {
	s.t.Helper()
	path := filepath.Join(s.repository, "cluster.yaml")
	text := read(s.t, path)
	if strings.Count(text, old) != 1 {
		s.t.Fatalf("the blueprint should hold %q once", old)
	}
	write(s.t, path, strings.Replace(text, old, replacement, 1))
}

// damper runs a command that must exit with status and show no secret, and returns all that it printed.
func (s *site) damper(status int, args ...string) string {
	s.t.Helper()
	s.t.Logf("damper %s", strings.Join(args, " "))
	var out bytes.Buffer
	cmd := exec.CommandContext(s.t.Context(), s.binary, slices.Concat(args, s.flags)...)
	cmd.Dir, cmd.Stdout = s.repository, io.MultiWriter(&out, s.t.Output())
	cmd.Stderr = cmd.Stdout
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		s.t.Fatalf("damper %s should exit with %d: %v", args, status, err)
	}
	for _, secret := range s.hidden {
		if strings.Contains(out.String(), secret) {
			s.t.Errorf("damper %s shows the secret %s", args, secret)
		}
	}
	return out.String()
}

// converge applies the repository, which must then plan nothing.
func (s *site) converge() {
	s.t.Helper()
	s.damper(2, "plan", "--exit-code")
	s.damper(0, "apply", "--yes", "--timeout", "40m")
	s.damper(0, "plan", "--exit-code")
}

// guest logs in at a floating address. It tells a guest that was rebooted, or checked twice, from the one before.
func (s *site) guest(address string) string {
	s.t.Helper()
	out, err := exec.Command("ssh", "-F", "none", "-i", s.host.Key(), "-o", "BatchMode=yes", "-o", "LogLevel=ERROR",
		"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null", agentUser+"@"+address,
		"cat checked /sys/class/net/eth0/mtu /proc/sys/kernel/random/boot_id").CombinedOutput()
	if err != nil || !strings.HasPrefix(string(out), "debian\n1400\n") {
		s.t.Fatalf("the guest at %s should have run its terminal calls, and its script once: %v\n%s", address, err, out)
	}
	return string(out)
}

// census lists all that the blueprint can make on the host. libvirt's own chains outlive its networks.
func (s *site) census() string {
	s.t.Helper()
	return s.host.Run(s.t, "sh", "-c", `
		virsh -q list --all --uuid --name; virsh -q net-list --all --name; virsh -q pool-list --all --name
		ip -o -4 address | awk '{print $2, $4}'
		iptables-save | grep '^-A' | grep -v -- '-j LIBVIRT_'
		find /tmp /var/tmp /var/lib/libvirt/images -mindepth 1 | sort`)
}
