package openstack

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/local"
)

// expectNoWrite makes a pass with nothing approved, and checks how it ends and that it leaves the cloud alone.
func (c *conformance) expectNoWrite(template string, condition state.Condition, want string) {
	c.Helper()
	before := c.wire.writes.Load()
	result := c.stack.Unapproved(c.source(template), condition)
	told := fmt.Append(nil, result.Err)
	for _, change := range result.Pending {
		told = fmt.Appendf(told, "\n%s: %s", change, change.Reason)
	}
	if writes := c.wire.writes.Load() - before; writes > 0 || !strings.Contains(string(told), want) {
		c.Errorf("made %d writes, and told %q; want none, and %q", writes, told, want)
	}
}

const volumeOnly = `resources: {data: {type: OS::Cinder::Volume, properties: {size: 1, name: $unique, description: one}}}`

// dataCases hold the promises about data, on the sandbox and on the lab.
var dataCases = map[string]func(*conformance){
	"deleting, replacing and rebuilding wait": func(c *conformance) {
		c.converge(serverWithVolume)
		c.expectNoWrite(plainServer, state.AwaitsApproval, "delete data")
		c.expectNoWrite(strings.Replace(serverWithVolume, "      image:", "      user_data: new\n      image:", 1), state.AwaitsApproval, "replace web")
		c.expectNoWrite(strings.Replace(serverWithVolume, "      image:", "      user_data: new\n      user_data_update_policy: REBUILD\n      image:", 1), state.AwaitsApproval, "update web")
	},
	"a vanished volume is reported": func(c *conformance) {
		c.converge(volumeOnly)
		deletedByHand(dataVolume)(c)
		c.expectNoWrite(volumeOnly, state.AwaitsApproval, "deleted outside Damper, and a new one starts empty")
	},
	"so is a vanished server whose volume outlives it": func(c *conformance) {
		template := strings.Replace(plainServer, "image: cirros", "block_device_mapping_v2: [{image: cirros, volume_size: 1}]", 1)
		c.converge(template)
		root := "volume/volumes/" + c.byHand(http.MethodGet, webServer, "").Get("server").Get("os-extended-volumes:volumes_attached").Index(0).Get("id").Text()
		deletedByHand(webServer)(c)
		c.expectNoWrite(template, state.AwaitsApproval, "a new one starts empty")
		c.awaitStatus(root, "volume", "available")
		deletedByHand(root)(c)
	},
	"a stopped server stays as it is": func(c *conformance) {
		c.converge(serverWithVolume)
		c.byHand(http.MethodPost, webServer+"/action", `{os-stop: null}`)
		c.awaitStatus(webServer, "server", "SHUTOFF")
		c.expectNoWrite(serverWithVolume, state.InSync, "")
	},
	"ignored drift outlasts an update of another field": func(c *conformance) {
		c.stack.IgnoreDrift = []string{"data:name"}
		c.converge(volumeOnly)
		c.byHand(http.MethodPut, dataVolume, `{volume: {name: $unique-theirs}}`)
		c.expectNoWrite(volumeOnly, state.InSync, "")
		c.converge(strings.Replace(volumeOnly, "description: one", "description: two", 1))
		shows(dataVolume, `{volume: {name: $unique-theirs, description: two}}`)(c)
	},
	"a retained volume outlives its server and its stack": func(c *conformance) {
		const retained = `
  data: {type: OS::Cinder::Volume, deletion_policy: Retain, properties: {size: 1}}`
		const disks = "\n      block_device_mapping_v2: [{volume_id: {get_resource: data}, boot_index: -1, delete_on_termination: %t}]"
		c.expectNoWrite(plainServer+fmt.Sprintf(disks, true)+retained, state.InvalidTemplate, "whose deletion_policy is Retain")
		c.converge(plainServer + fmt.Sprintf(disks, false) + retained)
		volume := c.expand(dataVolume)
		c.stack.Destroy()
		c.awaitStatus(volume, "volume", "available")
		deletedByHand(volume)(c)
	},
	"a missing image, flavor or network stops all writes": func(c *conformance) {
		for _, name := range []string{"cirros", "m1.tiny", "private"} {
			c.expectNoWrite(strings.Replace(serverWithVolume, name, "absent-"+name, 1), state.InvalidTemplate, "absent-"+name)
		}
	},
	"a rolling update that fails is reverted": func(c *conformance) {
		const group = `
resources:
  g:
    type: OS::Heat::ResourceGroup
    update_policy: {rolling_update: {max_batch_size: 1}}
    properties: {count: 2, resource_def: {type: member.yaml, properties: {version: %s}}}`
		c.stack.Write("member.yaml", c.source(`
parameters: {version: {type: string}}
resources:
  port: {type: OS::Neutron::Port, properties: {network: private}}
  data: {type: OS::Cinder::Volume, properties: {size: 1}}
  web: {type: OS::Nova::Server, properties: {flavor: m1.tiny, image: cirros, user_data: {get_param: version}, networks: [{port: {get_resource: port}}]}}
  mount: {type: OS::Cinder::VolumeAttachment, properties: {instance_uuid: {get_resource: web}, volume_id: {get_resource: data}}}
  check: {type: OS::Heat::TestResource, depends_on: mount, properties: {value: {get_param: version}, fail: {if: [{equals: [{get_param: version}, bad]}, true, false]}}}`))
		c.stack.Reconciler.Catalog = providers.NewCatalog(c.provider, local.New(nil))
		ids := func() []string { return []string{c.stack.ID("g[0]/web"), c.stack.ID("g[1]/web")} }
		c.converge(fmt.Sprintf(group, "good"))
		old := ids()
		wantError(c.T, c.stack.Try(c.source(fmt.Sprintf(group, "bad"))), "g[0]/check")
		failed := ids()
		if failed[0] == old[0] || failed[1] != old[1] {
			c.Fatalf("the servers went from %q to %q, want only the first replaced", old, failed)
		}
		if c.converge(fmt.Sprintf(group, "good")); !slices.Equal(ids(), old) {
			c.Errorf("the servers are %q, want %q back", ids(), old)
		}
		shows("network/ports/"+c.stack.ID("g[0]/port"), `{port: {device_id: `+old[0]+`}}`)(c)
		shows("volume/volumes/"+c.stack.ID("g[0]/data"), `{volume: {attachments: [{server_id: `+old[0]+`}]}}`)(c)
		if reply := c.client.Do(http.MethodGet, "compute/servers/"+failed[0], nil); reply.Status != http.StatusNotFound {
			c.Errorf("the failed server is still there: %s", reply.Text)
		}
	},
}

