package libvirt

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/damperhq/damper/internal/permit"
	"github.com/damperhq/damper/internal/stacktest"
)

func TestARepositoryChoosesNoWayToAHost(t *testing.T) {
	const ssh = "qemu+ssh://a.kvm.example/system"
	allowed := []string{
		"qemu+ssh://damper@*.kvm.example/system?keyfile=/keys/kvm", "qemu+ssh://other@a.kvm.example/system?no_verify=1",
		"qemu+tls://tls.example/system", "qemu:///system?socket=/kvm/sock",
	}
	for uri, want := range map[string]string{
		ssh: "damper@a.kvm.example keyfile=%2Fkeys%2Fkvm, checked",
		"qemu+libssh://damper@B.kvm.example:22/system?keyfile=/keys/kvm&no_tty=1": "damper@B.kvm.example keyfile=%2Fkeys%2Fkvm, checked",
		"qemu+ssh://other@a.kvm.example/system":                                   "other@a.kvm.example no_verify=1, unchecked",
		"qemu://tls.example:16514/system":                                         "@tls.example , checked",
		"qemu+unix:///system?socket=/kvm/sock":                                    "@ socket=%2Fkvm%2Fsock, checked",

		ssh + "?keyfile=/keys/root":                          "choose the parameter keyfile",
		ssh + "?socket=/other":                               "choose the parameter socket",
		ssh + "?known_hosts=/other":                          "choose the parameter known_hosts",
		ssh + "?known_hosts_verify=ignore":                   "choose the parameter known_hosts_verify",
		ssh + "?sshauth=agent":                               "choose the parameter sshauth",
		ssh + "?no_verify=1&keyfile=/keys/kvm":               "choose the parameter keyfile",
		"qemu+ssh://b.kvm.example/system?no_verify=1":        "choose the parameter no_verify",
		"qemu+ssh://root@a.kvm.example/system":               "choose the user",
		"qemu://tls.example/system?pkipath=/other":           "choose the parameter pkipath",
		"qemu://tls.example/system?name=qemu:///session":     "host tls.example over tls",
		"qemu+tcp://tls.example/system":                      "host tls.example over tcp",
		"qemu+ssh://a.kvm.example:2222/system":               "host a.kvm.example over ssh",
		"qemu+ssh://a.kvm.example@elsewhere.example/system":  "host elsewhere.example over ssh",
		"qemu+ssh://a.kvm.example.elsewhere.example/system":  "elsewhere.example over ssh",
		"qemu:///system":                                     "host localhost over unix",
		"qemu:///system?socket=/kvm/sock/../../other/socket": "host localhost over unix",
	} {
		asked, err := parseURI(uri)
		if err != nil {
			t.Fatal(uri, err)
		}
		e, err := permitted(asked, allowed)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s@%s %s, %s", e.user, e.host, e.parameters.Encode(), map[bool]string{true: "unchecked", false: "checked"}[e.unchecked])
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", uri, got, want)
		}
		if e, _ := permitted(asked, []string{permit.All}); e != asked {
			t.Errorf("%s is not taken as it is where all is allowed", uri)
		}
	}
}

// doorbell returns the URI of a socket that counts its callers, and hangs up on them.
func doorbell(t *testing.T) (string, *atomic.Int32) {
	dir, err := os.MkdirTemp("", "damper") //nolint:usetesting // the path of a socket has to be short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "sock"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	rings := &atomic.Int32{}
	go func() {
		for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
			rings.Add(1)
			caller.Close()
		}
	}()
	return "qemu:///system?socket=" + listener.Addr().String(), rings
}

func TestNoCallReachesAHostThatIsNotAllowed(t *testing.T) {
	listed, welcome := doorbell(t)
	unlisted, unwelcome := doorbell(t)
	provider := New(Options{URI: unlisted, Limits: permit.Limits{Libvirt: []string{listed}}})
	t.Cleanup(provider.Close)
	stack := stacktest.New(t, "", provider)
	try := func(pool string) error {
		return stack.Try(fmt.Sprintf("heat_template_version: wallaby\nresources:\n  first: {type: %s, properties: {uri: '%s'}}\n  pool: {type: %[1]s, %[3]s}", poolKind.Type, listed, pool))
	}
	for _, pool := range []string{"", "properties: {uri: '" + unlisted + "'}", "external_id: theirs, properties: {uri: '" + unlisted + "'}"} {
		if err := try(pool); err == nil || !strings.Contains(err.Error(), "--allow-libvirt") {
			t.Errorf("%s: %v", pool, err)
		}
	}
	if calls := welcome.Load() + unwelcome.Load(); calls > 0 {
		t.Errorf("a refused stack made %d calls", calls)
	}
	if err := try("properties: {uri: '" + listed + "'}"); welcome.Load() == 0 {
		t.Errorf("the listed host was not called: %v", err)
	}
}
