package reconcile_test

import (
	"fmt"
	"testing"

	"github.com/damperhq/damper/internal/sandbox"
	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
	"github.com/damperhq/damper/internal/stacktest"
	"github.com/damperhq/damper/providers/openstack"
)

const node = `heat_template_version: wallaby
resources:
  port: {type: OS::Neutron::Port, properties: {network: private}}
  address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public, port_id: {get_resource: port}}}
  server: {type: OS::Nova::Server, properties: {image: cirros, flavor: m1.tiny, networks: [{port: {get_resource: port}}]}}
  disk: {type: OS::Cinder::Volume, properties: {size: 1}}
  attachment: {type: OS::Cinder::VolumeAttachment, properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: disk}}}
`

// BenchmarkFleet builds, plans and destroys five objects a node, on a sandbox in the same process.
func BenchmarkFleet(b *testing.B) {
	for _, nodes := range []int{50, 200, 800} {
		fleet := fmt.Sprintf("heat_template_version: wallaby\nresources: {nodes: {type: OS::Heat::ResourceGroup, properties: {count: %d, resource_def: {type: node.yaml}}}}", nodes)
		start := func(b *testing.B) (*stacktest.Stack, *sandbox.Cloud) {
			cloud := sandboxtest.Start(b, sandbox.Options{})
			s := stacktest.New(b, "sandbox", openstack.New(openstack.Options{ConfigFile: cloud.CloudsFile}))
			s.Write("node.yaml", node)
			return s, cloud.Cloud
		}
		b.Run(fmt.Sprint("build and destroy/", nodes), func(b *testing.B) {
			s, _ := start(b)
			for b.Loop() {
				s.Apply(fleet)
				s.Destroy()
			}
		})
		b.Run(fmt.Sprint("idle pass/", nodes), func(b *testing.B) {
			s, cloud := start(b)
			s.Apply(fleet)
			before := cloud.Requests()
			for b.Loop() {
				if err := s.Try(fleet); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(cloud.Requests()-before)/float64(b.N), "requests/op")
		})
	}
}
