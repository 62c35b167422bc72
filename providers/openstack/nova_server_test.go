package openstack

const (
	webServer = "compute/servers/$web"
	atRest    = `{server: {status: ACTIVE, "OS-EXT-STS:task_state": null}}`
)

func serverCases() []conformanceCase {
	return []conformanceCase{{
		name: "server", kinds: []string{"OS::Nova::Server"},
		template: `
resources:
  ssh: {type: OS::Neutron::SecurityGroup}
  other: {type: OS::Neutron::SecurityGroup}
  web:
    type: OS::Nova::Server
    properties:
      name: $unique-web
      flavor: m1.tiny
      image: cirros
      key_name: lab
      config_drive: true
      diskConfig: AUTO
      metadata: {groups: [web, db], size: 3, damper_env: test}
      tags: [blue]
      security_groups: [default, default, {get_resource: ssh}]
      networks: [{network: private}]
      user_data: "#!/bin/sh"
outputs:
  name: {value: {get_attr: [web, name]}}
  metadata: {value: {str_replace: {template: M, params: {M: {get_attr: [web, show, metadata]}}}}}
  kind: {value: {get_attr: [web, addresses, private, 0, "OS-EXT-IPS:type"]}}
  cidr: {value: {get_attr: [web, addresses, private, 0, subnets, 0, cidr]}}
  agree: {value: {list_concat_unique: [[{get_attr: [web, first_address]}, {get_attr: [web, addresses, private, 0, addr]}], {get_attr: [web, networks, private]}]}}`,
		check: all(
			shows(webServer, `{server: {key_name: lab, config_drive: "True", "OS-DCF:diskConfig": AUTO, tags: [blue], metadata: {groups: '["web", "db"]', size: "3"}}}`),
			outputs(`{name: $unique-web, kind: fixed, cidr: 10.0.0.0/16, metadata: '{"damper_env": "test", "groups": "[\"web\", \"db\"]", "size": "3"}'}`),
			func(c *conformance) {
				if agree := c.stack.Outputs().Get("agree"); agree.Len() != 1 || agree.Index(0).IsEmpty() {
					c.Errorf("the attributes give the addresses %s, want one", agree)
				}
			}),
		steps: []step{{
			name: "update",
			edit: []string{"$unique-web", "$unique-www", "size: 3", "zone: a", "[blue]", "[green, red]", "[default, default, ", "["},
			plan: []string{"update web: name, metadata, tags, security_groups"},
			check: all(
				shows(webServer, `{server: {name: $unique-www, tags: [green, red], metadata: {zone: a, size: null}}}`),
				shows("network/ports?device_id=$web", `{ports: [{security_groups: [$ssh]}]}`)),
		}, {
			name: "drift",
			tamper: all(
				byHand("PUT", webServer, `{server: {name: renamed}}`),
				postByHand(webServer+"/metadata", `{metadata: {zone: b, extra: x}}`),
				byHand("DELETE", webServer+"/tags/red", ""),
				postByHand(webServer+"/action", `{addSecurityGroup: {name: $other}}`)),
			plan: []string{"update web: name, metadata, tags, security_groups (drift)"},
			check: all(
				shows(webServer, `{server: {name: $unique-www, tags: [green, red], metadata: {zone: a, extra: null}}}`),
				shows("network/ports?device_id=$web", `{ports: [{security_groups: [$ssh]}]}`)),
		}, {
			name: "port security turned off by hand",
			tamper: func(c *conformance) {
				port := c.client.List(c.expand("network/ports?device_id=$web"))[0]["id"].(string)
				c.byHand("PUT", "network/ports/"+port, `{port: {security_groups: [], port_security_enabled: false}}`)
			},
			plan:  []string{"update web: security_groups (drift)"},
			check: shows("network/ports?device_id=$web", `{ports: [{security_groups: [$ssh], port_security_enabled: true}]}`),
		}, {
			name:  "back to the default group",
			edit:  []string{"security_groups: [{get_resource: ssh}]", ""},
			plan:  []string{"update web: security_groups"},
			check: shows(webServer, `{server: {security_groups: [{name: default}]}}`),
		}, {
			name:   "the mark removed, and a group added to the default",
			tamper: all(byHand("DELETE", webServer+"/metadata/"+markKey, ""), postByHand(webServer+"/action", `{addSecurityGroup: {name: $other}}`)),
			plan:   []string{"update web: security_groups, (ownership mark) (drift)"},
			check:  shows(webServer, `{server: {security_groups: [{name: default}]}}`),
		}, {
			name:   "a stopped server is not drift",
			tamper: all(postByHand(webServer+"/action", `{os-stop: null}`), eventually(webServer, `{server: {status: SHUTOFF, "OS-EXT-STS:task_state": null}}`)),
		}, {
			name:   "deleted",
			tamper: deletedByHand(webServer),
			plan:   []string{"create web (drift)"},
			check:  shows(webServer, atRest),
		}},
	}, {
		name: "server resize and rebuild", admin: true, // who can read user data
		template: `
resources:
  web:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      image: cirros
      networks: [{allocate_network: none}]
      personality: {/etc/motd: hello}
      user_data_format: RAW
      user_data: one
      user_data_update_policy: IGNORE`,
		steps: []step{{
			name:  "both at once",
			edit:  []string{"m1.tiny", "m1.small", "cirros", "debian-12"},
			plan:  []string{"update web: flavor, image"},
			check: withID(images, "debian-12", shows, webServer, `{server: {status: ACTIVE, flavor: {original_name: m1.small}, image: {id: $id}}}`),
		}, {
			name: "a resize by hand that waits is taken back",
			tamper: all(
				withID(flavors, "m1.medium", postByHand, webServer+"/action", `{resize: {flavorRef: "$id"}}`),
				eventually(webServer, `{server: {status: VERIFY_RESIZE}}`)),
			plan:  []string{"update web: flavor (drift)"},
			check: shows(webServer, `{server: {status: ACTIVE, flavor: {original_name: m1.small}}}`),
		}, {
			name: "a finished one is undone",
			tamper: all(
				withID(flavors, "m3.xsmall", postByHand, webServer+"/action", `{resize: {flavorRef: "$id"}}`),
				eventually(webServer, `{server: {status: VERIFY_RESIZE}}`),
				postByHand(webServer+"/action", `{confirmResize: null}`),
				eventually(webServer, atRest)),
			plan:  []string{"update web: flavor (drift)"},
			check: shows(webServer, `{server: {status: ACTIVE, flavor: {original_name: m1.small}}}`),
		}, {
			name:  "user data is ignored",
			edit:  []string{"user_data: one", "user_data: two"},
			check: shows(webServer, `{server: {"OS-EXT-SRV-ATTR:user_data": b25l}}`),
		}, {
			name: "the policies replace",
			edit: []string{"personality: {/etc/motd: hello}", "flavor_update_policy: REPLACE", "m1.small", "m1.tiny"},
			plan: []string{"replace web: flavor, personality"},
		}, {
			name:  "user data rebuilds",
			edit:  []string{"IGNORE", "REBUILD", "user_data: two", "user_data: three"},
			plan:  []string{"update web: user_data"},
			check: shows(webServer, `{server: {"OS-EXT-SRV-ATTR:user_data": dGhyZWU=}}`),
		}, {
			name: "a new password",
			edit: []string{"flavor_update_policy: REPLACE", "admin_pass: CANARY-password"},
			plan: []string{"update web: admin_pass"},
		}},
	}}
}

