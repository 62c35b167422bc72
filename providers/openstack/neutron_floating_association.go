package openstack

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

func floatingAssociationKind() *kind {
	return &kind{
		Kind: providers.Kind{
			Type: "OS::Neutron::FloatingIPAssociation",
			Doc:  "Points a floating IP at a port.",
			Fields: []providers.Field{
				{Name: "floatingip_id", Required: true, Doc: "The ID of the floating IP."},
				{Name: "port_id", Required: true, Refers: ports.name, Cost: providers.Update, Doc: "The port."},
				floatingFixedAddress,
			},
			Links: func(p value.Value) providers.Links {
				return providers.Links{
					Awaits: []string{routingTopic},
					Claims: slices.Concat(claim("floating IP", p.Get("floatingip_id")), floatingTargetClaim(p)),
				}
			},
		},
		driver: func(s *session) providers.Driver { return floatingAssociationDriver{s, "floatingip_id", "port_id"} },
	}
}

func novaFloatingAssociationKind() *kind {
	return &kind{
		Kind: providers.Kind{
			Type: "OS::Nova::FloatingIPAssociation",
			Doc:  "Points a floating IP at the first IPv4 address of a server.",
			Fields: []providers.Field{
				{Name: "floating_ip", Required: true, Doc: "The ID of the floating IP."},
				{Name: "server_id", Required: true, Refers: servers.name, Cost: providers.Update, Doc: "The server."},
			},
			Links: func(p value.Value) providers.Links {
				return providers.Links{
					Awaits: []string{routingTopic},
					Claims: slices.Concat(claim("floating IP", p.Get("floating_ip")), claim("floating target", p.Get("server_id"))),
				}
			},
		},
		driver: func(s *session) providers.Driver { return floatingAssociationDriver{s, "floating_ip", "server_id"} },
	}
}

// floatingAssociationDriver uses the floating IP's ID as the association's.
type floatingAssociationDriver struct {
	s                    *session
	ipField, targetField string
}

// pointsAt returns the live properties: what the floating IP leads to, with null for nothing.
func (d floatingAssociationDriver) pointsAt(ctx context.Context, id string, fresh providers.Freshness) (value.Value, error) {
	ip, err := d.s.read(ctx, floatingIPs, id, fresh)
	if err != nil || d.targetField == "port_id" {
		return floatingTarget(ip), err
	}
	server := value.Null
	if portID := ip.Get("port_id"); !portID.IsNull() {
		port, err := d.s.read(ctx, ports, portID.Text(), fresh)
		if ignoreGone(err) != nil {
			return value.Null, err
		}
		if server = port.Get("device_id"); server.IsEmpty() {
			server = portID
		}
	}
	return value.Null.With(d.targetField, server), nil
}

func (d floatingAssociationDriver) holds(live, p value.Value) bool {
	return live.Get(d.targetField).Equal(p.Get(d.targetField))
}

func (d floatingAssociationDriver) Reserve(ctx context.Context, want providers.Instance) (value.Value, error) {
	ip := want.Properties.Get(d.ipField)
	live, err := d.pointsAt(ctx, text(ip), providers.Freshness{})
	target := live.Get(d.targetField)
	if !target.IsNull() && !d.holds(live, want.Properties) {
		err = notOurs(fmt.Sprintf("floating IP %s has an association with %s", ip.Text(), target.Text()))
	}
	return borrowed(!target.IsNull()), err
}

func (d floatingAssociationDriver) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	want.ID = text(want.Properties.Get(d.ipField))
	var err error
	if !isBorrowed(want) {
		_, err = d.Update(ctx, want, want, nil)
	}
	return receiptFor(want.ID, err)
}

func (d floatingAssociationDriver) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	id := text(want.Properties.Get(d.ipField))
	if live, err := d.pointsAt(ctx, id, providers.Freshness{}); !d.holds(live, want.Properties) {
		return nil, ignoreGone(err)
	}
	return []string{id}, nil
}

func (d floatingAssociationDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	live, err := d.pointsAt(ctx, have.ID, fresh)
	if err == nil && have.Deleting && (isBorrowed(have) || !d.holds(live, have.Properties)) {
		err = gonef("floating IP %s does not have this association", have.ID)
	}
	return providers.Object{Properties: live}, err
}

func (d floatingAssociationDriver) Update(ctx context.Context, have, want providers.Instance, _ []string) (providers.Receipt, error) {
	target := floatingTarget(want.Properties)
	if d.targetField == "server_id" {
		var err error
		if target, err = d.firstAddress(ctx, text(want.Properties.Get("server_id"))); err != nil {
			return providers.Receipt{}, refused(err)
		}
	}
	return providers.Receipt{}, d.s.update(ctx, floatingIPs, have.ID, target)
}

// firstAddress asks Nova, which knows the order of a server's interfaces.
func (d floatingAssociationDriver) firstAddress(ctx context.Context, server string) (value.Value, error) {
	attachments := collection{service: nova, path: []string{"os-interface"}, many: "interfaceAttachments"}
	interfaces, err := d.s.list(ctx, attachments.under(servers, server), nil)
	if err != nil {
		return value.Null, err
	}
	for _, attached := range interfaces {
		for _, fixed := range pluck(attached.Get("fixed_ips"), "ip_address").Items() {
			if address, err := netip.ParseAddr(fixed.Text()); err == nil && address.Is4() {
				return floatingTarget(attached.With("fixed_ip_address", fixed)), nil
			}
		}
	}
	return value.Null, errors.New("the server has no IPv4 address to point at")
}

func (d floatingAssociationDriver) Delete(ctx context.Context, have providers.Instance) error {
	have.Deleting = true
	if _, err := d.Read(ctx, have, providers.Freshness{}); err != nil {
		return ignoreGone(err)
	}
	return d.s.update(ctx, floatingIPs, have.ID, value.Null.With("port_id", value.Null))
}
