//go:build lab

package libvirt

import (
	"fmt"
	"strings"
	"testing"

	virt "github.com/digitalocean/go-libvirt"
	"golang.org/x/sync/errgroup"

	"github.com/damperhq/damper/test/kvm"
)

// A few of so many come ahead of their replies.
func TestDownloadsAreWholeAndClosed(t *testing.T) {
	machine := kvm.Start(t)
	contents := strings.Repeat("data", 1000)
	machine.WriteFile(t, "/srv/p/v", contents)
	machine.Virsh(t, "pool-create-as", "p", "dir", "--target", "/srv/p")
	p := New(Options{})
	defer p.Close()
	e, err := parseURI(machine.TCPURI())
	if err != nil {
		t.Fatal(err)
	}
	h, err := p.connect(t.Context(), e, func(virt.UUID) {})
	if err != nil {
		t.Fatal(err)
	}
	v, err := h.volumeAt("/srv/p/v", virt.StoragePool{})
	if err != nil {
		t.Fatal(err)
	}
	const openFiles = "$(ls /proc/$(cat /run/libvirtd.pid)/fd | wc -l)"
	before := machine.Run(t, "sh", "-c", "echo "+openFiles)
	var downloads errgroup.Group
	downloads.SetLimit(maxCalls)
	for range 2000 {
		downloads.Go(func() error {
			got, err := h.download(v, headSize)
			if err == nil && string(got) != contents {
				err = fmt.Errorf("got %d bytes of %d", len(got), len(contents))
			}
			return err
		})
	}
	if err := downloads.Wait(); err != nil {
		t.Error(err)
	}
	machine.Run(t, "timeout", "120", "sh", "-c", "until [ "+openFiles+" -le "+before+" ]; do sleep 0.1; done")
}
