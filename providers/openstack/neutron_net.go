package openstack

import (
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var (
	netPortSecurity = providers.Field{
		Name: "port_security_enabled", Type: providers.Boolean, Computed: true, Cost: providers.Update,
		Doc: "Whether new ports get security groups and anti-spoofing rules.",
	}
	netDNSDomain = providers.Field{
		Name: "dns_domain", Clean: cleanDNSName, Cost: providers.Update,
		Doc: "The DNS domain of its ports, ending in a dot.",
	}
	netSubnetsAttribute  = providers.Attribute{Name: "subnets", Doc: "The IDs of its subnets."}
	netSegmentsAttribute = providers.Attribute{Name: "segments", Unsupported: "Damper does not read network segments"}
)

func netKind() *kind {
	return regularKind(networks, providers.Kind{
		Type: "OS::Neutron::Net",
		Doc:  "A layer 2 network.",
		Fields: []providers.Field{
			neutronName, neutronAdminState, neutronShared, netPortSecurity, netDNSDomain,
			// Neutron gives a new network the project's default policy.
			{Name: "qos_policy", Refers: qosPolicies.name, Computed: true, Clean: unsetIfEmpty, Cost: providers.Update, Doc: "The QoS policy of its ports."},
			neutronZoneHints, neutronTenant, neutronTags, neutronValueSpecs,
			{Name: "dhcp_agent_ids", Type: providers.List, Unsupported: agentScheduling},
		},
		Attributes: []providers.Attribute{
			neutronNameAttribute, neutronStatusAttribute, neutronAdminStateAttribute, neutronTenantAttribute, netSubnetsAttribute,
			{Name: "port_security_enabled", Doc: "Whether new ports get port security."},
			{Name: "mtu", Follows: []string{"value_specs"}, Doc: "The largest packet, in bytes."},
			{Name: "qos_policy_id", Follows: []string{"qos_policy"}, Doc: "The ID of its QoS policy."},
			{Name: "l2_adjacency", Doc: "Whether all its ports share one layer 2 segment."},
			netSegmentsAttribute,
		},
	}, func(d regular) providers.Driver {
		d.resets = map[string]any{"shared": false, "port_security_enabled": true, "qos_policy": nil}
		return d
	})
}

func providerNetKind() *kind {
	return regularKind(networks, providers.Kind{
		Type: "OS::Neutron::ProviderNet",
		Doc:  "A network on a chosen physical network or segment. It needs an administrator.",
		Fields: []providers.Field{
			neutronName,
			{Name: "network_type", Required: true, Allowed: []string{"local", "vlan", "vxlan", "gre", "geneve", "flat"}, Doc: "How it is carried."},
			{Name: "physical_network", Computed: true, Clean: unsetIfEmpty, Doc: "The name of the physical network."},
			{Name: "segmentation_id", Computed: true, Clean: unsetIfEmpty, Cost: providers.Update, Doc: "The VLAN ID."},
			{Name: "shared", Type: providers.Boolean, Default: true, Cost: providers.Update, Doc: "Whether every project can use it."},
			{Name: "router_external", Type: providers.Boolean, Computed: true, Cost: providers.Update, Doc: "Whether it serves gateways and floating IPs."},
			neutronAdminState, netPortSecurity, netDNSDomain, neutronZoneHints, neutronTags,
		},
		Attributes: []providers.Attribute{neutronStatusAttribute, netSubnetsAttribute, netSegmentsAttribute},
		Prepare: func(node *graph.Node) (value.Value, error) {
			if carrier := node.Properties.Get("network_type"); isSet(node, "segmentation_id") && carrier.IsKnown() && text(carrier) != "vlan" {
				return node.Properties, faultAt(node, "segmentation_id", "property segmentation_id needs network_type vlan")
			}
			return node.Properties, nil
		},
		Links: func(p value.Value) providers.Links {
			segment := p.Get("segmentation_id")
			if text(p.Get("network_type")) == "flat" {
				segment = p.Get("network_type")
			}
			return providers.Links{Claims: claim("segment", p.Get("physical_network"), segment)}
		},
	}, func(d regular) providers.Driver {
		d.keys = map[string]string{
			"network_type": "provider:network_type", "physical_network": "provider:physical_network",
			"segmentation_id": "provider:segmentation_id", "router_external": "router:external",
		}
		d.resets = map[string]any{"router_external": false, "port_security_enabled": true}
		return d
	})
}
