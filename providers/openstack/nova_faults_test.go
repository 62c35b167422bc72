package openstack

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/damperhq/damper/internal/stacktest"
	"github.com/damperhq/damper/internal/value"
)

const plainServer = `
resources:
  web:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      image: cirros
      networks: [{network: private}]`

const serverWithVolume = plainServer + `
  data: {type: OS::Cinder::Volume, properties: {size: 1}}
  mount: {type: OS::Cinder::VolumeAttachment, properties: {instance_uuid: {get_resource: web}, volume_id: {get_resource: data}}}`

func TestComputeKindsRefuseBadProperties(t *testing.T) {
	const server = "flavor: f\nimage: i\n"
	for _, test := range []struct {
		kind             *kind
		properties, want string
	}{
		{serverKind, "flavor: f", "nothing to boot from"},
		{serverKind, "flavor: f\nblock_device_mapping: [{device_name: vdb, volume_id: v}]", "nothing to boot from"},
		{serverKind, server + "block_device_mapping_v2: [{volume_id: v}]", "test:3: the server has 2 things to boot from"},
		{serverKind, server + "block_device_mapping_v2: [{volume_id: v, swap_size: 1, boot_index: -1}]", "has volume_id and swap_size"},
		{serverKind, server + "block_device_mapping_v2: [{device_name: vdb}]", "a disk needs one of"},
		{serverKind, server + "networks: [{fixed_ip: 10.0.0.1}]", "needs port, network, subnet or allocate_network"},
		{serverKind, server + "networks: [{allocate_network: auto}, {network: n}]", "must be the only thing"},
		{serverKind, server + "networks: [{port: p, fixed_ip: 10.0.0.1}]", "fixed_ip does not apply"},
		{serverKind, server + "networks: [{port: p}]\nsecurity_groups: [g]", "test:4: security_groups does not apply"},
		{serverKind, server + "metadata: {a/b: c}", `test:3: the metadata key "a/b"`},
		{serverKind, server + "metadata: {'damper:mark': c}", "kept for the ownership mark"},
		{serverKind, server + "metadata: {a: " + strings.Repeat("x", 256) + "}", "has 256 characters"},
		{serverKind, server + "tags: [a/b]", "no comma or slash"},
		{serverKind, server + "reservation_id: r", "reservation_id is not supported"},
		{volumeKind, "name: v", "size is required"},
		{volumeKind, "{size: 1, image: i, snapshot_id: s}", "has image and snapshot_id"},
		{serverGroupKind, "policies: [antiaffinity]", `did you mean "anti-affinity"`},
		{flavorKind, "{ram: 1, vcpus: 1, tenants: [t]}", "set is_public to false"},
		{listenerKind, "{protocol: TERMINATED_HTTPS, protocol_port: 443, loadbalancer: l}", "needs default_tls_container_ref"},
		{poolKind, "{protocol: TCP, lb_algorithm: SOURCE_IP}", "listener or loadbalancer is required"},
		{zoneKind, "{name: a., type: SECONDARY}", "needs property masters"},
		{containerKind, "name: a/b", "no slash"},
		{containerKind, `X-Container-Meta: {a: "b\nX-Container-Read: .r:*"}`, "not one line"},
		{containerKind, `X-Container-Meta: {"a: b": c}`, "cannot be part of a header's name"},
	} {
		_, err := preparedBy(test.kind, parseYAML(t, test.properties))
		wantError(t, err, test.want)
	}
}

func TestComputeKindsAcceptWhatIsUnknown(t *testing.T) {
	for _, k := range computeKinds() {
		unknown, unknownItems := value.Map(), value.Map()
		for _, field := range k.Fields {
			if field.Internal || field.Unsupported != "" {
				continue
			}
			unknown, unknownItems = unknown.With(field.Name, value.Unknown("")), unknownItems.With(field.Name, value.Unknown(""))
			if field.Item != nil && field.Name != legacyDisksField.Name {
				unknownItems = unknownItems.With(field.Name, value.List(value.Unknown("")))
			}
		}
		for _, properties := range []value.Value{value.Unknown(""), unknown, unknownItems} {
			prepared, err := preparedBy(k, properties)
			if err != nil {
				t.Errorf("%s with %s: %v", k.Type, properties, err)
			}
			k.LinksOf(prepared)
		}
	}
}

func TestOversizedUserDataIsRefusedBeforeAnyWrite(t *testing.T) {
	c := newConformance(t, sandboxCloud(t, false))
	c.stack.Write("big.sh", strings.Repeat("x", 50_000))
	wantError(t, c.stack.Try(c.source(plainServer+`
      user_data_format: RAW
      user_data: {get_file: big.sh}
  first: {type: OS::Cinder::Volume, properties: {size: 1}}`)), "user data is 66668 bytes after base64, and Nova takes 65535 at most")
	if writes := c.wire.writes.Load(); writes > 0 {
		t.Errorf("made %d writes", writes)
	}
}

