package openstack

import (
	"context"
	"errors"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

func subnetKind() *kind {
	ipv6Modes := []string{"dhcpv6-stateful", "dhcpv6-stateless", "slaac"}
	return regularKind(subnets, providers.Kind{
		Type: "OS::Neutron::Subnet",
		Doc:  "A range of addresses on a network.",
		Fields: []providers.Field{
			neutronName,
			{Name: "network", Aliases: []string{"network_id"}, Required: true, Refers: networks.name, Doc: "The network that it is on."},
			{Name: "cidr", Computed: true, Clean: cleanNetworkCIDR, Doc: "The range. Set this or subnetpool."},
			{Name: "subnetpool", Refers: subnetPools.name, Computed: true, Clean: unsetIfEmpty, Doc: "The pool to take a range from."},
			{Name: "prefixlen", Type: providers.Integer, Clean: inRange(0, 128), Doc: "The prefix length to ask of the pool."},
			{Name: "ip_version", Type: providers.Integer, Default: 4, Allowed: []string{"4", "6"}, Doc: "The IP version."},
			{Name: "gateway_ip", Computed: true, IfNull: "", Clean: cleanGateway, Cost: providers.Update, Doc: `The gateway: the first address by default, and none if "" or null.`},
			{Name: "enable_dhcp", Type: providers.Boolean, Default: true, Cost: providers.Update, Doc: "Whether Neutron serves DHCP."},
			{Name: "dns_nameservers", Type: providers.List, Item: uncheckedItem(""), Cost: providers.Update, Doc: "The DNS servers to announce, in order."},
			{
				// To Neutron [] means the default in a new subnet, but no address at all in an update.
				Name: "allocation_pools", Type: providers.List, Unordered: true, Computed: true, Clean: unsetIfEmpty, Cost: providers.Update,
				Doc: "The addresses that Neutron hands out; by default, all.",
				Item: &providers.Field{Type: providers.Map, Fields: []providers.Field{
					{Name: "start", Required: true, Clean: cleanIP, Doc: "The first address."},
					{Name: "end", Required: true, Clean: cleanIP, Doc: "The last address."},
				}},
			},
			{
				Name: "host_routes", Type: providers.List, Unordered: true, Cost: providers.Update, Doc: "The routes to announce.",
				Item: &providers.Field{Type: providers.Map, Fields: neutronRouteFields},
			},
			{Name: "ipv6_ra_mode", Allowed: ipv6Modes, Doc: "What router advertisements say."},
			{Name: "ipv6_address_mode", Allowed: ipv6Modes, Doc: "How ports get IPv6 addresses."},
			{Name: "segment", Refers: segments.name, Computed: true, Clean: unsetIfEmpty, Cost: providers.Update, Doc: "The segment that it is on. Neutron lets it be set once."},
			neutronTenant, neutronTags, neutronValueSpecs,
		},
		Attributes: []providers.Attribute{
			neutronNameAttribute, neutronTenantAttribute,
			{Name: "network_id", Doc: "The ID of its network."},
			{Name: "cidr", Doc: "Its range."},
			{Name: "ip_version", Doc: "4 or 6."},
			{Name: "gateway_ip", Doc: "The gateway's address."},
			{Name: "enable_dhcp", Doc: "Whether Neutron serves DHCP."},
			{Name: "dns_nameservers", Doc: "The DNS servers."},
			{Name: "allocation_pools", Doc: "The addresses that Neutron hands out."},
			{Name: "host_routes", Doc: "The routes that it announces."},
		},
		Prepare: prepareSubnet,
		Links: func(p value.Value) providers.Links {
			return providers.Links{
				Offers: []string{anySubnetTopic, subnetsTopic(p.Get("network"))},
				Claims: claim("range", p.Get("network"), p.Get("cidr")),
			}
		},
	}, func(d regular) providers.Driver {
		d.amend = func(_ context.Context, body, _, _ value.Value) (value.Value, error) {
			if body.Has("gateway_ip") && body.Get("gateway_ip").IsEmpty() {
				body = body.With("gateway_ip", value.Null)
			}
			return body, nil
		}
		return d
	})
}

// cleanGateway keeps "", which asks for no gateway.
func cleanGateway(v value.Value) (value.Value, error) {
	if v.IsEmpty() {
		return v, nil
	}
	return cleanIP(v)
}

func prepareSubnet(node *graph.Node) (value.Value, error) {
	p := node.Properties
	faults := []error{oneOf(node, "cidr", "subnetpool")}
	if p.Get("prefixlen").Int() != 0 {
		faults = append(faults, conflict(node, "cidr", "prefixlen"))
	}
	for _, mode := range []string{"ipv6_ra_mode", "ipv6_address_mode"} {
		if isSet(node, mode) && p.Get("ip_version").Int() == 4 {
			faults = append(faults, faultAt(node, mode, "property %s needs ip_version 6", mode))
		}
	}
	if isSet(node, "ipv6_ra_mode") && isSet(node, "ipv6_address_mode") && !p.Get("ipv6_ra_mode").Equal(p.Get("ipv6_address_mode")) {
		faults = append(faults, faultAt(node, "ipv6_address_mode", "properties ipv6_ra_mode and ipv6_address_mode must be the same"))
	}
	return p, errors.Join(faults...)
}
