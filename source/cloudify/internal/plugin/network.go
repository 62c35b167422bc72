package plugin

import (
	"net"
	"net/netip"
	"slices"

	"github.com/damperhq/damper/internal/value"
)

var network = object{
	noun: "network", nativeType: "Damper::Libvirt::Network", tasks: []string{"create"}, defines: "create", takesXML: true,
	params:     map[string][]string{"name": nil, "dev": nil, "forwards": {"mode"}, "ips": {"address", "netmask", "dhcp"}},
	properties: (*task).networkProperties,
}

func (t *task) networkProperties(params value.Value) fields {
	mode := value.String("isolated")
	switch forwards := get(params, "forwards"); {
	case forwards.IsUnknown():
		mode = forwards
	case !t.is(forwards, "forwards", value.KindList) || forwards.IsEmpty():
	case forwards.Len() > 1:
		t.faults.Addf(forwards.Pos(), "forwards has one item at most")
	case forwards.Index(0).IsUnknown() || t.is(forwards.Index(0), "an item of forwards", value.KindMap):
		mode = or(get(forwards.Index(0), "mode"), value.String("nat"))
	}
	return fields{"name": get(params, "name"), "bridge": get(params, "dev"), "mode": mode, "subnets": t.each(params, "ips", t.subnet)}
}

func (t *task) subnet(ip value.Value) fields {
	return fields{"cidr": t.cidr(ip), "address": ip.Get("address"), "dhcp": ip.Get("dhcp")}
}

func (t *task) cidr(ip value.Value) value.Value {
	address, netmask := ip.Get("address"), ip.Get("netmask")
	if !address.IsKnown() || !netmask.IsKnown() {
		return unknownFrom(address, netmask)
	}
	host, err := netip.ParseAddr(address.Reveal().Text())
	bits, width := net.IPMask(net.ParseIP(netmask.Reveal().Text()).To4()).Size()
	switch {
	case err != nil || !host.Is4():
		t.faults.Addf(address.OrAt(ip.Pos()).Pos(), "address must be an IPv4 address, not %s", address)
	case width == 0:
		t.faults.Addf(netmask.OrAt(ip.Pos()).Pos(), "netmask must be one such as 255.255.255.0, not %s", netmask)
	default:
		return value.String(netip.PrefixFrom(host, bits).Masked().String()).DerivedFrom(address, netmask).At(address.Pos())
	}
	return unknownFrom()
}

// link gives a domain the ip that it has on the network that is the target.
func (t *task) link() {
	networks, name := get(t.runtime("params"), "networks"), get(t.Target, "resource_id")
	if name.IsUnknown() || networks.Len() < 2 { // on its only network, it has that address already
		return
	}
	for _, attached := range networks.Items() {
		if !attached.Get("network").Equal(name) {
			continue
		}
		if addresses := attached.Get("addrs"); !addresses.IsKnown() {
			t.set("ip", unknownFrom())
		} else if i := slices.IndexFunc(addresses.Items(), func(a value.Value) bool { return a.Get("type").Int() == ipv4 }); i >= 0 {
			t.set("ip", addresses.Index(i).Get("addr"))
		}
		return
	}
}