func TestAnImageUploadedAgainRebuildsNothing(t *testing.T) {
	c := newConformance(t, sandboxCloud(t, false))
	c.converge(plainServer)
	c.sandbox.Admin.Delete("image/images/" + c.idOf(images, "cirros"))
	c.sandbox.Admin.Do(http.MethodPatch, "image/images/"+c.idOf(images, "debian-12"), `[{"op": "replace", "path": "/name", "value": "cirros"}]`,
		"Content-Type", "application/openstack-images-v2.1-json-patch")
	if plan := c.converge(plainServer); len(plan) > 0 {
		t.Errorf("planned %q", plan)
	}
}

func TestOnlyWhatErasesADiskIsDestructive(t *testing.T) {
	c := newConformance(t, sandboxCloud(t, false))
	template := serverWithVolume
	c.converge(template)
	for _, test := range []struct {
		old, new    string
		destructive bool
	}{
		{"m1.tiny", "m1.small", false},
		{"size: 1", "size: 2", false},
		{"cirros", "debian-12", true},
		{"      image:", "      user_data_update_policy: REBUILD\n      user_data: new\n      image:", true},
	} {
		template = strings.Replace(template, test.old, test.new, 1)
		result := c.stack.Converge(t.Context(), c.source(template))
		if changes := result.Plan.Visible(); result.Err != nil || len(changes) != 1 || changes[0].Destructive != test.destructive {
			t.Errorf("%q: got %v (%v), want one change with destructive %t", test.new, changes, result.Err, test.destructive)
		}
	}
}

func TestAVolumeNeverShrinks(t *testing.T) {
	c := newConformance(t, sandboxCloud(t, false))
	c.converge(`resources: {data: {type: OS::Cinder::Volume, properties: {size: 2}}}`)
	wantError(t, c.stack.Try(c.source(`resources: {data: {type: OS::Cinder::Volume, properties: {size: 1}}}`)), "has 2 GB and cannot shrink to 1")
	shows(dataVolume, `{volume: {size: 2}}`)(c)
}

func TestAFailedServerLetsGoOfItsVolumes(t *testing.T) {
	c := newConformance(t, sandboxCloud(t, false))
	fail := func() { c.sandbox.Admin.Post(c.expand(webServer+"/action"), `{"os-resetState": {"state": "error"}}`) }
	before := c.inventory()
	c.converge(serverWithVolume)
	volume := c.stack.ID("data")

	fail()
	c.converge(serverWithVolume)
	shows("volume/volumes/"+volume, `{volume: {attachments: [{server_id: $web}]}}`)(c)
	shows(webServer, atRest)(c)

	fail()
	c.destroyWithoutTrace(before)
}

func TestAGivenVolumeOutlivesABuildThatFails(t *testing.T) {
	for _, oldNova := range []bool{false, true} {
		c := newConformance(t, sandboxCloud(t, false))
		var doomedAtBoot atomic.Bool
		c.sandbox.Cloud.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if oldNova && strings.HasSuffix(r.Header.Get("OpenStack-API-Version"), fateVersion) {
				w.WriteHeader(http.StatusNotAcceptable)
				return
			}
			if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/servers") {
				body, _ := io.ReadAll(r.Body)
				r.Body = io.NopCloser(bytes.NewReader(body))
				doomedAtBoot.Store(bytes.Contains(body, []byte(`"delete_on_termination":true`)))
			}
			next.ServeHTTP(w, r)
		})
		c.converge(`
resources:
  root: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
  web:
    type: OS::Nova::Server
    properties: {flavor: m1.tiny, networks: [{allocate_network: none}], block_device_mapping_v2: [{volume_id: {get_resource: root}, delete_on_termination: true}]}`)
		shows(webServer, `{server: {"os-extended-volumes:volumes_attached": [{delete_on_termination: true}]}}`)(c)
		if doomedAtBoot.Load() != oldNova {
			t.Errorf("with an old Nova (%t), the volume was to go with a failed build: %t", oldNova, doomedAtBoot.Load())
		}
	}
}

func TestWhatHasOnlyANameIsNeverAdopted(t *testing.T) {
	owner := newConformance(t, sandboxCloud(t, false))
	owner.converge(serverWithVolume + `
  key: {type: OS::Nova::KeyPair, properties: {name: key, public_key: ` + somePublicKey + `}}
  files: {type: OS::Swift::Container, properties: {name: files}}`)
	for kind, properties := range map[string]string{
		"OS::Nova::KeyPair":            `{name: key, public_key: ` + somePublicKey + `}`,
		"OS::Cinder::VolumeAttachment": `{instance_uuid: $web, volume_id: $data}`,
		"OS::Swift::Container":         `{name: files, PurgeOnDelete: true}`,
	} {
		t.Run(kind, func(t *testing.T) {
			c, writes := newConformance(t, owner.testCloud), owner.wire.writes.Load()
			wantError(t, c.stack.Try(c.source(owner.expand("resources: {it: {type: "+kind+", properties: "+properties+"}}"))), "this resource did not make it")
			c.stack.Destroy()
			if made := owner.wire.writes.Load() - writes; made > 0 {
				t.Errorf("made %d writes", made)
			}
		})
	}
}

