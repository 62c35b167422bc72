//go:build lab

// Package cluster takes the libvirt plugin's cluster blueprint through its life, with the real binary and real guests.
package cluster

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLibvirtCluster(t *testing.T) {
	s := newSite(t)
	wantHost := func(when, want string) {
		t.Helper()
		if diff := cmp.Diff(want, s.census()); diff != "" {
			t.Errorf("the host %s (-want +got):\n%s", when, diff)
		}
	}
	domains := func() []string { return strings.Fields(s.host.Virsh(t, "list", "--name")) }
	empty := s.census()

	s.converge()
	log := s.damper(0, "logs", "--stack", stack)
	for _, want := range []string{"Taking /var/lib/", "User data: ", "The guest runs debian"} {
		if !strings.Contains(log, want) {
			t.Errorf("the log lacks a script's %q", want)
		}
	}
	single, first := s.census(), s.guest(s.floating[0])
	if len(domains()) != 1 {
		t.Fatalf("installed %q", domains())
	}

	s.edit("default_instances:  1", "default_instances: 2")
	s.converge()
	if len(domains()) != 2 || s.guest(s.floating[1]) == first || s.guest(s.floating[0]) != first {
		t.Fatalf("scaling out should add a guest and leave the first alone; there are %q", domains())
	}

	s.edit("default_instances: 2", "default_instances: 1")
	s.converge()
	wantHost("after scaling in", single)

	s.edit("memory_size: 8388608", "memory_size: 6291456")
	s.converge()
	wantHost("after a change of memory", single)
	if xml := s.host.Virsh(t, "dumpxml", "--inactive", domains()[0]); !strings.Contains(xml, ">6291456</currentMemory>") {
		t.Errorf("the memory did not change:\n%s", xml)
	}
	if s.guest(s.floating[0]) != first {
		t.Error("the first guest was restarted or replaced")
	}

	s.damper(0, "destroy", "--yes", "--stack", stack)
	wantHost("after uninstalling", empty)
}
