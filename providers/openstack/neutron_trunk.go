package openstack

import (
	"context"
	"net/http"
	"slices"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var trunkSubPorts = providers.Field{
	Name: "sub_ports", Type: providers.List, Unordered: true, Cost: providers.Update, Doc: "The ports that it carries, tagged.",
	Item: &providers.Field{Type: providers.Map, Fields: []providers.Field{
		{Name: "port", Required: true, Refers: ports.name, Doc: "The port."},
		{Name: "segmentation_type", Required: true, Allowed: []string{"vlan"}, Doc: "The sort of tag."},
		{Name: "segmentation_id", Type: providers.Integer, Required: true, Clean: inRange(1, 4094), Doc: "The VLAN ID that the server sees."},
	}},
}

func trunkKind() *kind {
	return regularKind(trunks, providers.Kind{
		Type: "OS::Neutron::Trunk",
		Doc:  "Carries several networks to a server over one port.",
		Fields: []providers.Field{
			neutronName, neutronDescription,
			{Name: "port", Required: true, Refers: ports.name, Doc: "The parent port, which the server uses."},
			trunkSubPorts,
			{Name: "admin_state_up", Type: providers.Boolean, Default: true, Cost: providers.Update, Doc: "Whether its ports can be changed."},
		},
		Attributes: []providers.Attribute{{Name: "port_id", Doc: "The ID of the parent port. A server that uses this waits for the trunk."}},
		Links: func(p value.Value) providers.Links {
			claims := claim("trunk port", p.Get("port"))
			for _, sub := range p.Get("sub_ports").Items() {
				claims = append(claims, claim("trunk port", sub.Get("port"))...)
			}
			return providers.Links{Claims: claims}
		},
	}, func(d regular) providers.Driver { return trunkDriver{d} })
}

type trunkDriver struct{ regular }

func (d trunkDriver) Update(ctx context.Context, have, want providers.Instance, changed []string) (providers.Receipt, error) {
	live, err := d.s.get(ctx, trunks, have.ID)
	if err != nil {
		return providers.Receipt{}, err
	}
	if i := slices.Index(changed, "sub_ports"); i >= 0 {
		changed = slices.Delete(slices.Clone(changed), i, i+1)
		// A trunk that is down refuses changes to its ports.
		if !live.Get("admin_state_up").Bool() {
			changed = append(changed, "admin_state_up")
			err = d.s.update(ctx, trunks, have.ID, value.Null.With("admin_state_up", value.Bool(true)))
		}
		if err == nil {
			err = d.setSubPorts(ctx, live, want.Properties.Get("sub_ports"))
		}
	}
	if err == nil {
		err = d.change(ctx, have, want, changed, live)
	}
	return providers.Receipt{}, err
}

func (d trunkDriver) setSubPorts(ctx context.Context, live, want value.Value) error {
	put := func(action string, subPorts []value.Value) error {
		if len(subPorts) == 0 {
			return nil
		}
		body := value.Null.With("sub_ports", toWire(&trunkSubPorts, value.List(subPorts...)))
		_, err := d.s.call(ctx, trunks.request(http.MethodPut, trunks.idOf(live), action).with(body))
		return err
	}
	missing, extra := trunkSubPorts.Unmatched(want, fromWire(&trunkSubPorts, live.Get("sub_ports")), true)
	if err := put("remove_subports", extra); err != nil {
		return err
	}
	return put("add_subports", missing)
}
