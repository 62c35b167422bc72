package sandbox

import (
	"maps"
	"net"
	"net/http"
	"net/netip"
	"slices"
)

// A span is a range of addresses, both ends included.
type span struct{ first, last netip.Addr }

func (s span) holds(a netip.Addr) bool { return s.first.Compare(a) <= 0 && a.Compare(s.last) <= 0 }

func (s span) String() string { return s.first.String() + "-" + s.last.String() }

// addr returns the zero address, which no prefix contains, if the key holds none.
func (o object) addr(key string) netip.Addr { a, _ := netip.ParseAddr(o.str(key)); return a }

func (o object) prefix(key string) netip.Prefix { return prefixOf(o.str(key)) }

func prefixOf(cidr string) netip.Prefix { p, _ := netip.ParsePrefix(cidr); return p.Masked() }

func versionOf(a netip.Addr) int {
	if a.Is4() {
		return 4
	}
	return 6
}

func lastOf(p netip.Prefix) netip.Addr {
	bytes := p.Addr().AsSlice()
	for bit := p.Bits(); bit < len(bytes)*8; bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return last
}

// hostsOf leaves out the address of the network, and IPv4's for broadcast.
func hostsOf(p netip.Prefix) span {
	switch {
	case p.Addr().BitLen()-p.Bits() < 2:
		return span{p.Addr(), lastOf(p)}
	case p.Addr().Is4():
		return span{p.Addr().Next(), lastOf(p).Prev()}
	}
	return span{p.Addr().Next(), lastOf(p)}
}

func poolsOf(subnet object) []span {
	return each(subnet.children("allocation_pools"), func(pool object) span { return span{pool.addr("start"), pool.addr("end")} })
}

// isAutoAddressed tells whether hosts on the subnet derive their address from their MAC.
func isAutoAddressed(subnet object) bool {
	return containsAny([]string{subnet.str("ipv6_address_mode"), subnet.str("ipv6_ra_mode")}, []string{"slaac", "dhcpv6-stateless"})
}

func eui64(p netip.Prefix, mac string) netip.Addr {
	a, m := p.Addr().As16(), must(net.ParseMAC(mac))
	copy(a[8:], []byte{m[0] ^ 2, m[1], m[2], 0xff, 0xfe, m[3], m[4], m[5]})
	return netip.AddrFrom16(a)
}

func lease(ip object) string { return ip.key("subnet_id", "ip_address") }

// An allocation gives a port its addresses.
type allocation struct {
	*neutron
	port    object
	subnets []object // those of the port's network
	ips     []object // what the port has so far
}

// assignAddresses turns what a port asks for into addresses. An update keeps those that still fit.
func (n *neutron) assignAddresses(port, old object, chosen bool) error {
	a := &allocation{neutron: n, port: port, subnets: n.subnets.where("network_id", port.str("network_id")), ips: []object{}}
	asked := port.children("fixed_ips")
	if !chosen {
		for _, version := range []int{4, 6} {
			candidates := those(a.subnets, func(s object) bool { return s["ip_version"] == version && !isAutoAddressed(s) })
			if len(candidates) > 0 && !slices.ContainsFunc(candidates, a.takeAny) {
				return a.exhausted()
			}
		}
	}
	for _, ip := range asked {
		if err := a.take(ip, asked, old); err != nil {
			return err
		}
	}
	for _, subnet := range a.subnets {
		if old == nil && isAutoAddressed(subnet) && isHost(port) {
			a.takeAny(subnet)
		}
	}
	maps.Copy(port, addressed(a.ips))
	return nil
}

// addressed gives the keys of a port that follow from its addresses.
func addressed(ips []object) object {
	return object{"fixed_ips": ips, "_leases": each(ips, lease), "_subnets": pluck(ips, "subnet_id")}
}

func isHost(port object) bool {
	return port["device_owner"] != interfaceOwner && port["device_owner"] != floatingOwner
}

