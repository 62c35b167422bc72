package openstack

import (
	"strings"

	"golang.org/x/crypto/ssh"
)

const somePublicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAII/d/JwrLjDyVRjbqVFv4KT91xv0vzcrY2xFw/BLE50T test"

func novaCases() []conformanceCase {
	return []conformanceCase{{
		name: "key pair", kinds: []string{"OS::Nova::KeyPair"},
		template: `
resources:
  key: {type: OS::Nova::KeyPair, properties: {name: $unique, save_private_key: true}}
  certificate: {type: OS::Nova::KeyPair, properties: {name: $unique-x509, type: x509}}
  web: {type: OS::Nova::Server, properties: {flavor: m1.tiny, image: cirros, networks: [{allocate_network: none}], key_name: {get_resource: key}}}
outputs:
  public: {value: {get_attr: [key, public_key]}}
  private: {value: {get_attr: [key, private_key]}}
  unsaved: {value: {get_attr: [certificate, private_key]}}`,
		check: all(
			shows(webServer, `{server: {key_name: $unique}}`),
			shows("compute/os-keypairs/$certificate", `{keypair: {type: x509}}`),
			outputs(`{unsaved: ""}`),
			func(c *conformance) {
				private := c.stack.Outputs().Get("private")
				signer, err := ssh.ParsePrivateKey([]byte(text(private)))
				if err != nil || !private.HasSecret() {
					c.Fatalf("the private key is %s: %v", private, err)
				}
				public := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))) + " Generated-by-Damper"
				all(shows("compute/os-keypairs/$key", `{keypair: {public_key: `+public+`}}`), outputs(`{public: `+public+`}`))(c)
			}),
		steps: []step{{
			name:  "a new key under the old name replaces no server",
			edit:  []string{"save_private_key: true", "public_key: " + somePublicKey},
			plan:  []string{"replace key: public_key, save_private_key"},
			check: all(shows("compute/os-keypairs/$key", `{keypair: {public_key: `+somePublicKey+`}}`), outputs(`{private: ""}`)),
		}, {
			name:   "deleted",
			tamper: deletedByHand("compute/os-keypairs/$key"),
			plan:   []string{"create key (drift)"},
		}},
	}, {
		name: "key pair of another user", admin: true,
		template: `
resources:
  key: {type: OS::Nova::KeyPair, properties: {name: $unique, user: demo}}`,
		check: func(c *conformance) {
			shows("compute/os-keypairs/$key?user_id="+c.idOf(users, "demo"), `{keypair: {name: $unique}}`)(c)
		},
	}, {
		name: "server group", kinds: []string{"OS::Nova::ServerGroup"},
		template: `
resources:
  group: {type: OS::Nova::ServerGroup, properties: {name: $unique, rules: {max_server_per_host: 2}}}
  web: {type: OS::Nova::Server, properties: {flavor: m1.tiny, image: cirros, networks: [{allocate_network: none}], scheduler_hints: {group: {get_resource: group}}}}`,
		check: shows("compute/os-server-groups/$group", `{server_group: {policy: anti-affinity, rules: {max_server_per_host: 2}, members: [$web]}}`),
		steps: []step{{
			name:  "another policy",
			edit:  []string{"rules: {max_server_per_host: 2}", "policies: [soft-affinity]"},
			plan:  []string{"replace group: policies, rules", "replace web: scheduler_hints"},
			check: shows("compute/os-server-groups/$group", `{server_group: {policy: soft-affinity, members: [$web]}}`),
		}, {
			name:   "deleted",
			edit:   []string{"  web:", "  # web:"},
			tamper: deletedByHand("compute/os-server-groups/$group"),
			plan:   []string{"create group (drift)", "delete web"},
		}},
	}, {
		name: "flavor", kinds: []string{"OS::Nova::Flavor"}, admin: true,
		template: `
resources:
  flavor:
    type: OS::Nova::Flavor
    properties: {name: $unique, flavorid: $unique, ram: 64, vcpus: 1, swap: 32, ephemeral: 1, is_public: false, extra_specs: {"hw:cpu_cores": 1, rack: a}}
outputs:
  specs: {value: {get_attr: [flavor, extra_specs]}}`,
		check: all(
			shows("compute/flavors/$unique", `{flavor: {ram: 64, swap: 32, "OS-FLV-EXT-DATA:ephemeral": 1, "os-flavor-access:is_public": false}}`),
			shows("compute/flavors/$flavor/os-flavor-access", `{flavor_access: [{tenant_id: "$project"}]}`),
			outputs(`{specs: {"hw:cpu_cores": "1", rack: a}}`)),
		steps: []step{{
			name:   "its own project shut out",
			tamper: postByHand("compute/flavors/$flavor/action", `{removeTenantAccess: {tenant: "$project"}}`),
			plan:   []string{"update flavor: tenants (drift)"},
		}, {
			name: "update",
			edit: []string{"rack: a}", `row: b}, tenants: ["$other_project"]`},
			plan: []string{"update flavor: extra_specs, tenants"},
			check: all(
				shows("compute/flavors/$flavor/os-flavor-access", `{flavor_access: [{tenant_id: "$other_project"}]}`),
				outputs(`{specs: {row: b, rack: null}}`)),
		}, {
			name:   "drift",
			tamper: postByHand("compute/flavors/$flavor/os-extra_specs", `{extra_specs: {row: c}}`),
			plan:   []string{"update flavor: extra_specs (drift)"},
		}, {
			name:  "the successor takes the name and the ID",
			edit:  []string{"ram: 64", "ram: 128"},
			plan:  []string{"replace flavor: ram"},
			check: shows("compute/flavors/$unique", `{flavor: {ram: 128, extra_specs: {row: b}}}`),
		}},
	}}
}
