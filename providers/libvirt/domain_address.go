package libvirt

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strings"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/damperhq/damper/internal/value"
)

// addressAttributes returns the attribute "interfaces", and "ip" if there is an address.
func (m *machine) addressAttributes() (value.Value, error) {
	found, err := m.addresses()
	var interfaces []value.Value
	var all []netip.Addr
	for _, nic := range m.defined.Devices.Interfaces {
		var addresses []string
		for _, address := range found[macOf(nic)] {
			addresses, all = append(addresses, address.String()), append(all, address)
		}
		interfaces = append(interfaces, value.Map().With("mac", value.String(macOf(nic))).With("addresses", value.Strings(addresses...)))
	}
	attributes := value.Map().With("interfaces", value.List(interfaces...))
	if len(all) > 0 {
		attributes = attributes.With("ip", value.String(all[max(0, slices.IndexFunc(all, netip.Addr.Is4))].String()))
	}
	return attributes, err
}

// addresses returns each interface's, by its MAC, from the first source that knows any.
func (m *machine) addresses() (map[string][]netip.Addr, error) {
	found := map[string][]netip.Addr{}
	if m.running == nil {
		return found, nil
	}
	sources := []virt.DomainInterfaceAddressesSource{virt.DomainInterfaceAddressesSrcLease, virt.DomainInterfaceAddressesSrcAgent, virt.DomainInterfaceAddressesSrcArp}
	for _, source := range sources {
		if len(found) == len(m.running.Devices.Interfaces) || source == virt.DomainInterfaceAddressesSrcAgent && !m.agentListens() {
			continue
		}
		answers, err := m.DomainInterfaceAddresses(m.domain, uint32(source), 0)
		if declined(err) != nil {
			return nil, err
		}
		for _, nic := range m.running.Devices.Interfaces {
			addresses := addressesOf(macOf(nic), answers)
			if len(addresses) == 0 || found[macOf(nic)] != nil {
				continue
			}
			if addresses, err = m.onItsNetwork(nic, addresses); err != nil {
				return nil, err
			} else if len(addresses) > 0 {
				found[macOf(nic)] = addresses
			}
		}
	}
	return found, nil
}

func (m *machine) agentListens() bool {
	return slices.ContainsFunc(m.running.Devices.Channels, func(c libvirtxml.DomainChannel) bool {
		return isAgent(c) && c.Target.VirtIO.State == "connected"
	})
}

func addressesOf(mac string, answers []virt.DomainInterface) []netip.Addr {
	var addresses []netip.Addr
	for _, answer := range answers {
		if len(answer.Hwaddr) == 0 || !strings.EqualFold(answer.Hwaddr[0], mac) {
			continue
		}
		for _, given := range answer.Addrs {
			if address, err := netip.ParseAddr(given.Addr); err == nil && address.IsGlobalUnicast() && address.Zone() == "" {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}

// onItsNetwork drops the addresses that are left over from another network, or from the same one before it was renumbered.
func (m *machine) onItsNetwork(nic libvirtxml.DomainInterface, addresses []netip.Addr) ([]netip.Addr, error) {
	if networkOf(nic).Network == "" {
		return addresses, nil
	}
	found, err := m.NetworkLookupByName(networkOf(nic).Network)
	if err != nil {
		return nil, ignoreGone(err)
	}
	network, err := parsed[libvirtxml.Network](m.NetworkGetXMLDesc(found, 0))
	if err != nil || len(network.IPs) == 0 {
		return addresses, ignoreGone(err)
	}
	return slices.DeleteFunc(addresses, func(address netip.Addr) bool {
		return !slices.ContainsFunc(network.IPs, func(ip libvirtxml.NetworkIP) bool {
			gateway, _ := netip.ParseAddr(ip.Address)
			masked, _ := net.IPMask(net.ParseIP(ip.Netmask).To4()).Size()
			return netip.PrefixFrom(gateway, cmp.Or(int(ip.Prefix), masked)).Contains(address)
		})
	}), nil
}