func (c *conformance) awaitStatus(target, key, want string) {
	c.Helper()
	err := await(c.Context(), target+" to be "+want, func() (bool, error) {
		return c.byHand(http.MethodGet, target, "").Get(key).Get("status").Text() == want, nil
	})
	if err != nil {
		c.Fatal(err)
	}
}

func TestDataIsSafe(t *testing.T) {
	for name, play := range dataCases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			play(newConformance(t, sandboxCloud(t, false)))
		})
	}
}

func TestAFailedOrEmptyListingDestroysNothing(t *testing.T) {
	c := newConformance(t, sandboxCloud(t, false))
	c.converge(serverWithVolume)
	for status, condition := range map[int]state.Condition{http.StatusOK: state.InSync, http.StatusForbidden: state.Failed, http.StatusNotFound: state.Failed} {
		c.sandbox.Cloud.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if !strings.Contains(r.URL.Path, "/servers/") && !strings.Contains(r.URL.Path, "/volumes/") || status == http.StatusOK && !strings.HasSuffix(r.URL.Path, "/detail") {
				next.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status) // a 404 that is not the service's own, as from a proxy
			fmt.Fprint(w, `{"servers": [], "volumes": []}`)
		})
		c.expectNoWrite(serverWithVolume, condition, "")
	}
	c.sandbox.Cloud.Intercept(nil)
}

func TestVolumesAreAttachedOneAtATimeAndAnotherDeviceIsNoDrift(t *testing.T) {
	c, template := newConformance(t, sandboxCloud(t, false)), plainServer
	for _, name := range []string{"c", "a", "b"} {
		template += fmt.Sprintf(`
  %[1]s: {type: OS::Cinder::Volume, properties: {size: 1}}
  mount_%[1]s: {type: OS::Cinder::VolumeAttachment, properties: {instance_uuid: {get_resource: web}, volume_id: {get_resource: %[1]s}, mountpoint: /dev/vdx%[1]s}}`, name)
	}
	// As libvirt does, this hypervisor chooses the names itself.
	c.sandbox.Cloud.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/os-volume_attachments") {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(regexp.MustCompile(`"device": ?"[^"]*"`).ReplaceAll(body, []byte(`"device": null`))))
		}
		next.ServeHTTP(w, r)
	})
	c.converge(template)
	shows(webServer+"/os-volume_attachments", `{volumeAttachments: [{volumeId: $c, device: /dev/sdb}, {volumeId: $a, device: /dev/sdc}, {volumeId: $b, device: /dev/sdd}]}`)(c)
}

func TestAFileThatACloudConfigEmbedsCountsTowardsTheLimit(t *testing.T) {
	c := newConformance(t, sandboxCloud(t, false))
	c.stack.Reconciler.Catalog = providers.NewCatalog(c.provider, local.New(nil))
	c.stack.Write("big.txt", strings.Repeat("x", 50_000))
	c.expectNoWrite(plainServer+`
      user_data_format: RAW
      user_data: {get_resource: config}
  config: {type: OS::Heat::CloudConfig, properties: {cloud_config: {write_files: [{path: /big, content: {get_file: big.txt}}]}}}
  first: {type: OS::Cinder::Volume, properties: {size: 1}}`, state.InvalidTemplate, "bytes after base64, and Nova takes 65535 at most")
}

func TestPolicySeesThatAnotherImageErasesTheDisk(t *testing.T) {
	c := newConformance(t, sandboxCloud(t, false))
	c.converge(plainServer)
	findings := c.stack.Unapproved(c.source(strings.Replace(plainServer, "cirros", "debian-12", 1)), state.AwaitsApproval).Findings
	if !strings.Contains(fmt.Sprint(findings), "rebuilding this OS::Nova::Server loses its data") {
		t.Errorf("found %v", findings)
	}
}
