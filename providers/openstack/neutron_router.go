package openstack

import (
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

func routerKind() *kind {
	return regularKind(routers, providers.Kind{
		Type: "OS::Neutron::Router",
		Doc:  "A router between subnets, and to an external network.",
		Fields: []providers.Field{
			neutronName, neutronAdminState,
			{
				Name: "external_gateway_info", Type: providers.Map, Computed: true, Cost: providers.Update,
				Doc: "The way out. If it is unset, an OS::Neutron::RouterGateway may give one.",
				Fields: []providers.Field{
					{Name: "network", Required: true, Refers: networks.name, Doc: "The external network."},
					{Name: "enable_snat", Type: providers.Boolean, Computed: true, Doc: "Whether outgoing traffic takes the router's address."},
					fixedIPsField("external_fixed_ips", "The router's addresses on the external network."),
				},
			},
			{Name: "distributed", Type: providers.Boolean, Computed: true, Doc: "Whether it runs on every compute node."},
			{Name: "ha", Type: providers.Boolean, Computed: true, Doc: "Whether it has standbys."},
			neutronZoneHints, neutronTags, neutronValueSpecs,
			{Name: "l3_agent_id", Unsupported: agentScheduling},
			{Name: "l3_agent_ids", Type: providers.List, Unsupported: agentScheduling},
		},
		Attributes: []providers.Attribute{
			neutronNameAttribute, neutronStatusAttribute, neutronAdminStateAttribute, neutronTenantAttribute,
			{Name: "external_gateway_info", Doc: "The gateway: network_id, enable_snat and external_fixed_ips."},
		},
		Links: func(p value.Value) providers.Links {
			gateway := p.Get("external_gateway_info")
			if gateway.IsNull() {
				return providers.Links{}
			}
			return providers.Links{
				Offers: []string{routingTopic},
				Awaits: []string{subnetsTopic(gateway.Get("network"))},
				Claims: addressClaims(gateway.Get("network"), gateway.Get("external_fixed_ips")),
			}
		},
	}, func(d regular) providers.Driver {
		d.resets = map[string]any{"external_gateway_info": value.Map()}
		return d
	})
}
