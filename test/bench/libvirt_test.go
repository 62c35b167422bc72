//go:build lab

package bench

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/damperhq/damper/test/kvm"
)

// BenchmarkLibvirtDrift times a domain from being forced off until it runs again, by the clock of its host.
func BenchmarkLibvirtDrift(b *testing.B) {
	host := kvm.Start(b)
	d := newSite(b, "LIBVIRT_DEFAULT_URI="+host.SSHURI()).newDaemon()
	d.write("damper.yaml", "stacks: {kvm: {template: kvm.yaml}}")
	d.write("kvm.yaml", `heat_template_version: wallaby
resources:
  vm: {type: Damper::Libvirt::Domain, properties: {name: vm, memory: 64M, wait_for_ip: false, shutdown_timeout: 0}}`)
	d.push()
	d.start("--libvirt-emulate", host.Address)
	repairs := make([]float64, 5)
	for i := range repairs {
		d.awaitInSync(1)
		time.Sleep(10 * time.Second) // as between two slips of a person, and not in a storm of events
		took, err := strconv.Atoi(host.Run(b, "bash", "-c", `began=$(date +%s%3N); virsh -q destroy vm >/dev/null
			until [ "$(virsh domstate vm)" = running ]; do sleep 0.05; done; echo $(($(date +%s%3N) - began))`))
		d.must(err)
		repairs[i] = float64(took) / 1000
		if i == 2 { // a fourth repair in a row would count as a fight
			d.stop()
			d.start("--libvirt-emulate", host.Address)
		}
	}
	d.report(median(repairs), "s/drift")
	d.report(slices.Max(repairs), "s/slowest-drift")
}
