package openstack

const dataVolume = "volume/volumes/$data"

func cinderCases() []conformanceCase {
	return []conformanceCase{{
		name: "volume", kinds: []string{"OS::Cinder::Volume"},
		template: `
resources:
  data:
    type: OS::Cinder::Volume
    properties: {name: $unique, description: " files ", size: 1, image: cirros, metadata: {owner: ops}, read_only: true}
  copy: {type: OS::Cinder::Volume, properties: {source_volid: {get_resource: data}}}
outputs:
  size: {value: {get_attr: [data, size]}}
  bootable: {value: {get_attr: [data, bootable]}}
  name: {value: {get_attr: [data, display_name]}}
  metadata: {value: {get_attr: [copy, metadata]}}`,
		check: all(
			shows(dataVolume, `{volume: {description: files, metadata: {owner: ops, readonly: "True"}}}`),
			shows("volume/volumes/$copy", `{volume: {source_volid: $data, size: 1}}`),
			outputs(`{size: "1", bootable: "true", name: $unique, metadata: "{}"}`)),
		steps: []step{{
			name:  "update",
			edit:  []string{`description: " files ", size: 1`, "size: 2, volume_type: fast", "owner: ops", "team: db", ", read_only: true", ""},
			plan:  []string{"update data: description, size, volume_type, metadata, read_only"},
			check: shows(dataVolume, `{volume: {description: null, size: 2, volume_type: fast, metadata: {team: db, owner: null, readonly: "False"}}}`),
		}, {
			name: "drift",
			tamper: all(
				byHand("PUT", dataVolume, `{volume: {name: renamed, metadata: {}}}`),
				postByHand(dataVolume+"/action", `{os-retype: {new_type: __DEFAULT__}}`),
				eventually(dataVolume, `{volume: {status: available, volume_type: __DEFAULT__}}`)),
			plan:  []string{"update data: name, volume_type, metadata, (ownership mark) (drift)"},
			check: shows(dataVolume, `{volume: {name: $unique, volume_type: fast, metadata: {team: db}}}`),
		}, {
			name:   "deleted",
			tamper: deletedByHand("volume/volumes/$copy"),
			plan:   []string{"create copy (drift)"},
		}, {
			name: "from a snapshot",
			tamper: all(
				postByHand("volume/snapshots", `{snapshot: {name: $unique, volume_id: $data}}`),
				eventually("volume/snapshots?volume_id=$data", `{snapshots: [{status: available}]}`)),
			edit: []string{"source_volid: {get_resource: data}", "snapshot_id: $unique"},
			plan: []string{"replace copy: snapshot_id, source_volid"},
			check: func(c *conformance) {
				snapshot := c.idOf(snapshots, c.unique)
				all(shows("volume/volumes/$copy", `{volume: {size: 2, snapshot_id: `+snapshot+`}}`), deletedByHand("volume/snapshots/"+snapshot))(c)
			},
		}},
	}, {
		name: "volume attachment", kinds: []string{"OS::Cinder::VolumeAttachment"},
		template: `
resources:
  web: {type: OS::Nova::Server, properties: {flavor: m1.tiny, image: cirros, networks: [{allocate_network: none}], user_data: one}}
  logs: {type: OS::Cinder::Volume, properties: {size: 1, name: logs}}
  data: {type: OS::Cinder::Volume, properties: {size: 1, name: data}}
  zeroth: {type: OS::Cinder::VolumeAttachment, properties: {instance_uuid: {get_resource: web}, volume_id: {get_resource: data}}}
  first: {type: OS::Cinder::VolumeAttachment, properties: {instance_uuid: {get_resource: web}, volume_id: {get_resource: logs}}}`,
		check: attachedInOrder,
		steps: []step{{
			name:   "detached",
			tamper: deletedByHand(webServer + "/os-volume_attachments/$data"),
			plan:   []string{"create zeroth (drift)"},
			check:  shows(dataVolume, `{volume: {status: in-use, attachments: [{server_id: $web}]}}`),
		}, {
			name:  "a volume grows while attached",
			edit:  []string{"size: 1, name: data", "size: 2, name: data"},
			plan:  []string{"update data: size"},
			check: shows(dataVolume, `{volume: {status: in-use, size: 2}}`),
		}, {
			name:  "a successor gets the volumes",
			edit:  []string{"user_data: one", "user_data: two"},
			plan:  []string{"replace web: user_data", "replace zeroth: instance_uuid", "replace first: instance_uuid"},
			check: attachedInOrder,
		}, {
			name:   "and so does a server that is made again",
			tamper: deletedByHand(webServer),
			plan:   []string{"create web (drift)", "create zeroth (drift)", "create first (drift)"},
			check:  attachedInOrder,
		}},
	}}
}

var attachedInOrder = shows(webServer+"/os-volume_attachments", `{volumeAttachments: [{volumeId: $data, device: /dev/sdb}, {volumeId: $logs, device: /dev/sdc}]}`)
