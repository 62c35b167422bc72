package openstack

import (
	"context"
	"fmt"
	"strings"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

func routerGatewayKind() *kind {
	return &kind{
		Kind: providers.Kind{
			Type: "OS::Neutron::RouterGateway",
			Doc:  "The old way to give a router its external_gateway_info.",
			Fields: []providers.Field{
				{Name: "router_id", Required: true, Refers: routers.name, Doc: "The router."},
				{Name: "network", Aliases: []string{"network_id"}, Required: true, Refers: networks.name, Cost: providers.Update, Doc: "The external network."},
			},
			Links: func(p value.Value) providers.Links {
				router := p.Get("router_id")
				return providers.Links{
					Offers: []string{routingTopic, gatewayTopic(router)},
					Awaits: []string{interfacesTopic(router), subnetsTopic(p.Get("network"))},
					Claims: claim("gateway", router),
				}
			},
		},
		driver: func(s *session) providers.Driver { return routerGatewayDriver{s} },
	}
}

// routerGatewayDriver spells IDs as Heat does: ROUTER:NETWORK.
type routerGatewayDriver struct{ s *session }

func gatewayID(p value.Value) string { return text(p.Get("router_id")) + ":" + text(p.Get("network")) }

func (d routerGatewayDriver) network(ctx context.Context, id string, fresh providers.Freshness) (value.Value, error) {
	router, _, _ := strings.Cut(id, ":")
	live, err := d.s.read(ctx, routers, router, fresh)
	return live.Get("external_gateway_info").Get("network_id"), err
}

func (d routerGatewayDriver) set(ctx context.Context, p, gateway value.Value) error {
	return d.s.update(ctx, routers, text(p.Get("router_id")), value.Null.With("external_gateway_info", gateway))
}

func (d routerGatewayDriver) Reserve(ctx context.Context, want providers.Instance) (value.Value, error) {
	network, err := d.network(ctx, gatewayID(want.Properties), providers.Freshness{})
	if !network.IsNull() && !network.Equal(want.Properties.Get("network")) {
		err = notOurs(fmt.Sprintf("router %s has a gateway on network %s", want.Properties.Get("router_id").Text(), network.Text()))
	}
	return borrowed(!network.IsNull()), err
}

func (d routerGatewayDriver) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	var err error
	if !isBorrowed(want) {
		_, err = d.Update(ctx, want, want, nil)
	}
	return receiptFor(gatewayID(want.Properties), err)
}

func (d routerGatewayDriver) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	id := gatewayID(want.Properties)
	if network, err := d.network(ctx, id, providers.Freshness{}); !network.Equal(want.Properties.Get("network")) {
		return nil, ignoreGone(err)
	}
	return []string{id}, nil
}

func (d routerGatewayDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	network, err := d.network(ctx, have.ID, fresh)
	if err == nil && (network.IsNull() || have.Deleting && (isBorrowed(have) || !network.Equal(have.Properties.Get("network")))) {
		err = gonef("the router does not have this gateway")
	}
	return providers.Object{Properties: value.Null.With("network", network)}, err
}

func (d routerGatewayDriver) Update(ctx context.Context, _, want providers.Instance, _ []string) (providers.Receipt, error) {
	return providers.Receipt{}, d.set(ctx, want.Properties, value.Null.With("network_id", want.Properties.Get("network")))
}

func (d routerGatewayDriver) Delete(ctx context.Context, have providers.Instance) error {
	have.Deleting = true
	if _, err := d.Read(ctx, have, providers.Freshness{}); err != nil {
		return ignoreGone(err)
	}
	return d.set(ctx, have.Properties, value.Map())
}