func (a *allocation) take(ip object, asked []object, old object) error {
	subnet, err := a.subnetFor(ip)
	if err != nil {
		return err
	}
	if !ip.has("ip_address") {
		for _, held := range old.children("fixed_ips") {
			if held["subnet_id"] == subnet.id() && !slices.Contains(pluck(asked, "ip_address"), held.str("ip_address")) &&
				a.claim(subnet, held.addr("ip_address")) {
				return nil
			}
		}
		if !a.takeAny(subnet) {
			return a.exhausted()
		}
		return nil
	}
	address := ip.addr("ip_address")
	// The first address of an IPv6 range is the default gateway, for a router's port or one with no owner yet.
	owner := a.port.str("device_owner")
	anycast := address.Is6() && address == subnet.prefix("cidr").Addr() && (owner == interfaceOwner || owner == "")
	if !anycast && !hostsOf(subnet.prefix("cidr")).holds(address) {
		return refuse(http.StatusBadRequest, "InvalidIpForSubnet", "IP address %s is not a valid IP for the specified subnet.", address)
	}
	if isAutoAddressed(subnet) && a.port["device_owner"] != interfaceOwner && address != eui64(subnet.prefix("cidr"), a.port.str("mac_address")) {
		return refuse(http.StatusBadRequest, "AllocationOnAutoAddressSubnet",
			"IPv6 address %s cannot be directly assigned to a port on subnet %s as the subnet is configured for automatic addresses", address, subnet.id())
	}
	if !a.claim(subnet, address) {
		return clash("IpAddressAlreadyAllocated", "IP address %s already allocated in subnet %s", address, subnet.id())
	}
	return nil
}

func (a *allocation) subnetFor(ip object) (object, error) {
	id := ip.str("subnet_id")
	for _, subnet := range a.subnets {
		if subnet.id() == id || id == "" && subnet.prefix("cidr").Contains(ip.addr("ip_address")) {
			return subnet, nil
		}
	}
	switch {
	case id == "" && !ip.has("ip_address"):
		return nil, invalidInput("IP allocation requires subnet_id or ip_address")
	case id == "":
		return nil, refuse(http.StatusBadRequest, "InvalidIpForNetwork",
			"IP address %s is not a valid IP for any of the subnets on the specified network.", ip["ip_address"])
	}
	return nil, invalidInput("Failed to create port on network %s, because fixed_ips included invalid subnet %s", a.port["network_id"], id)
}

func (a *allocation) claim(subnet object, address netip.Addr) bool {
	ip := object{"subnet_id": subnet.id(), "ip_address": address.String()}
	if holder := a.ports.first("_leases", lease(ip)); holder != nil && holder.id() != a.port.id() || slices.Contains(each(a.ips, lease), lease(ip)) {
		return false
	}
	a.ips = append(a.ips, ip)
	return true
}

// takeAny goes round the pools, starting well above the low addresses that people pick by hand.
// Like Neutron's random choice, that seldom hands out an address that was just given back.
func (a *allocation) takeAny(subnet object) bool {
	cidr := subnet.prefix("cidr")
	if isAutoAddressed(subnet) {
		return a.claim(subnet, eui64(cidr, a.port.str("mac_address")))
	}
	after, ok := a.lastAddress[subnet.id()]
	if !ok {
		bytes := cidr.Addr().AsSlice()
		bytes[len(bytes)-1] |= 0x80
		after, _ = netip.AddrFromSlice(bytes)
	}
	for _, floor := range []netip.Addr{after.Next(), {}} {
		for _, pool := range poolsOf(subnet) {
			for next := slices.MaxFunc([]netip.Addr{pool.first, floor}, netip.Addr.Compare); pool.holds(next); next = next.Next() {
				if a.claim(subnet, next) {
					a.lastAddress[subnet.id()] = next
					return true
				}
			}
		}
	}
	return false
}

func (a *allocation) exhausted() error {
	return clash("IpAddressGenerationFailure", "No more IP addresses available on network %s.", a.port["network_id"])
}