func serverDiskCases() []conformanceCase {
	return []conformanceCase{{
		name: "server on volumes",
		template: `
resources:
  root: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
  data: {type: OS::Cinder::Volume, properties: {size: 1}}
  logs: {type: OS::Cinder::Volume, properties: {size: 1}}
  web:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      networks: [{allocate_network: none}]
      user_data: one
      block_device_mapping_v2:
      - {volume_id: {get_resource: root}, delete_on_termination: true}
      - {volume_id: {get_resource: data}, boot_index: -1}
      # more`,
		check: shows(webServer, `{server: {image: "", "os-extended-volumes:volumes_attached": [{id: $root, delete_on_termination: true}, {id: $data}]}}`),
		steps: []step{{
			name:  "a volume is to go with the server",
			edit:  []string{"data}, boot_index: -1}", "data}, boot_index: -1, delete_on_termination: true}"},
			plan:  []string{"update web: block_device_mapping_v2"},
			check: shows(webServer, `{server: {"os-extended-volumes:volumes_attached": [{id: $root}, {id: $data, delete_on_termination: true}]}}`),
		}, {
			name:  "and then not",
			edit:  []string{"-1, delete_on_termination: true}", "-1}"},
			plan:  []string{"update web: block_device_mapping_v2"},
			check: shows(webServer, `{server: {"os-extended-volumes:volumes_attached": [{id: $root}, {id: $data, delete_on_termination: false}]}}`),
		}, {
			name:  "another volume is attached",
			edit:  []string{"# more", "- {volume_id: {get_resource: logs}, boot_index: -1, device_name: vdf}"},
			plan:  []string{"update web: block_device_mapping_v2"},
			check: shows("volume/volumes/$logs", `{volume: {attachments: [{server_id: $web}]}}`),
		}, {
			name:   "detached",
			tamper: deletedByHand(webServer + "/os-volume_attachments/$data"),
			plan:   []string{"update web: block_device_mapping_v2 (drift)"},
			check:  shows("volume/volumes/$data", `{volume: {attachments: [{server_id: $web}]}}`),
		}, {
			name:  "the successor boots from the same volume, which would have gone with the old server",
			edit:  []string{"user_data: one", "user_data: two"},
			plan:  []string{"replace web: user_data"},
			check: shows(webServer, `{server: {"os-extended-volumes:volumes_attached": [{id: $root}, {id: $data}, {id: $logs}]}}`),
		}, {
			name:  "and then from a volume made for it",
			edit:  []string{"volume_id: {get_resource: root},", "image_id: cirros, volume_size: 1,", "  root: {", "  # root: {"},
			plan:  []string{"replace web: block_device_mapping_v2", "delete root"},
			check: shows(webServer, `{server: {"os-extended-volumes:volumes_attached": [{id: $data}, {id: $logs}, {delete_on_termination: true}]}}`),
		}},
	}, {
		name: "server with local disks", admin: true,
		template: `
resources:
  flavor: {type: OS::Nova::Flavor, properties: {ram: 64, vcpus: 1, disk: 1, swap: 32, ephemeral: 1, is_public: false}}
  web:
    type: OS::Nova::Server
    properties:
      flavor: {get_resource: flavor}
      image: cirros
      networks: [{allocate_network: none}]
      block_device_mapping_v2: [{swap_size: 16}, {ephemeral_size: 1, ephemeral_format: ext4}]`,
		check: shows(webServer, `{server: {status: ACTIVE, flavor: {swap: 32, ephemeral: 1}}}`),
	}, {
		name: "server with the older mapping",
		template: `
resources:
  root: {type: OS::Cinder::Volume, properties: {size: 1, imageRef: cirros}}
  web:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      networks: [{allocate_network: none}]
      block_device_mapping: [{device_name: vda, volume_id: {get_resource: root}, delete_on_termination: true}]`,
		check: shows(webServer, `{server: {image: "", "os-extended-volumes:volumes_attached": [{id: $root, delete_on_termination: true}]}}`),
	}}
}