func TestANameThatSomeoneElseTookOverIsLeftAlone(t *testing.T) {
	c := newConformance(t, sandboxCloud(t, true))
	c.converge(`
resources:
  key: {type: OS::Nova::KeyPair, properties: {name: x}}
  flavor: {type: OS::Nova::Flavor, properties: {flavorid: x, ram: 1, vcpus: 1}}
  files: {type: OS::Swift::Container, properties: {name: x, PurgeOnDelete: true}}`)
	theirs := []string{"compute/os-keypairs/x", "compute/flavors/x", "object-store/x"}
	for _, target := range theirs {
		c.client.Delete(target)
	}
	c.byHand(http.MethodPost, "compute/os-keypairs", `{keypair: {name: x, public_key: `+somePublicKey+`}}`)
	c.byHand(http.MethodPost, "compute/flavors", `{flavor: {id: x, name: x, ram: 1, vcpus: 1, disk: 1}}`)
	c.client.Put("object-store/x", nil)
	c.stack.Destroy()
	for _, target := range theirs {
		c.byHand(http.MethodGet, target, "")
	}
}

func TestALostServerGroupIsNotTakenForItsTwin(t *testing.T) {
	c := newConformance(t, sandboxCloud(t, false))
	c.byHand(http.MethodPost, "compute/os-server-groups", `{server_group: {name: twin, policy: anti-affinity}}`)
	twin := c.client.ID("compute/os-server-groups", "twin")
	loses := func(r *http.Request) bool { return r.Method == http.MethodPost }
	c.wire.loses.Store(&loses)
	const template = `resources: {group: {type: OS::Nova::ServerGroup, properties: {name: twin}}}`
	_ = c.stack.Try(c.source(template)) // it may find the group in this pass, or in the next
	c.converge(template)
	shows("compute/os-server-groups", `{server_groups: [{id: $group}, {id: `+twin+`}]}`)(c)
	c.stack.Destroy()
	shows("compute/os-server-groups", `{server_groups: [{id: `+twin+`}]}`)(c)
}

func TestSecretMetadataStaysMaskedInAttributes(t *testing.T) {
	c := newConformance(t, sandboxCloud(t, false))
	c.converge(`
parameters: {token: {type: string, hidden: true, default: CANARY-token}}` + plainServer + `
      metadata: {token: {get_param: token}}
  data: {type: OS::Cinder::Volume, properties: {size: 1, metadata: {token: {get_param: token}}}}
  files: {type: OS::Swift::Container, properties: {X-Container-Meta: {token: {get_param: token}}}}
outputs:
  all: {value: [{get_attr: [web, show]}, {get_attr: [data]}, {get_attr: [files]}]}`)
	all := c.stack.Outputs()
	if strings.Contains(all.String(), "CANARY") || strings.Count(all.Reveal().String(), "CANARY") < 4 {
		t.Errorf("the outputs are shown as %s", all)
	}
}

func TestAQuietPassAsksAboutNoSingleServer(t *testing.T) {
	c := newConformance(t, sandboxCloud(t, false))
	template := c.source(`
resources:
  nodes: {type: OS::Heat::ResourceGroup, properties: {count: 10, resource_def: {type: OS::Nova::Server, properties: {flavor: m1.tiny, image: cirros}}}}`)
	c.stack.Apply(template)
	watch := func(r *http.Request) bool {
		if r.URL.Query().Has("device_id") || strings.Contains(r.URL.Path, "/servers/") && !strings.HasSuffix(r.URL.Path, "/detail") {
			t.Errorf("asked for %s", r.URL)
		}
		return false
	}
	c.wire.loses.Store(&watch)
	c.stack.Plan(template)
	c.wire.loses.Store(nil)
}

// The create of one stack's group never arrives, and another stack then makes a group of the same name.
func TestAnotherStacksServerGroupIsNotAdopted(t *testing.T) {
	const template = `resources: {group: {type: OS::Nova::ServerGroup, properties: {name: twin}}}`
	h := newHistory(t, conformanceCase{template: template})
	h.play(t, 0, func(l *life) {
		l.attempt(h.phases[0], trouble{write: func(_, cloudNumber int) fate {
			if cloudNumber == 1 {
				return killedBefore
			}
			return carriedOut
		}})
		l.restart(0)
		other := stacktest.NewIn(l.T, nil, l.name)
		other.Reconciler = l.stack.Reconciler
		other.Apply(l.source(template))
		l.mustConverge(h.phases[0])
		if l.stack.ID("group") == other.ID("group") {
			l.Error("the stacks have one group")
		}
		l.mustConverge(phase{})
		other.Destroy()
	})
}
