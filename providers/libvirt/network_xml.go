package libvirt

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"libvirt.org/go/libvirtxml"

	"github.com/damperhq/damper/internal/value"
)

func cleanNetworkXML(v value.Value) (value.Value, error) {
	if v.IsEmpty() {
		return value.Null, nil
	}
	network, err := parsed[libvirtxml.Network](v.Text(), nil)
	if err != nil {
		return v, fmt.Errorf("it is not a network's XML: %w", err)
	}
	if network.UUID != "" {
		return v, errors.New("leave out <uuid>, by which Damper knows its own networks")
	}
	kept, err := network.Marshal()
	if err != nil {
		return v, err
	}
	before, _ := parsed[markup](v.Text(), nil)
	after, _ := parsed[markup](kept, nil)
	places := after.places("")
	for _, place := range before.places("") {
		if !slices.Contains(places, place) {
			return v, fmt.Errorf("%s is not a part of a network's XML that Damper knows", place)
		}
	}
	return v, nil
}

// customNetwork returns the document of the property xml, or an empty one.
func customNetwork(p value.Value) *libvirtxml.Network {
	network, _ := parsed[libvirtxml.Network](text(p.Get("xml")), nil) // cleanNetworkXML has read it
	return network
}

// networkXML lays properties over their custom XML. What libvirt chose for present, if any, is kept.
func networkXML(p value.Value, id string, present *libvirtxml.Network) *libvirtxml.Network {
	p = p.Reveal()
	n := customNetwork(p)
	n.Name, n.UUID = p.Get("name").Text(), id
	if mode := p.Get("mode").Text(); mode == "isolated" {
		n.Forward = nil
	} else if mode != modeOf(n) {
		n.Forward = &libvirtxml.NetworkForward{Mode: mode}
	}
	if p.Has("forward_device") {
		n.Forward.Dev = p.Get("forward_device").Text()
	}
	if p.Has("domain") {
		n.Domain = &libvirtxml.NetworkDomain{Name: p.Get("domain").Text(), LocalOnly: "yes"}
	}
	if p.Has("mtu") {
		n.MTU = &libvirtxml.NetworkMTU{Size: uint(p.Get("mtu").Int())}
	}
	if !p.Get("subnets").IsEmpty() {
		n.IPs = nil
	}
	for _, subnet := range p.Get("subnets").Items() {
		ip := subnetXML(subnet)
		if n.IPs = append(n.IPs, ip); ip.Family == "ipv6" && modeOf(n) == "nat" && n.Forward.NAT == nil {
			n.Forward.NAT = &libvirtxml.NetworkForwardNAT{IPv6: "yes"} // or else it would be routed
		}
	}
	bridge := cmp.Or(p.Get("bridge").Text(), bridgeOf(n))
	if present != nil && ownsBridge(present) && ownsBridge(n) {
		bridge, n.MAC = cmp.Or(bridge, bridgeOf(present)), cmp.Or(n.MAC, present.MAC)
	}
	if bridge != "" {
		n.Bridge = cmp.Or(n.Bridge, &libvirtxml.NetworkBridge{})
		n.Bridge.Name = bridge
	}
	return n
}

func subnetXML(subnet value.Value) libvirtxml.NetworkIP {
	prefix := netip.MustParsePrefix(subnet.Get("cidr").Text())
	ip := libvirtxml.NetworkIP{Address: subnet.Get("address").Text(), Prefix: uint(prefix.Bits())}
	if prefix.Addr().Is6() {
		ip.Family = "ipv6"
	}
	var dhcp libvirtxml.NetworkDHCP
	if span := subnet.Get("dhcp"); !span.IsEmpty() {
		dhcp.Ranges = []libvirtxml.NetworkDHCPRange{{Start: span.Get("start").Text(), End: span.Get("end").Text()}}
	}
	for _, host := range subnet.Get("hosts").Items() {
		dhcp.Hosts = append(dhcp.Hosts, libvirtxml.NetworkDHCPHost{
			IP: host.Get("ip").Text(), MAC: host.Get("mac").Text(), ID: host.Get("id").Text(), Name: host.Get("name").Text(),
		})
	}
	if len(dhcp.Ranges)+len(dhcp.Hosts) > 0 {
		ip.DHCP = &dhcp
	}
	return ip
}

