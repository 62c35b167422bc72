package openstack

import (
	"slices"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

func portKind() *kind {
	return regularKind(ports, providers.Kind{
		Type: "OS::Neutron::Port",
		Doc:  "An interface on a network, with its addresses and security groups.",
		Fields: []providers.Field{
			neutronName,
			{Name: "network", Aliases: []string{"network_id"}, Required: true, Refers: networks.name, Doc: "The network that it is on."},
			fixedIPsField("fixed_ips", "Its addresses. By default Neutron chooses."),
			{Name: "no_fixed_ips", Type: providers.Boolean, Default: false, CostOf: costOfNoFixedIPs, Doc: "Gives it no address."},
			{Name: "mac_address", Computed: true, Clean: cleanMAC, Doc: "Its MAC address."},
			{
				Name: "security_groups", Type: providers.List, Item: uncheckedItem(securityGroups.name), Unordered: true, Computed: true, Cost: providers.Update,
				Doc: "Its security groups: the project's default one if unset, and none if [].",
			},
			{Name: "port_security_enabled", Type: providers.Boolean, Computed: true, Cost: providers.Update, Doc: "Whether its traffic is filtered. The network gives the default."},
			{
				Name: "allowed_address_pairs", Type: providers.List, Unordered: true, Cost: providers.Update, Doc: "Other addresses that it may send from.",
				Item: &providers.Field{Type: providers.Map, Fields: []providers.Field{
					{Name: "ip_address", Required: true, Clean: cleanIPOrCIDR, Doc: "An address or a range."},
					{Name: "mac_address", Computed: true, Clean: cleanMAC, Doc: "The MAC address; by default the port's."},
				}},
			},
			neutronAdminState,
			// Nova writes these three when a server takes the port.
			{Name: "device_id", Computed: true, Clean: unsetIfEmpty, Cost: providers.Update, Doc: "The ID of what uses it."},
			{Name: "device_owner", Computed: true, Clean: unsetIfEmpty, Cost: providers.Update, Doc: "The sort of thing that uses it."},
			{Name: "dns_name", Computed: true, Clean: cleanDNSName, Cost: providers.Update, Doc: "Its name in DNS."},
			{
				Name: "binding:vnic_type", Default: "normal", Cost: providers.Update, Doc: "How it is plugged in.",
				Allowed: []string{"normal", "direct", "macvtap", "direct-physical", "baremetal", "virtio-forwarder", "smart-nic"},
			},
			{Name: "qos_policy", Refers: qosPolicies.name, Clean: unsetIfEmpty, Cost: providers.Update, Doc: "Its QoS policy."},
			{Name: "propagate_uplink_status", Type: providers.Boolean, Computed: true, Cost: providers.Update, Doc: "Whether a virtual function follows the state of its physical link."},
			neutronTags, neutronValueSpecs,
			{Name: "replacement_policy", Default: "AUTO", Unsupported: "REPLACE_ALWAYS would replace the port on every pass; use AUTO"},
		},
		Attributes: []providers.Attribute{
			neutronNameAttribute, neutronStatusAttribute, neutronAdminStateAttribute, neutronTenantAttribute,
			{Name: "network_id", Doc: "The ID of its network."},
			{Name: "network", Doc: "Its network, as Neutron shows it."},
			{Name: "fixed_ips", Doc: "Its addresses, each with ip_address and subnet_id."},
			{Name: "subnets", Follows: []string{"fixed_ips"}, Doc: "The subnet of each address, as Neutron shows it."},
			{Name: "mac_address", Doc: "Its MAC address."},
			{Name: "security_groups", Follows: []string{"port_security_enabled"}, Doc: "The IDs of its security groups."},
			{Name: "port_security_enabled", Doc: "Whether its traffic is filtered."},
			{Name: "allowed_address_pairs", Doc: "Other addresses that it may send from."},
			{Name: "device_id", Doc: "The ID of what uses it."},
			{Name: "device_owner", Doc: "The sort of thing that uses it."},
			{Name: "dns_assignment", Follows: []string{"dns_name", "fixed_ips"}, Doc: "Its names in DNS."},
			{Name: "qos_policy_id", Follows: []string{"qos_policy"}, Doc: "The ID of its QoS policy."},
			{Name: "propagate_uplink_status", Doc: "Whether it follows the state of its physical link."},
		},
		Prepare: func(node *graph.Node) (value.Value, error) {
			if !node.Properties.Get("no_fixed_ips").Bool() {
				return node.Properties, nil
			}
			return node.Properties.With("fixed_ips", value.List()), conflict(node, "fixed_ips", "no_fixed_ips")
		},
		Links: func(p value.Value) providers.Links {
			network := p.Get("network")
			return providers.Links{
				Awaits: []string{subnetsTopic(network)},
				Claims: slices.Concat(addressClaims(network, p.Get("fixed_ips")), claim("mac", network, p.Get("mac_address"))),
			}
		},
	}, newPortDriver)
}

func fixedIPsField(name, doc string) providers.Field {
	return providers.Field{
		Name: name, Doc: doc, Type: providers.List, Unordered: true, Computed: true, Cost: providers.Update,
		Item: &providers.Field{Type: providers.Map, Fields: []providers.Field{
			{Name: "subnet", Aliases: []string{"subnet_id"}, Refers: subnets.name, Computed: true, Clean: unsetIfEmpty, Doc: "The subnet to take an address from."},
			{Name: "ip_address", Computed: true, Clean: cleanIP, Doc: "The address."},
		}},
		Clean: func(v value.Value) (value.Value, error) {
			return unsetIfEmpty(value.List(slices.DeleteFunc(slices.Clone(v.Items()), value.Value.IsEmpty)...))
		},
	}
}

func addressClaims(network, fixedIPs value.Value) (claims []string) {
	for _, fixed := range fixedIPs.Items() {
		claims = append(claims, claim("address", network, fixed.Get("ip_address"))...)
	}
	return claims
}

// costOfNoFixedIPs knows that Neutron chooses subnets for a port only when it makes it.
func costOfNoFixedIPs(_, want value.Value) providers.Cost {
	if want.Get("fixed_ips").IsNull() {
		return providers.Replace
	}
	return providers.Free
}
