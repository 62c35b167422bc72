package openstack

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var loadBalancerKind = octaviaKind(loadBalancers, providers.Kind{
	Type: "OS::Octavia::LoadBalancer",
	Doc:  "An address whose traffic is spread over servers.",
	Fields: []providers.Field{
		neutronName, octaviaDescription,
		{Name: "vip_subnet", Doc: "The subnet that its address is on.", Required: true, Refers: subnets.name},
		{Name: "vip_address", Doc: "Its address. By default Neutron chooses.", Clean: cleanIP},
		{Name: "provider", Doc: "The Octavia driver that runs it."},
		{Name: "flavor", Doc: "Its Octavia flavor.", Refers: octaviaFlavors.name, Clean: unsetIfEmpty},
		{Name: "availability_zone", Doc: "Where to make it."},
		neutronAdminState, octaviaTenant,
	},
	Attributes: []providers.Attribute{
		{Name: "vip_address", Doc: "Its address."},
		{Name: "vip_port_id", Doc: "The port that has the address, for a floating IP to point at."},
		{Name: "vip_subnet_id", Doc: "The subnet of the address."},
		{Name: "flavor_id", Doc: "Its flavor."},
		{Name: "pools", Doc: "Its pools, each with its id."},
	},
	Links: func(p value.Value) providers.Links {
		return providers.Links{Claims: claim("address", p.Get("vip_subnet"), p.Get("vip_address"))}
	},
}, func(d octaviaDriver) providers.Driver { return loadBalancerDriver{d} })

type loadBalancerDriver struct{ octaviaDriver }

func (d loadBalancerDriver) Delete(ctx context.Context, have providers.Instance) error {
	balancer, err := d.s.get(ctx, loadBalancers, have.ID)
	switch {
	case err != nil:
		return ignoreGone(err)
	case provisioning(balancer) == "ERROR":
		return d.deleteWhole(ctx, have, balancer)
	}
	return d.octaviaDriver.Delete(ctx, have)
}

// Release frees the address, which goes only with the load balancer and all its parts.
func (d loadBalancerDriver) Release(ctx context.Context, have providers.Instance, _ []string) error {
	asked := false
	return await(ctx, "the deletion of load balancer "+have.ID, func() (bool, error) {
		balancer, err := d.s.get(ctx, loadBalancers, have.ID)
		switch status := provisioning(balancer); {
		case err != nil || status == "DELETED":
			return true, ignoreGone(err)
		case status == "PENDING_DELETE":
			return false, nil
		case asked:
			return false, fmt.Errorf("load balancer %s failed to delete, and is %s", have.ID, status)
		}
		asked = true
		return false, d.deleteWhole(ctx, have, balancer)
	})
}

// deleteWhole deletes a load balancer with its parts, if its own stack made them all.
func (d loadBalancerDriver) deleteWhole(ctx context.Context, have providers.Instance, balancer value.Value) error {
	if err := d.checkParts(ctx, have.Mark, balancer); err != nil {
		return err
	}
	r := loadBalancers.request(http.MethodDelete, have.ID)
	r.query = url.Values{"cascade": {"true"}}
	return inTurn(ctx, func() error {
		_, err := d.s.call(ctx, r)
		return ignoreGone(goneIf404(err))
	})
}

// checkParts fails if a load balancer or a pool has a part, however deep, that is not of the owner's stack.
func (d loadBalancerDriver) checkParts(ctx context.Context, owner providers.Mark, whole value.Value) error {
	for _, c := range []collection{listeners, pools, poolMembers.under(pools, pools.idOf(whole)), healthMonitors} {
		ids := texts(pluck(whole.Get(c.many), "id"))
		if id := text(whole.Get("healthmonitor_id")); c.one == healthMonitors.one && id != "" {
			ids = append(ids, id)
		}
		for _, id := range ids {
			part, err := d.s.get(ctx, c, id)
			switch mark := taggedMark(part); {
			case err != nil:
			case mark.Stack() != owner.Stack() || mark.StackID() != owner.StackID():
				err = fmt.Errorf("the load balancer has to go with all its parts, and %s %s is not this stack's", c.noun, id)
			case c.one == pools.one:
				err = d.checkParts(ctx, owner, part.Without("listeners"))
			}
			if ignoreGone(err) != nil {
				return err
			}
		}
	}
	return nil
}