func modeOf(n *libvirtxml.Network) string {
	if n.Forward == nil || n.Forward.Mode == "none" {
		return "isolated"
	}
	return cmp.Or(n.Forward.Mode, "nat")
}

func bridgeOf(n *libvirtxml.Network) string {
	return cmp.Or(n.Bridge, &libvirtxml.NetworkBridge{}).Name
}

func dhcpOf(ip libvirtxml.NetworkIP) *libvirtxml.NetworkDHCP {
	return cmp.Or(ip.DHCP, &libvirtxml.NetworkDHCP{})
}

// ownsBridge reports whether libvirt makes the network's bridge.
func ownsBridge(n *libvirtxml.Network) bool {
	return slices.Contains([]string{"nat", "route", "open", "isolated"}, modeOf(n))
}

// networkProperties reads back the fields that applied decides. Custom XML decides those that it leaves unset.
func networkProperties(n *libvirtxml.Network, applied value.Value) value.Value {
	var subnets []value.Value
	for _, ip := range n.IPs {
		subnets = append(subnets, subnetProperties(ip))
	}
	var mtu value.Value
	if n.MTU != nil {
		mtu = value.Int(int(n.MTU.Size))
	}
	live := value.Of(map[string]any{
		"mode": modeOf(n), "bridge": optional(bridgeOf(n)), "mtu": mtu, "subnets": value.List(subnets...),
		"forward_device": optional(cmp.Or(n.Forward, &libvirtxml.NetworkForward{}).Dev),
		"domain":         optional(cmp.Or(n.Domain, &libvirtxml.NetworkDomain{}).Name),
	})
	if applied.Has("xml") {
		live = live.Without(slices.DeleteFunc(live.Keys(), func(field string) bool { return !applied.Get(field).IsEmpty() })...)
	}
	return live
}

func subnetProperties(ip libvirtxml.NetworkIP) value.Value {
	address, _ := netip.ParseAddr(ip.Address)
	bits := int(ip.Prefix)
	if mask := net.ParseIP(ip.Netmask).To4(); mask != nil {
		bits, _ = net.IPMask(mask).Size()
	}
	var span value.Value
	if ranges := dhcpOf(ip).Ranges; len(ranges) > 0 {
		span = value.Of(map[string]any{"start": ranges[0].Start, "end": ranges[len(ranges)-1].End})
	}
	var hosts []value.Value
	for _, host := range dhcpOf(ip).Hosts {
		entries := []value.Entry{{Key: "ip", Value: optional(host.IP)}, {Key: "mac", Value: optional(host.MAC)}, {Key: "id", Value: optional(host.ID)}, {Key: "name", Value: optional(host.Name)}}
		hosts = append(hosts, value.Map(entries...))
	}
	return value.Of(map[string]any{"cidr": netip.PrefixFrom(address, bits).Masked().String(), "address": ip.Address, "dhcp": span, "hosts": value.List(hosts...)})
}

// fingerprint stands for a definition as libvirt has rewritten it.
func fingerprint(n *libvirtxml.Network) string {
	document, _ := n.Marshal() // it has just been read
	return fmt.Sprintf("%x", sha256.Sum256([]byte(document)))
}

// needsRestart reports whether a running network differs from its definition in what cannot change live.
func needsRestart(live, defined *libvirtxml.Network) bool {
	return fingerprint(fixedPart(*live)) != fingerprint(fixedPart(*defined))
}

// fixedPart leaves out DHCP, which can change live, and what libvirt adds at the start.
func fixedPart(n libvirtxml.Network) *libvirtxml.Network {
	n.Metadata, n.IPs = nil, slices.Clone(n.IPs)
	for i, ip := range n.IPs {
		n.IPs[i].DHCP = &libvirtxml.NetworkDHCP{Bootp: dhcpOf(ip).Bootp}
	}
	if modeOf(&n) == "nat" {
		forward, nat := *n.Forward, *cmp.Or(n.Forward.NAT, &libvirtxml.NetworkForwardNAT{})
		if len(nat.Ports) == 0 {
			nat.Ports = []libvirtxml.NetworkForwardNATPort{{Start: 1024, End: 65535}}
		}
		n.Forward, forward.NAT = &forward, &nat
	}
	return &n
}
