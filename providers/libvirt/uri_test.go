package libvirt

import (
	"fmt"
	"strings"
	"testing"
)

func TestURIs(t *testing.T) {
	for uri, want := range map[string]string{
		"qemu:///system":                                               "unix @localhost:0 qemu:///system",
		"qemu+unix:///session/?socket=/s":                              "unix @localhost:0 qemu:///session",
		"qemu://kvm/system":                                            "tls @kvm:0 qemu:///system",
		"qemu+tls://kvm:1/system?no_verify=1":                          "tls @kvm:1 qemu:///system unchecked",
		"qemu+tcp://[::1]/?name=qemu:///system":                        "tcp @::1:0 qemu:///system",
		"qemu+ssh://me@kvm:22/system?no_verify=0":                      "ssh me@kvm:22 qemu:///system",
		"qemu+ssh://me@kvm/system?sshauth=privkey&keyfile=/k&no_tty=1": "ssh me@kvm:0 qemu:///system",
		"qemu+libssh2://kvm/system?known_hosts_verify=ignore":          "ssh @kvm:0 qemu:///system unchecked",
	} {
		e, err := parseURI(uri)
		if err != nil {
			t.Errorf("%s: %v", uri, err)
			continue
		}
		got := fmt.Sprintf("%s %s@%s:%d %s", e.transport, e.user, e.name(), e.port, e.driver)
		if e.unchecked {
			got += " unchecked"
		}
		if got != want {
			t.Errorf("%s is %q, want %q", uri, got, want)
		}
	}
}

func TestBadURIs(t *testing.T) {
	const ssh = "qemu+ssh://me:CANARY@kvm/system?"
	for uri, want := range map[string]string{
		"kvm":                               "not a libvirt URI",
		"qemu+ssh://me:CANARY@kvm:x/system": "not a libvirt URI",
		"qemu+ssh://kvm:70000/system":       "port is out of range",
		"qemu+ext:///system":                "the transport ext",
		"xen:///system":                     "only the QEMU driver",
		"qemu+ssh://kvm":                    "only the QEMU driver",
		"qemu+ssh:///system":                "needs a host",
		"qemu+unix://kvm/system":            "has no host",
		"qemu+tcp://me@kvm/system":          "a user has no effect",
		"qemu+ssh://kvm/session":            "needs the parameter socket",
		"qemu+tcp://kvm/system?no_verify=1": "no_verify has no effect with the transport tcp",
		ssh + "command=sh":                  "command has no effect",
		ssh + "key_file=/k":                 `did you mean "keyfile"`,
		ssh + "keyfile=/a&keyfile=/b":       "given twice",
		ssh + "no_verify=false":             "is 0 or 1",
		ssh + "known_hosts_verify=auto":     "normal or ignore",
		ssh + "sshauth=kerberos":            "sshauth lists some of",
		ssh + "sshauth=password&keyfile=/k": "keyfile has no effect",
		ssh + "sshauth=privkey":             "password has no effect",
		ssh + "no_verify=1&known_hosts=/k":  "known_hosts has no effect",
	} {
		if err := CheckURI(uri); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("%s: got %v, want %q", uri, err, want)
		}
	}
}

func TestIdentity(t *testing.T) {
	const system = "qemu:///system"
	for _, c := range []struct {
		why  string
		a, b identity
		same bool
	}{
		{"renamed", identity{"a", "1", system, false}, identity{"b", "1", system, false}, true},
		{"a new UUID at each start", identity{"a", "1", system, false}, identity{"a", "2", system, true}, true},
		{"another host", identity{"a", "1", system, false}, identity{"b", "2", system, false}, false},
		{"two hosts that were never named", identity{"localhost", "1", system, false}, identity{"localhost", "2", system, false}, false},
		{"this machine, never named", identity{"localhost", "1", system, true}, identity{"localhost", "2", system, true}, true},
		{"a session", identity{"a", "1", system, true}, identity{"a", "1", "qemu:///session", true}, false},
	} {
		if c.a.is(c.b) != c.same {
			t.Errorf("%s: same is not %t", c.why, c.same)
		}
	}
}
