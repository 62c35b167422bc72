//go:build lab

package libvirt_test

import (
	"fmt"
	"strings"
	"testing"
)

func network(properties string) string { return stackOf("n Network name: n, " + properties) }

const (
	leased   = "subnets: [{cidr: 10.9.0.0/24, dhcp: {}}]"
	reserved = "subnets: [{cidr: 10.9.0.0/24, dhcp: {start: 10.9.0.100}, hosts: [{mac: '52:54:00:00:00:0A', ip: 10.9.0.5, name: a}]}]"
	nic      = "<interface type='network'><source network='n'/></interface>"
)

func TestNetworks(t *testing.T) {
	onOneHost(t, map[string]func(*bench){
		"every mode": func(b *bench) {
			b.converges(network(leased), "create n")
			b.shows("virsh net-dumpxml n", "mode='nat'", "address='10.9.0.1'", "start='10.9.0.2' end='10.9.0.254'")
			b.converges(network("mode: route, forward_device: eth0, "+leased), "update n: mode, forward_device")
			b.shows("virsh net-dumpxml n", "dev='eth0' mode='route'")
			b.converges(network("mode: open, mtu: 1400, bridge: own0, domain: lab.test, "+leased), "update n: mode, bridge, forward_device, domain, mtu")
			b.shows("ip address show own0; cat /var/lib/libvirt/dnsmasq/n.conf", "mtu 1400", "10.9.0.1/24", "domain=lab.test")
			b.Apply(network("mode: isolated"))
			b.shows("virsh net-dumpxml n", "!<forward", "!<ip")
			b.sh("ip link add br9 type bridge")
			b.Apply(network("mode: bridge, bridge: br9"))
			b.shows("virsh net-dumpxml n", "mode='bridge'", "name='br9'")
			b.Destroy()
			b.sh("ip link delete br9")
		},
		"IPv6": func(b *bench) {
			dual := "subnets: [{cidr: 10.9.0.9/24}, {cidr: 'FD00:9::/64', dhcp: {}, hosts: [{ip: 'fd00:9::5', name: %s}]}]"
			b.Apply(network(fmt.Sprintf(dual, "a")))
			b.converges(network(fmt.Sprintf(dual, "b")), "update n: subnets")
			b.shows("virsh net-dumpxml n", "ipv6='yes'", "address='10.9.0.9'", "address='fd00:9::1'", "end='fd00:9::fffe'", "name='b'", "!name='a'")
		},
		"drift": func(b *bench) {
			b.Apply(network(reserved))
			before := b.sh("virsh net-dumpxml n")
			const addHost = `virsh net-update n add ip-dhcp-host "<host mac='52:54:00:00:00:0b' ip='10.9.0.6'/>" `
			for _, drift := range [][2]string{
				{"virsh net-destroy n", "state"},
				{"virsh net-undefine n", "autostart, state"},
				{"virsh net-autostart n --disable", "autostart"},
				{addHost + "--live", "subnets"},
				{addHost + "--config", "subnets"},
				{"virsh net-dumpxml n --inactive | sed s/nat/route/ | virsh net-define /dev/stdin", "mode"},
				{`virsh net-update n add dns-txt "<txt name='a' value='b'/>" --live --config`, "definition"},
			} {
				b.sh(drift[0])
				b.converges(network(reserved), "update n: "+drift[1]+" (drift)")
				b.shows("virsh net-dumpxml n", before)
			}
			b.sh("virsh net-destroy n; virsh net-undefine n")
			b.converges(network(reserved), "create n (drift)")
		},
		"with a domain on it, DHCP changes live and the rest waits": func(b *bench) {
			b.Apply(network("bridge: own0, " + leased))
			stop := b.runOutsider(nic)
			b.converges(network("bridge: own0, "+reserved), "update n: subnets")
			b.shows("cat /var/lib/libvirt/dnsmasq/n.{conf,hostsfile}", "52:54:00:00:00:0a,10.9.0.5,a", "10.9.0.100,10.9.0.254", "!10.9.0.2,")
			if notices := b.Converge(b.t.Context(), network("bridge: own0, "+reserved)).Notices; notices != nil {
				b.t.Errorf("notices = %v", notices)
			}
			routed := network("bridge: own0, mode: route, " + reserved)
			b.converges(routed, "update n: mode")
			b.shows("virsh net-dumpxml n; ip link show master own0", "mode='nat'", "vnet")
			if notices := b.Converge(b.t.Context(), routed).Notices; !strings.Contains(fmt.Sprint(notices), "a restart is pending") {
				b.t.Errorf("notices = %v", notices)
			}
			stop()
			b.sh("virsh net-destroy n")
			b.converges(routed, "update n: state (drift)")
			b.shows("virsh net-dumpxml n", "mode='route'")
		},
		"custom XML": func(b *bench) {
			custom := network(`domain: lab.test, xml: "<network><forward/><dns enable='yes'><host ip='10.9.0.7'><hostname>db</hostname></host></dns>` +
				`<ip address='10.9.0.1' netmask='255.255.255.0'><dhcp><range start='10.9.0.2' end='10.9.0.9'/></dhcp></ip></network>"`)
			b.Apply(custom)
			b.sh(`virsh net-update n delete ip-dhcp-range "<range start='10.9.0.2' end='10.9.0.9'/>" --live`)
			b.converges(custom, "update n: definition (drift)")
			b.shows("virsh net-dumpxml n", "mode='nat'", "<hostname>db", "lab.test", "end='10.9.0.9'")
		},
		"a successor takes over the bridge and the subnet": func(b *bench) {
			b.Apply(network("bridge: own0, " + leased))
			b.converges(stackOf("n Network name: m, bridge: own0, "+leased), "replace n: name")
		},
		"libvirt's reason for not starting is told": func(b *bench) {
			b.fails(network("subnets: [{cidr: "+b.host.Address+"/24}]"), "already in use by interface eth0")
		},
		"a network of the same name is left alone, and can be used": func(b *bench) {
			b.sh("echo '<network><name>n</name></network>' | virsh net-define /dev/stdin")
			before := b.sh("virsh net-dumpxml n")
			b.fails(network(leased), "the host has a network named n")
			b.Apply(stackOf("n Network  | external_id: n"))
			b.fails(stackOf("n Network  | external_id: m"), "no network with matching name")
			b.Destroy()
			b.shows("virsh net-dumpxml n; virsh net-undefine n", before)
		},
	})
}
