package openstack

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var floatingFixedAddress = providers.Field{
	Name: "fixed_ip_address", Computed: true, Clean: cleanIP, Cost: providers.Update,
	Doc: "The port's address to point at, if it has several.",
}

func floatingIPKind() *kind {
	withPort := []string{"port_id"}
	return regularKind(floatingIPs, providers.Kind{
		Type: "OS::Neutron::FloatingIP",
		Doc:  "An address on an external network that leads to a port.",
		Fields: []providers.Field{
			{Name: "floating_network", Aliases: []string{"floating_network_id"}, Required: true, Refers: networks.name, Doc: "The external network."},
			{Name: "floating_subnet", Refers: subnets.name, Clean: unsetIfEmpty, Doc: "The subnet to take the address from."},
			{Name: "floating_ip_address", Computed: true, Clean: cleanIP, Doc: "The address. Most clouds let only administrators choose."},
			{Name: "port_id", Refers: ports.name, Computed: true, Clean: unsetIfEmpty, Cost: providers.Update, Doc: "The port. If it is unset, an association or a server may give one."},
			floatingFixedAddress,
			{Name: "dns_name", Clean: cleanDNSName, Doc: "Its name in DNS."},
			{Name: "dns_domain", Clean: cleanDNSName, Doc: "The domain of that name, ending in a dot."},
			{Name: "value_specs", Type: providers.Map, Doc: neutronValueSpecs.Doc},
		},
		Attributes: []providers.Attribute{
			{Name: "floating_ip_address", Doc: "The address."},
			{Name: "floating_network_id", Doc: "The ID of the external network."},
			{Name: "port_id", Doc: "The ID of the port."},
			{Name: "fixed_ip_address", Follows: withPort, Doc: "The port's address that it points at."},
			{Name: "router_id", Follows: withPort, Doc: "The ID of the router that carries it."},
			neutronTenantAttribute,
		},
		Prepare: func(node *graph.Node) (value.Value, error) {
			if isSet(node, "fixed_ip_address") && !node.Properties.Has("port_id") {
				return node.Properties, faultAt(node, "fixed_ip_address", "property fixed_ip_address needs port_id")
			}
			return node.Properties, nil
		},
		Links: func(p value.Value) providers.Links {
			network := p.Get("floating_network")
			return providers.Links{
				Awaits: []string{routingTopic, subnetsTopic(network)},
				Claims: slices.Concat(claim("address", network, p.Get("floating_ip_address")), floatingTargetClaim(p)),
			}
		},
	}, func(d regular) providers.Driver {
		d.keys = map[string]string{"floating_subnet": "subnet_id"}
		d.resets = map[string]any{"port_id": nil}
		d.amend = func(_ context.Context, body, want, live value.Value) (value.Value, error) {
			if !live.IsNull() && want.Has("port_id") && (body.Has("port_id") || body.Has("fixed_ip_address")) {
				body = body.Merge(floatingTarget(want))
			}
			return body, nil
		}
		return floatingIPDriver{d}
	})
}

// floatingTarget returns the port and its address, which Neutron takes only together.
func floatingTarget(p value.Value) value.Value {
	return value.Null.With("port_id", p.Get("port_id")).With("fixed_ip_address", p.Get("fixed_ip_address"))
}

// floatingTargetClaim stands for the rule that one floating IP at a time points at an address.
func floatingTargetClaim(p value.Value) []string {
	return claim("floating target", p.Get("port_id"), value.List(p.Get("fixed_ip_address")))
}

type floatingIPDriver struct{ regular }

// Read never gives a reason to replace the object, which would lose an address that the world knows.
func (d floatingIPDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	object, err := d.regular.Read(ctx, have, fresh)
	object.Status = providers.Ready
	object.Properties = object.Properties.Without("floating_subnet", "value_specs")
	return object, err
}

func novaFloatingIPKind() *kind {
	return regularKind(floatingIPs, providers.Kind{
		Type: "OS::Nova::FloatingIP",
		Doc:  "The old form of OS::Neutron::FloatingIP.",
		Fields: []providers.Field{
			{Name: "pool", Refers: networks.name, Computed: true, Clean: unsetIfEmpty, Doc: "The external network; by default, the only one."},
		},
		Attributes: []providers.Attribute{
			{Name: "ip", Doc: "The address."},
			{Name: "pool", Doc: "The ID of the external network."},
		},
		Links: func(p value.Value) providers.Links {
			return providers.Links{Awaits: []string{routingTopic, subnetsTopic(p.Get("pool"))}}
		},
	}, func(d regular) providers.Driver {
		d.keys = map[string]string{"pool": "floating_network_id"}
		d.amend = func(ctx context.Context, body, want, live value.Value) (value.Value, error) {
			if !live.IsNull() || want.Has("pool") {
				return body, nil
			}
			id, err := d.s.onlyExternalNetwork(ctx)
			return body.With("floating_network_id", value.String(id)), err
		}
		return novaFloatingIPDriver{floatingIPDriver{d}}
	})
}

type novaFloatingIPDriver struct{ floatingIPDriver }

func (d novaFloatingIPDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	object, err := d.floatingIPDriver.Read(ctx, have, fresh)
	live := object.Attributes.Get("show")
	object.Attributes = object.Attributes.With("ip", live.Get("floating_ip_address")).With("pool", live.Get("floating_network_id"))
	return object, err
}

func (s *session) onlyExternalNetwork(ctx context.Context) (string, error) {
	found, err := s.list(ctx, networks, url.Values{"router:external": {"true"}})
	if err != nil {
		return "", err
	}
	found = slices.DeleteFunc(found, func(network value.Value) bool { return !network.Get("router:external").Bool() })
	if len(found) != 1 {
		return "", fmt.Errorf("the cloud has %d external networks; set property pool", len(found))
	}
	return networks.idOf(found[0]), nil
}
