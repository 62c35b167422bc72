package libvirt

import (
	"fmt"
	"net/netip"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// maxLeases is the most addresses that libvirt takes in one DHCP range.
const maxLeases = 1<<16 - 1

var subnetField = providers.Field{Type: providers.Map, Fields: []providers.Field{
	{Name: "cidr", Doc: "The range, such as `192.168.10.0/24`.", Required: true, Clean: cleanCIDR},
	{Name: "address", Doc: "The host's own address; by default the one that `cidr` spells, or the first.", Clean: cleanIP},
	{Name: "dhcp", Type: providers.Map, Doc: "The addresses to lease. `{}` leases all after the host's.", Fields: []providers.Field{
		{Name: "start", Doc: "The first.", Clean: cleanIP},
		{Name: "end", Doc: "The last.", Clean: cleanIP},
	}},
	{Name: "hosts", Type: providers.List, Doc: "DHCP reservations.", Unordered: true, Item: &providers.Field{Type: providers.Map, Fields: []providers.Field{
		{Name: "ip", Doc: "The address.", Required: true, Clean: cleanIP},
		{Name: "mac", Doc: "The guest's MAC address, for IPv4.", Clean: cleanMAC},
		{Name: "id", Doc: "The guest's DUID, for IPv6."},
		{Name: "name", Doc: "The guest's host name.", Clean: cleanHostName},
	}}},
}}

func cleanCIDR(v value.Value) (value.Value, error) {
	prefix, err := netip.ParsePrefix(v.Text())
	if err != nil || prefix.Bits() == 0 || prefix.Bits() > prefix.Addr().BitLen()-2 {
		return v, fmt.Errorf("%s is not an address range with room for guests, such as 192.168.10.0/24", v)
	}
	return value.String(prefix.String()), nil
}

// prepareSubnets spells out the defaults, so that subnets compare with what the host shows.
func prepareSubnets(subnets value.Value, faults *diag.List) value.Value {
	served := map[bool]bool{} // by whether the family is IPv4
	return subnets.Transform(func(given value.Value) value.Value {
		prefix, err := netip.ParsePrefix(text(given.Get("cidr")))
		if err != nil || !given.Without("hosts").IsKnown() {
			return given
		}
		s := subnet{prefix.Masked(), faults}
		own := prefix.Addr()
		if own == s.Addr() {
			own = own.Next()
		}
		own = s.address(given.Get("address"), own)
		spelt := func(text fmt.Stringer) value.Value { return value.String(text.String()).DerivedFrom(given.Get("cidr")) }
		result := given.With("cidr", spelt(s.Prefix)).With("address", spelt(own))

		if dhcp := given.Get("dhcp"); !dhcp.IsNull() {
			start := s.address(dhcp.Get("start"), own.Next())
			end := s.address(dhcp.Get("end"), s.lastLease(start))
			if end.Less(start) || s.lastLease(start).Less(end) {
				faults.Addf(dhcp.Pos(), "a DHCP range runs upwards, over %d addresses at most, and ends before the broadcast address", maxLeases)
			}
			result = result.With("dhcp", value.Map().With("start", spelt(start)).With("end", spelt(end)))
		}
		if given.Has("dhcp") || !given.Get("hosts").IsEmpty() {
			if served[own.Is4()] {
				faults.Addf(given.Pos(), "libvirt serves DHCP in only one subnet of each family")
			}
			served[own.Is4()] = true
		}
		s.checkHosts(given.Get("hosts"), own)
		return result
	})
}

type subnet struct {
	netip.Prefix
	faults *diag.List
}

// address returns a given address, which has to lie in the subnet, or else the fallback.
func (s subnet) address(given value.Value, fallback netip.Addr) netip.Addr {
	address, err := netip.ParseAddr(text(given))
	if err != nil {
		return fallback
	}
	if !s.Contains(address) {
		s.faults.Addf(given.Pos(), "%s is outside its subnet", given)
		return fallback
	}
	return address
}

// lastLease returns the end of the longest range from start. libvirt lets only the last 16 bits of IPv6 addresses differ.
func (s subnet) lastLease(start netip.Addr) netip.Addr {
	bytes := start.AsSlice()
	for bit := range min(start.BitLen()-s.Bits(), 16) {
		bytes[len(bytes)-1-bit/8] |= 1 << (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return last.Prev()
}

func (s subnet) checkHosts(hosts value.Value, own netip.Addr) {
	taken := map[string]bool{value.String(own.String()).Key(): true}
	for _, host := range hosts.Items() {
		if host.IsUnknown() {
			continue
		}
		s.address(host.Get("ip"), own)
		key, other := "mac", "id"
		if own.Is6() {
			key, other = other, key
		}
		if host.Has(other) || !host.Has(key) && !host.Has("name") {
			s.faults.Addf(host.Pos(), "a reservation in this subnet has a name or its %s, and no %s", key, other)
		}
		for _, field := range []string{"ip", key, "name"} {
			if v := host.Get(field); v.Kind() == value.KindString {
				if taken[v.Key()] {
					s.faults.Addf(v.Pos(), "%s is taken twice", v)
				}
				taken[v.Key()] = true
			}
		}
	}
}
