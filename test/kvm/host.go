// Package kvm gives a test a real libvirt host of its own, from the lab. It needs root.
package kvm

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// GuestImage is where every host has a bootable Debian with cloud-init, as a read-only qcow2 file of 2 GiB.
const GuestImage = "/var/lib/lab/debian.qcow2"

// User can log in to every host with its key, is in the group libvirt, and has sudo. Root takes the same key.
const User = "lab"

// Host runs sshd and libvirtd, and has no /dev/kvm, pool, active network or route out.
// Nothing that is done to it disturbs another.
type Host struct {
	Address string // of the host, in a /24 whose addresses from .3 up are free
	Peer    string // of this machine, as the host and its NAT guests reach it
	Socket  string // libvirtd's, on this machine
	// Keys is a folder with id_ed25519, known_hosts, cacert.pem, clientcert.pem and clientkey.pem.
	Keys string
	// GuestFile is GuestImage on this machine.
	GuestFile string

	script, number string
}

// Start boots a fresh host, which is removed with all its guests when the test or its process ends.
func Start(t testing.TB) *Host {
	t.Helper()
	module := output(t, exec.Command("go", "env", "GOMOD"))
	h := &Host{script: filepath.Join(filepath.Dir(module), "test", "lab", "kvm")}

	lender := exec.Command(h.script, "lend")
	lender.Stderr = os.Stderr
	loan, err := lender.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	answer, err := lender.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := lender.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		loan.Close()
		if err := lender.Wait(); err != nil {
			t.Errorf("the libvirt host: %v", err)
		}
	})
	if _, err := fmt.Fscanln(answer, &h.number); err != nil {
		t.Fatalf("the libvirt host did not start: %v", err)
	}

	const show = `eval "$("$0" env)"; printf '%s\n' "$LAB_KVM_ADDRESS" "$LAB_KVM_PEER" "$LAB_KVM_SOCKET" "$LAB_KVM_KEYS" "$LAB_GUEST_FILE"`
	lines := strings.Split(output(t, h.command("bash", "-c", show, h.script)), "\n")
	h.Address, h.Peer, h.Socket, h.Keys, h.GuestFile = lines[0], lines[1], lines[2], lines[3], lines[4]
	return h
}

// Key is the path of the private key that logs in to the host.
func (h *Host) Key() string { return filepath.Join(h.Keys, "id_ed25519") }

// KnownHosts is the path of a file that lists the host's ed25519 key, but not the others that it offers.
func (h *Host) KnownHosts() string { return filepath.Join(h.Keys, "known_hosts") }

// UnixURI reaches libvirtd through its socket.
func (h *Host) UnixURI() string {
	return "qemu+unix:///system?" + url.Values{"socket": {h.Socket}}.Encode()
}

// SSHURI reaches libvirtd by SSH, as User.
func (h *Host) SSHURI() string {
	return "qemu+ssh://" + User + "@" + h.Address + "/system?" + url.Values{"keyfile": {h.Key()}, "known_hosts": {h.KnownHosts()}}.Encode()
}

// TCPURI reaches libvirtd by plain TCP.
func (h *Host) TCPURI() string { return "qemu+tcp://" + h.Address + "/system" }

// TLSURI reaches libvirtd by TLS, with a client certificate.
func (h *Host) TLSURI() string {
	return "qemu+tls://" + h.Address + "/system?" + url.Values{"pkipath": {h.Keys}}.Encode()
}

// Command prepares a program to run on the host, as root.
func (h *Host) Command(args ...string) *exec.Cmd {
	return h.command(h.script, append([]string{"run"}, args...)...)
}

// Run runs a program on the host, and returns its output, trimmed. If the program fails, so does the test.
func (h *Host) Run(t testing.TB, args ...string) string {
	t.Helper()
	return output(t, h.Command(args...))
}

// Virsh is Run for a quiet virsh.
func (h *Host) Virsh(t testing.TB, args ...string) string {
	t.Helper()
	return h.Run(t, append([]string{"virsh", "--quiet"}, args...)...)
}

// WriteFile writes a file on the host.
func (h *Host) WriteFile(t testing.TB, path, text string) {
	t.Helper()
	write := h.Command("install", "-D", "-m", "644", "/dev/stdin", path)
	write.Stdin = strings.NewReader(text)
	output(t, write)
}

// RestartLibvirtd returns once the new daemon serves. Guests go on running.
func (h *Host) RestartLibvirtd(t testing.TB) {
	t.Helper()
	h.Run(t, "service", "libvirtd", "restart")
}

// Reboot cuts the host's power and boots it again: only its files are left.
func (h *Host) Reboot(t testing.TB) {
	t.Helper()
	output(t, h.command(h.script, "reboot"))
}

// Guest prepares a command to run on a guest, by SSH with the host's key.
// It jumps through the host, since a NAT network lets nothing else in.
func (h *Host) Guest(user, address, command string) *exec.Cmd {
	ssh := []string{"-F", "none", "-i", h.Key(), "-o", "BatchMode=yes", "-o", "LogLevel=ERROR"}
	jump := fmt.Sprintf("ProxyCommand=ssh %s -o UserKnownHostsFile=%s -W %%h:%%p %s@%s", strings.Join(ssh, " "), h.KnownHosts(), User, h.Address)
	return exec.Command("ssh", append(ssh, "-o", jump, "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null", user+"@"+address, command)...)
}

func (h *Host) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "LAB_HOST="+h.number)
	return cmd
}

func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}
