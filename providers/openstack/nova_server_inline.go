package openstack

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// lineageLength is the part of a mark that comes before the stack's ID and the random token.
const lineageLength = 8 + 1 + 8 + 1

// inlineMark returns the mark of a server's inline ports. The token is the server's own. Before it
// stands a hash that every server made for the same resource of the same stack shares, and no other,
// so that a port left by a crash, or by a server deleted by hand, is still known to be ours.
func inlineMark(server providers.Instance) providers.Mark {
	if server.Mark == "" {
		return ""
	}
	lineage := sha256.Sum256([]byte(server.Stack.ID + "/" + server.Name))
	return providers.Mark(fmt.Sprintf("%x.%x.", lineage[:4], lineage[4:8])) + server.Mark[lineageLength:]
}

func isInlinePortOf(port value.Value, server providers.Instance) bool {
	if slices.Contains(texts(server.Private.Get(inheritedPortsNote)), ports.idOf(port)) {
		return true
	}
	mark := describedMark(port)
	return mark != "" && server.Mark != "" && mark[lineageLength:] == server.Mark[lineageLength:]
}

func (d serverDriver) portDriver() portDriver { return inlinePortKind.driver(d.session).(portDriver) }

// inlinePorts returns the ports that were made for a server, unless something else has taken them since.
func (d serverDriver) inlinePorts(ctx context.Context, server providers.Instance) ([]value.Value, error) {
	token := server.Mark[min(lineageLength, len(server.Mark)):]
	all, err := d.readMentioning(ctx, ports, time.Now(), append(texts(server.Private.Get(inheritedPortsNote)), string(token))...)
	return slices.DeleteFunc(all, func(port value.Value) bool {
		holder := port.Get("device_id").Text()
		return !isInlinePortOf(port, server) || holder != "" && holder != server.ID
	}), err
}

func (d serverDriver) deleteInlinePorts(ctx context.Context, server providers.Instance) error {
	own, err := d.inlinePorts(ctx, server)
	for _, port := range own {
		if err := d.remove(ctx, ports, ports.idOf(port)); err != nil {
			return err
		}
	}
	return err
}

// deleteLeftovers deletes the unused inline ports of this server and its forebears, which may hold addresses that it needs.
func (d serverDriver) deleteLeftovers(ctx context.Context, server providers.Instance) error {
	lineage := inlineMark(server)[:lineageLength]
	all, err := d.readMentioning(ctx, ports, time.Now(), string(lineage))
	for _, port := range all {
		if mark := describedMark(port); mark != "" && mark[:lineageLength] == lineage && port.Get("device_id").IsEmpty() {
			if err := d.remove(ctx, ports, ports.idOf(port)); err != nil {
				return err
			}
		}
	}
	return err
}

// asPort returns an inline port as the port driver takes it.
func asPort(server providers.Instance, nic value.Value, id string) providers.Instance {
	p := nic.Get(nicExtras)
	if groups := groupsOf(server.Properties); !groups.IsEmpty() && !turnsSecurityOff(nic) {
		p = p.With("security_groups", groups)
	}
	return providers.Instance{ID: id, Mark: inlineMark(server), Properties: p}
}

func turnsSecurityOff(nic value.Value) bool {
	return nic.Get(nicExtras).Get("port_security_enabled").Equal(value.Bool(false))
}

// createInlinePort makes the port for a server's NIC, under the name that Heat gives it.
func (d serverDriver) createInlinePort(ctx context.Context, server providers.Instance, nic value.Value, index int) (string, error) {
	network := nic.Get("network")
	if network.IsNull() {
		subnet, err := d.get(ctx, subnets, text(nic.Get("subnet")))
		if err != nil {
			return "", err
		}
		network = subnet.Get("network_id")
	}
	port := asPort(server, nic, "")
	p := port.Properties.With("name", value.String(fmt.Sprintf("%s-port-%d", server.Name, index))).With("network", network)
	if address := filled(map[string]any{"subnet": nic.Get("subnet"), "ip_address": nic.Get("fixed_ip")}); p.Get("no_fixed_ips").Bool() {
		p = p.With("fixed_ips", value.List())
	} else if !address.IsEmpty() {
		p = p.With("fixed_ips", value.List(address))
	}
	port.Properties = p
	receipt, err := d.portDriver().Create(ctx, port)
	return receipt.ID, err
}

// liveExtras returns a NIC's extra properties as its inline port has them.
func (d serverDriver) liveExtras(server providers.Instance, nic, port value.Value) value.Value {
	extras, live := nic.Get(nicExtras), d.portDriver().observe(asPort(server, nic, ports.idOf(port)), port).Properties
	for _, field := range nicExtraFields {
		if live.Has(field.Name) {
			extras = extras.With(field.Name, live.Get(field.Name))
		}
	}
	return extras
}

// updateExtras moves an inline port from what one NIC asked of it to what another does.
func (d serverDriver) updateExtras(ctx context.Context, server providers.Instance, old, nic, port value.Value) error {
	if !isInlinePortOf(port, server) || !old.Has(nicExtras) && !nic.Has(nicExtras) {
		return nil
	}
	want, live := asPort(server, nic, ports.idOf(port)), d.liveExtras(server, nic, port)
	var changed []string
	for i := range nicExtraFields {
		field := &nicExtraFields[i]
		if !want.Properties.Has(field.Name) && field.Default != nil {
			want.Properties = want.Properties.With(field.Name, value.Of(field.Default))
		}
		wanted := want.Properties.Get(field.Name)
		dropped := wanted.IsNull() && old.Get(nicExtras).Has(field.Name)
		if dropped || live.Has(field.Name) && !field.Satisfies(wanted, live.Get(field.Name)) {
			changed = append(changed, field.Name)
		}
	}
	return d.portDriver().change(ctx, asPort(server, old, want.ID), want, changed, port)
}
