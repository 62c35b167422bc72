//go:build lab

package plugin_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/lifecycle"
	"github.com/damperhq/damper/internal/permit"
	"github.com/damperhq/damper/internal/stacktest"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/libvirt"
	"github.com/damperhq/damper/providers/script"
	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/test/kvm"
)

func stackOn(t *testing.T, h *kvm.Host) *stacktest.Stack {
	t.Helper()
	stack := stacktest.New(t, "", libvirt.New(libvirt.Options{URI: h.UnixURI(), Emulate: []string{"all"}, Download: source.Downloader([]string{"127.0.0.1"})}))
	stack.Reconciler.Secret = func(string) (value.Value, error) { return value.String("ssh-ed25519 AAAAtest").Secret(), nil }
	return stack
}

func expectLines(t *testing.T, text string, want int) []string {
	t.Helper()
	lines := strings.Fields(text)
	if len(lines) != want {
		t.Fatalf("got %q, want %d of them", lines, want)
	}
	return lines
}

// TestExampleOnLibvirt gives the example an empty image, so its machines run but boot nothing.
func TestExampleOnLibvirt(t *testing.T) {
	h := kvm.Start(t)
	h.Run(t, "qemu-img", "create", "-f", "qcow2", "/tmp/empty.img", "8M")
	image, err := h.Command("cat", "/tmp/empty.img").Output()
	if err != nil {
		t.Fatal(err)
	}
	images := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(string(image)))
	}))
	t.Cleanup(images.Close)
	example, err := os.ReadFile("../../../../examples/blueprint/blueprint.yaml")
	if err != nil {
		t.Fatal(err)
	}
	withCount := func(count string) string {
		return strings.NewReplacer("https://cloud-images.ubuntu.com", images.URL, "default: true", "default: false",
			"default: 1\n", "default: "+count+"\n", "1048576", "65536").Replace(string(example))
	}
	stack := stackOn(t, h)
	forceOff := func() { // a machine with no system would sit out the whole wait for a shutdown
		for name := range strings.FieldsSeq(h.Virsh(t, "list", "--name")) {
			h.Virsh(t, "destroy", name)
		}
	}
	t.Cleanup(forceOff)

	stack.Apply(withCount("1"))
	first := expectLines(t, h.Virsh(t, "list", "--name"), 1)[0]
	disks := strings.Fields(h.Virsh(t, "domblklist", first))
	if seed := h.Run(t, "grep", "-ac", "ssh-ed25519 AAAAtest", disks[len(disks)-1]); seed == "0" {
		t.Error("the seed disk lacks the user data")
	}
	for _, change := range stack.Apply(withCount("2")) {
		if !strings.HasPrefix(change, "create worker[1]/") {
			t.Errorf("scaling out does this too: %s", change)
		}
	}
	forceOff()
	stack.Apply(withCount("2"))
	expectLines(t, h.Virsh(t, "list", "--name"), 2)

	forceOff()
	stack.Apply(withCount("1"))
	if left := expectLines(t, h.Virsh(t, "list", "--all", "--name"), 1)[0]; left != first {
		t.Errorf("scaling in left %s, and not %s", left, first)
	}
	forceOff()
	stack.Destroy()
	expectLines(t, h.Virsh(t, "list", "--all", "--name")+h.Virsh(t, "pool-list", "--all", "--name"), 0)
}

func TestTemplatesAndExternalObjectsOnLibvirt(t *testing.T) {
	h := kvm.Start(t)
	h.Virsh(t, "pool-create-as", "theirs", "dir", "--target", "/var/lib/libvirt/images/theirs", "--build")
	h.Virsh(t, "vol-create-as", "theirs", "base", "1M")
	stack := stackOn(t, h)
	stack.Write("vm.xml", `<domain type="qemu"><name>{{ name }}</name><uuid>{{ instance_uuid }}</uuid>
<memory unit="KiB">{{ memory_maxsize }}</memory><os><type arch="x86_64" machine="pc">hvm</type></os><devices>
{% for disk in disks %}<disk type="file"><source file="{{ disk.file }}"/><target dev="{{ disk.dev }}"/></disk>{% endfor %}
</devices></domain>`)
	stack.Apply(strings.Replace(header, "later: {}", "", 1) + `
  base:
    type: cloudify.libvirt.volume
    properties: {use_external_resource: true, resource_id: base, params: {pool: theirs}}
  net:
    type: cloudify.libvirt.network
    interfaces:
      cloudify.interfaces.lifecycle:
        create: {inputs: {template_content: "<network><name>{{ ctx.node.id }}-x</name><uuid>{{ instance_uuid }}</uuid><mtu size='1400'/></network>"}}
  vm:
    type: cloudify.libvirt.domain
    properties:
      params: {name: custom, memory_size: 32768, disks: [{dev: vda, file: {get_attribute: [base, params, path]}}]}
    interfaces: {cloudify.interfaces.lifecycle: {configure: {inputs: {template_resource: vm.xml}}, start: {}}}
    relationships: [{type: cloudify.relationships.depends_on, target: base}]`)
	if got := h.Virsh(t, "domblklist", "custom") + h.Virsh(t, "domstate", "custom") + h.Virsh(t, "net-dumpxml", "net-x"); !strings.Contains(got, "/theirs/base") ||
		!strings.Contains(got, "shut off") || !strings.Contains(got, "1400") {
		t.Errorf("the host has:\n%s", got)
	}
	stack.Destroy()
	expectLines(t, h.Virsh(t, "vol-path", "base", "--pool", "theirs")+h.Virsh(t, "list", "--all", "--name"), 1)
}

func TestAScriptThatHidesItsFailureIsQuotedBesideTheDomainsError(t *testing.T) {
	h := kvm.Start(t)
	stack := stackOn(t, h)
	scripts := script.New(script.Options{Store: stack.Reconciler.Store, Limits: permit.Limits{Scripts: []string{lifecycle.OpsHost}}, Unconfined: true})
	defer scripts.Close()
	stack.Reconciler.Catalog = providers.NewCatalog(scripts, libvirt.New(libvirt.Options{URI: h.UnixURI(), Emulate: []string{"all"}}))
	stack.Write("copy.sh", "ctx logger error 'Backing file specified without backing format'\nctx instance runtime-properties image /srv/never-made.qcow2\n")
	result := stack.Converge(t.Context(), strings.Replace(header, "later: {}", "", 1)+`
  disk:
    type: cloudify.nodes.Root
    interfaces: {cloudify.interfaces.lifecycle: {create: {implementation: copy.sh, executor: central_deployment_agent}}}
  vm:
    type: cloudify.libvirt.domain
    properties:
      agent_config: {install_method: none}
      params: {name: vm, memory_size: 32768, disks: [{dev: vda, file: {get_attribute: [disk, image]}}]}
    relationships: [{type: cloudify.relationships.depends_on, target: disk}]`)
	if !strings.Contains(fmt.Sprint(result.Err), "/srv/never-made.qcow2") || !strings.Contains(fmt.Sprint(result.Notices), "without backing format") {
		t.Errorf("the error is %v, and the notices are %v", result.Err, result.Notices)
	}
	stack.Destroy()
}
