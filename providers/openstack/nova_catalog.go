package openstack

import "net/url"

var (
	// 2.46 is the last version that shows a server's flavor by its ID.
	servers      = collection{name: "nova.server", noun: "server", service: nova.at("2.46"), path: []string{"servers"}, one: "server", many: "servers", detail: true}
	flavors      = collection{name: "nova.flavor", noun: "flavor", service: nova, path: []string{"flavors"}, one: "flavor", many: "flavors", detail: true, query: url.Values{"is_public": {"None"}}}
	keyPairs     = collection{name: "nova.keypair", noun: "key pair", service: nova.at("2.35"), path: []string{"os-keypairs"}, one: "keypair", many: "keypairs", idKey: "name", wrapsItems: true}
	serverGroups = collection{noun: "server group", service: nova.at("2.15"), path: []string{"os-server-groups"}, one: "server_group", many: "server_groups"}

	images = collection{name: "glance.image", noun: "image", service: glance, path: []string{"images"}, many: "images", query: url.Values{"limit": {"1000"}}}
	users  = collection{name: "keystone.user", noun: "user", service: keystone, path: []string{"users"}, one: "user", many: "users"}

	volumes     = collection{name: "cinder.volume", noun: "volume", service: cinder, path: []string{"volumes"}, one: "volume", many: "volumes", detail: true}
	snapshots   = collection{name: "cinder.snapshot", noun: "volume snapshot", service: cinder, path: []string{"snapshots"}, one: "snapshot", many: "snapshots"}
	backups     = collection{name: "cinder.backup", noun: "volume backup", service: cinder, path: []string{"backups"}, one: "backup", many: "backups"}
	volumeTypes = collection{name: "cinder.vtype", noun: "volume type", service: cinder, path: []string{"types"}, one: "volume_type", many: "volume_types"}
)

// computeCollections lists what Lookup can search outside Neutron.
func computeCollections() []collection {
	return []collection{
		servers, flavors, keyPairs, users, images, volumes, snapshots, backups, volumeTypes,
		loadBalancers, listeners, pools, octaviaFlavors, zones,
	}
}

// computeKinds lists the kinds of every service but Neutron.
func computeKinds() []*kind {
	return []*kind{
		serverKind, keyPairKind, serverGroupKind, flavorKind, volumeKind, attachmentKind,
		loadBalancerKind, listenerKind, poolKind, poolMemberKind, healthMonitorKind, zoneKind, recordSetKind, containerKind,
	}
}
