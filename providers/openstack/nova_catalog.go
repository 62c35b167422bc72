package openstack

import "net/url"

var (
	servers  = collection{name: "nova.server", noun: "server", service: nova, path: []string{"servers"}, one: "server", many: "servers", detail: true}
	flavors  = collection{name: "nova.flavor", noun: "flavor", service: nova, path: []string{"flavors"}, one: "flavor", many: "flavors", detail: true, query: url.Values{"is_public": {"None"}}}
	keyPairs = collection{name: "nova.keypair", noun: "key pair", service: nova, path: []string{"os-keypairs"}, one: "keypair", many: "keypairs", idKey: "name", wrapsItems: true}
	images   = collection{name: "glance.image", noun: "image", service: glance, path: []string{"images"}, many: "images", query: url.Values{"limit": {"1000"}}}

	volumes     = collection{name: "cinder.volume", noun: "volume", service: cinder, path: []string{"volumes"}, one: "volume", many: "volumes", detail: true}
	snapshots   = collection{name: "cinder.snapshot", noun: "volume snapshot", service: cinder, path: []string{"snapshots"}, one: "snapshot", many: "snapshots"}
	backups     = collection{name: "cinder.backup", noun: "volume backup", service: cinder, path: []string{"backups"}, one: "backup", many: "backups"}
	volumeTypes = collection{name: "cinder.vtype", noun: "volume type", service: cinder, path: []string{"types"}, one: "volume_type", many: "volume_types"}
)

// computeCollections lists what Lookup can search outside Neutron and Keystone.
func computeCollections() []collection {
	return []collection{servers, flavors, keyPairs, images, volumes, snapshots, backups, volumeTypes}
}

// computeKinds lists the kinds of every service but Neutron.
func computeKinds() []*kind {
	return []*kind{}
}
