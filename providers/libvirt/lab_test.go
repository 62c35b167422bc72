//go:build lab

package libvirt_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/damperhq/damper/internal/stacktest"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/libvirt"
	"github.com/damperhq/damper/providers/local"
	"github.com/damperhq/damper/test/kvm"
)

// bench is a stack on a real host.
type bench struct {
	*stacktest.Stack
	t        *testing.T
	host     *kvm.Host
	options  libvirt.Options
	provider *libvirt.Provider
}

func newBench(t *testing.T, host *kvm.Host, options libvirt.Options) *bench {
	if options.URI == "" {
		options.URI = host.SSHURI()
	}
	b := &bench{t: t, host: host, options: options, provider: libvirt.New(options)}
	t.Cleanup(func() { b.provider.Close() })
	b.Stack = stacktest.New(t, "", b.provider, local.New(nil))
	return b
}

// restart is the start of a new process on the same state.
func (b *bench) restart() {
	b.provider.Close()
	b.provider = libvirt.New(b.options)
	b.Reconciler.Catalog = providers.NewCatalog(b.provider, local.New(nil))
}

// stackOf turns lines such as "a Pool name: x" into a template. What follows " | " goes beside the properties.
func stackOf(lines ...string) string {
	template := []string{"heat_template_version: wallaby", "resources:"}
	for _, line := range lines {
		if strings.HasPrefix(line, "outputs:") {
			template = append(template, line)
			continue
		}
		line, beside, _ := strings.Cut(line, " | ")
		words := strings.SplitN(line+" ", " ", 3)
		if !strings.Contains(words[1], "::") {
			words[1] = "Damper::Libvirt::" + words[1]
		}
		template = append(template, fmt.Sprintf("  %s: {type: '%s', properties: {%s}, %s}", words[0], words[1], words[2], beside))
	}
	return strings.Join(template, "\n") + "\n"
}

// converges applies a template, and checks its first plan.
func (b *bench) converges(template string, plan ...string) {
	b.t.Helper()
	if diff := cmp.Diff(plan, b.Apply(template), cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		b.t.Errorf("the plan (-want +got):\n%s", diff)
	}
}

func (b *bench) fails(template, want string) {
	b.t.Helper()
	if err := b.Try(template); err == nil || !strings.Contains(err.Error(), want) {
		b.t.Errorf("got %v, want a failure with %q", err, want)
	}
}

func (b *bench) sh(script string) string {
	b.t.Helper()
	return b.host.Run(b.t, "bash", "-euo", "pipefail", "-c", script)
}

// shows checks the output of a script on the host. A wanted part that begins with "!" must be absent.
func (b *bench) shows(script string, parts ...string) {
	b.t.Helper()
	output := b.sh(script)
	for _, part := range parts {
		if part, absent := strings.CutPrefix(part, "!"); strings.Contains(output, part) == absent {
			b.t.Errorf("%s: want %q (absent: %t) in:\n%s", script, part, absent, output)
		}
	}
}

// runOutsider starts a domain that no stack owns, with nothing to boot.
func (b *bench) runOutsider(devices string) (stop func()) {
	b.t.Helper()
	b.host.WriteFile(b.t, "/tmp/outsider.xml", "<domain type='qemu'><name>outsider</name><memory unit='MiB'>32</memory>"+
		"<os><type>hvm</type></os><devices>"+devices+"</devices></domain>")
	b.sh("virsh create --paused /tmp/outsider.xml")
	return func() { b.sh("virsh destroy outsider") }
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// onOneHost runs scenarios, each with a stack of its own, and checks that each leaves no trace.
func onOneHost(t *testing.T, scenarios map[string]func(*bench)) {
	host := kvm.Start(t)
	const traces = "virsh -q net-list --all --name; virsh -q pool-list --all --name; ls -A /srv /var/lib/libvirt/images; ip -br link show type bridge"
	clean := host.Run(t, "bash", "-c", traces)
	for name, play := range scenarios {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, host, libvirt.Options{})
			play(b)
			b.Destroy()
			if diff := cmp.Diff(clean, b.sh(traces)); diff != "" {
				t.Errorf("traces are left on the host:\n%s", diff)
			}
		})
	}
}
