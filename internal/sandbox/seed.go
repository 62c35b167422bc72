package sandbox

import (
	"crypto/ed25519"

	"golang.org/x/crypto/ssh"
)

// seed gives the cloud what the lab starts with, so that one template runs on both.
func (c *Cloud) seed() {
	admin := &request{caller: operator.caller(), service: c.glance.service}
	for _, name := range []string{"cirros", "debian-12", "centos-7", "ubuntu-18.04", "rhel-7.7", "fedora-21-x86_64"} {
		image := must(c.glance.create(admin, object{"name": name, "disk_format": "raw", "container_format": "bare", "visibility": "public"}))
		c.glance.activate(image, make([]byte, 1024))
	}
	for _, f := range []struct {
		name             string
		ram, vcpus, disk int
	}{
		{"m1.tiny", 512, 1, 1}, {"m1.small", 2048, 1, 20}, {"m1.medium", 4096, 2, 40}, {"m1.large", 8192, 4, 80},
		{"m3.xsmall", 2048, 1, 30}, {"mon.c10r35.gpu-k2", 35840, 10, 30},
	} {
		must(c.nova.addFlavor(must(admin.parse(object{"name": f.name, "ram": f.ram, "vcpus": f.vcpus, "disk": f.disk}, flavorSchema, creating))))
	}
	must(c.cinder.addType(object{"name": defaultVolumeType, "description": "Default Volume Type"}))
	must(c.cinder.addType(object{"name": "fast"}))
	must(c.nova.addKeyPair(member.caller().user, object{"name": "lab", "type": "ssh", "public_key": unusableKey()}))
	c.seedNetworks(admin)
}

func (c *Cloud) seedNetworks(admin *request) {
	n := c.neutron
	addNetwork := func(r *request, name, cidr string, external bool) (network, subnet object) {
		network = must(n.networks.insert(r, object{"name": name, "router:external": external}))
		return network, must(n.subnets.insert(r, object{"name": name + "-subnet", "network_id": network.id(), "ip_version": 4, "cidr": cidr}))
	}
	n.defaultGroup(admin, admin.project)
	public, _ := addNetwork(admin, "public", "198.19.0.0/16", true)
	for _, a := range []account{member, neighbor} {
		r := &request{caller: a.caller()}
		n.defaultGroup(r, r.project)
		_, subnet := addNetwork(r, "private", "10.0.0.0/16", false)
		router := must(n.routers.insert(r, object{"name": "router", "external_gateway_info": object{"network_id": public.id()}}))
		must(n.plugSubnet(r, router, subnet.id(), object{"device_id": router.id(), "device_owner": interfaceOwner}))
	}
}

// unusableKey returns a public key whose private half nobody has.
func unusableKey() string {
	public, _, err := ed25519.GenerateKey(nil)
	return string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(must(public, err)))))
}
