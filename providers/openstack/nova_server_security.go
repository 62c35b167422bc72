package openstack

import (
	"context"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// A server's security groups are read and set on its ports, since Nova shows only names, which repeat.

// groupsOf returns a server's groups, each once. Two names can stand for one, and Neutron refuses a repeat.
func groupsOf(p value.Value) value.Value {
	return value.Strings(distinct(texts(p.Get("security_groups")))...)
}

// exposure is a port that should have the server's groups, and what it has in their place.
type exposure struct {
	port, groups value.Value
}

// exposures returns the ports made for a server that do not have its security groups.
func (d serverDriver) exposures(ctx context.Context, server providers.Instance, attached []value.Value, fresh providers.Freshness) ([]exposure, error) {
	nics, automatic := nicsOf(server.Properties)
	paired, _ := pairPorts(nics, attached, servesIn(server))
	if automatic && len(attached) > 0 {
		// Nova made one port at boot. Any other was attached later, by someone else.
		nics = []value.Value{value.Null.With("network", value.Null)}
		paired, _ = pairPorts(nics, attached, func(_, _ value.Value) bool { return true })
	}
	var found []exposure
	for i, port := range paired {
		if port.IsNull() || hasOwnSecurity(nics[i]) {
			continue
		}
		groups, differ, err := d.strayGroups(ctx, server.Properties.Get("security_groups"), port, fresh)
		if err != nil {
			return nil, err
		}
		if differ {
			found = append(found, exposure{port, groups})
		}
	}
	return found, nil
}

func hasOwnSecurity(nic value.Value) bool {
	specs := nic.Get(nicExtras).Get("value_specs")
	return nic.Has("port") || turnsSecurityOff(nic) || specs.Has("security_groups") || specs.Has("port_security_enabled")
}

// strayGroups returns a port's groups, and whether they differ from the wanted ones, or else the default one.
func (d serverDriver) strayGroups(ctx context.Context, wanted, port value.Value, fresh providers.Freshness) (groups value.Value, differ bool, err error) {
	groups = port.Get("security_groups")
	switch {
	case !port.Has("security_groups"):
		return groups, false, nil
	case isUnfiltered(port):
		network, err := d.portDriver().related(ctx, networks, port.Get("network_id"), fresh)
		return value.Strings("(port security is off)"), !wanted.IsEmpty() || network.Get("port_security_enabled").Bool(), err
	case groups.IsEmpty():
		return value.Strings("(none)"), true, nil
	case !wanted.IsEmpty():
		return groups, !sameMembers(wanted, groups), nil
	case groups.Len() > 1:
		return groups, true, nil
	}
	group, err := d.read(ctx, securityGroups, groups.Index(0).Text(), fresh)
	return groups, group.Get("name").Text() != "default", ignoreGone(err)
}

func isUnfiltered(port value.Value) bool {
	return port.Get("port_security_enabled").Equal(value.Bool(false))
}

func (d serverDriver) liveGroups(ctx context.Context, have providers.Instance, attached []value.Value, fresh providers.Freshness) (value.Value, error) {
	found, err := d.exposures(ctx, have, attached, fresh)
	if len(found) == 0 {
		return have.Properties.Get("security_groups"), err
	}
	return found[0].groups, nil
}

func (d serverDriver) setSecurityGroups(ctx context.Context, want providers.Instance) error {
	attached, err := d.attachedPorts(ctx, want.ID)
	if err != nil {
		return err
	}
	found, err := d.exposures(ctx, want, attached, providers.Freshness{})
	for _, e := range found {
		port, changed := asPort(want, value.Null, ports.idOf(e.port)), []string{"security_groups"}
		if isUnfiltered(e.port) {
			port.Properties, changed = port.Properties.With("port_security_enabled", value.Bool(true)), append(changed, "port_security_enabled")
		}
		if err := d.portDriver().change(ctx, port, port, changed, e.port); err != nil {
			return err
		}
	}
	return err
}
