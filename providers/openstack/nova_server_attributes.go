package openstack

import (
	"context"
	"net/netip"
	"slices"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// The keys of an address, as Nova spells them.
const (
	addressMAC  = "OS-EXT-IPS-MAC:mac_addr"
	addressType = "OS-EXT-IPS:type"
)

// serverAttributes returns the attributes that Nova alone can tell.
func serverAttributes(server value.Value) value.Value {
	byNetwork := server.Get("addresses").Transform(func(addresses value.Value) value.Value { return pluck(addresses, "addr") })
	first := value.String("")
	for _, name := range slices.Sorted(slices.Values(byNetwork.Keys())) {
		if addresses := byNetwork.Get(name); !addresses.IsEmpty() {
			first = addresses.Index(0)
		}
	}
	return subset(server, "name", "accessIPv4", "accessIPv6", "tags").Merge(value.Of(map[string]any{
		"networks": byNetwork, "first_address": first, "instance_name": server.Get("OS-EXT-SRV-ATTR:instance_name"), "show": server,
	}))
}

func (d serverDriver) completeAttributes(ctx context.Context, have providers.Instance, server value.Value, attached []value.Value, fresh providers.Freshness) (value.Value, error) {
	attributes := serverAttributes(server)
	byName, byID, plain := value.Map(), value.Map(), attributes.Get("networks")
	for _, port := range attached {
		id := port.Get("network_id").Text()
		network, err := d.portDriver().related(ctx, networks, port.Get("network_id"), fresh)
		if err != nil {
			return attributes, err
		}
		addresses, err := d.addressesOf(ctx, server, port, network, fresh)
		if err != nil {
			return attributes, err
		}
		name := network.Get("name").Text()
		byName = byName.With(name, value.List(slices.Concat(byName.Get(name).Items(), addresses)...))
		byID = byID.With(id, value.List(slices.Concat(byID.Get(id).Items(), addresses)...))
		if plain.Has(name) {
			plain = plain.With(id, plain.Get(name))
		}
	}

	agent := value.Map()
	var err error
	if pollsForJobs(have) {
		agent, err = d.provider.options.Guests.AgentConfig(ctx, have)
	}
	return attributes.Merge(value.Of(map[string]any{
		"addresses": byName.Merge(byID), "networks": plain, "os_collect_config": agent, "show": server.With("os_collect_config", agent),
	})), err
}

// addressesOf describes a port's addresses as Heat does: the floating ones, and then the fixed.
func (d serverDriver) addressesOf(ctx context.Context, server, port, network value.Value, fresh providers.Freshness) ([]value.Value, error) {
	var addresses, itsSubnets []value.Value
	for _, address := range novaAddresses(server) {
		if address.Get(addressType).Text() == "floating" && address.Get(addressMAC).Equal(port.Get("mac_address")) {
			addresses = append(addresses, address.With("port", value.Null))
		}
	}
	for _, id := range pluck(port.Get("fixed_ips"), "subnet_id").Items() {
		subnet, err := d.portDriver().related(ctx, subnets, id, fresh)
		if err != nil {
			return nil, err
		}
		itsSubnets = append(itsSubnets, subnet)
	}
	for _, ip := range texts(pluck(port.Get("fixed_ips"), "ip_address")) {
		version := 4
		if parsed, _ := netip.ParseAddr(ip); parsed.Is6() {
			version = 6
		}
		addresses = append(addresses, value.Of(map[string]any{
			"addr": ip, "version": version, addressMAC: port.Get("mac_address"), addressType: "fixed",
			"port": port.Get("id"), "subnets": itsSubnets, "network": network,
		}))
	}
	return addresses, nil
}

func novaAddresses(server value.Value) []value.Value {
	var all []value.Value
	for _, network := range server.Get("addresses").Entries() {
		all = append(all, network.Value.Items()...)
	}
	return all
}
