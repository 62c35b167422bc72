package openstack

import (
	"context"
	"net/url"
	"slices"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// interfacesOf returns a server's interfaces, which have the IDs of their ports. Tags need 2.49.
func interfacesOf(server string) collection {
	c := collection{noun: "interface", service: nova.at("2.49"), path: []string{"os-interface"}, one: "interfaceAttachment", many: "interfaceAttachments", idKey: "port_id"}
	return c.under(servers, server)
}

// bootNICs makes a new server's inline ports, and returns its networks as Nova takes them.
func (d serverDriver) bootNICs(ctx context.Context, want providers.Instance) (value.Value, error) {
	nics, automatic := nicsOf(want.Properties)
	switch {
	case automatic:
		return value.String("auto"), nil
	case len(nics) == 0:
		return value.String("none"), nil
	case slices.ContainsFunc(nics, isInline):
		if err := d.deleteLeftovers(ctx, want); err != nil {
			return value.Null, err
		}
	}
	requests := make([]value.Value, len(nics))
	for i, nic := range nics {
		port, err := d.portFor(ctx, want, nic, i)
		if err != nil {
			return value.Null, err
		}
		requests[i] = filled(map[string]any{"port": port, "tag": nic.Get("tag")})
		if port == "" {
			requests[i] = filled(map[string]any{"uuid": nic.Get("network"), "fixed_ip": nic.Get("fixed_ip"), "tag": nic.Get("tag")})
		}
	}
	return value.List(requests...), nil
}

// portFor returns the port to give Nova for a NIC, or nothing if Nova is to make it.
func (d serverDriver) portFor(ctx context.Context, want providers.Instance, nic value.Value, index int) (string, error) {
	if isInline(nic) {
		return d.createInlinePort(ctx, want, nic, index)
	}
	return text(nic.Get("port")), nil
}

func heldBy(server string, all []value.Value) (held []value.Value) {
	for _, port := range all {
		if port.Get("device_id").Text() == server {
			held = append(held, port)
		}
	}
	return held
}

func (d serverDriver) attachedPorts(ctx context.Context, id string) ([]value.Value, error) {
	server, err := d.get(ctx, servers, id)
	if err != nil {
		return nil, err
	}
	return d.portsOf(ctx, server)
}

// portsOf asks again if Neutron and Nova disagree, since a port that is missed would be made a second time.
func (d serverDriver) portsOf(ctx context.Context, server value.Value) (held []value.Value, _ error) {
	for range 2 {
		all, err := d.list(ctx, ports, url.Values{"device_id": {servers.idOf(server)}})
		if err != nil {
			return nil, err
		}
		if next := heldBy(servers.idOf(server), all); len(next) >= len(held) {
			held = next
		}
		if agrees(server, held) {
			break
		}
	}
	return held, nil
}

// agrees reports whether Nova shows the addresses of just these ports.
func agrees(server value.Value, held []value.Value) bool {
	return sameMembers(pluck(value.List(held...), "mac_address"), pluck(value.List(novaAddresses(server)...), addressMAC))
}

// readPorts returns a server's ports. The shared listing may be older than the server's last
// change, so it is believed only if it agrees with Nova.
func (d serverDriver) readPorts(ctx context.Context, server value.Value, fresh providers.Freshness) ([]value.Value, error) {
	held, err := d.readListed(ctx, ports, selector{"device_id", servers.idOf(server)}, fresh)
	if err != nil || held != nil && agrees(server, held) {
		return held, err
	}
	return d.portsOf(ctx, server)
}

func sameMembers(a, b value.Value) bool {
	return (&providers.Field{Unordered: true}).Same(a, b)
}

// liveNICs returns the applied NICs that still have a port, and one for each port besides.
func (d serverDriver) liveNICs(ctx context.Context, have providers.Instance, attached []value.Value, fresh providers.Freshness) (value.Value, error) {
	nics, automatic := nicsOf(have.Properties)
	if len(attached) == 0 && (automatic || len(nics) == 0) {
		return value.List(wholeNIC(value.Of(map[string]any{"allocate_network": "none"}))), nil
	}
	if automatic {
		return have.Properties.Get("networks"), nil
	}
	paired, spare := pairPorts(nics, attached, servesIn(have))
	var live []value.Value
	for i, nic := range nics {
		port := paired[i]
		if port.IsNull() {
			continue
		}
		if nic.Has(nicExtras) {
			nic = nic.With(nicExtras, d.liveExtras(have, nic, port))
		}
		if pointed, err := d.isPointedAt(ctx, nic, port, fresh); err != nil {
			return value.Null, err
		} else if !pointed {
			nic = nic.Without("floating_ip")
		}
		live = append(live, wholeNIC(nic))
	}
	for _, port := range spare {
		live = append(live, wholeNIC(value.Null.With("port", port.Get("id"))))
	}
	return value.List(live...), nil
}

// wholeNIC gives a live NIC every key, since one that is missing would match any value.
func wholeNIC(nic value.Value) value.Value {
	for _, field := range nicField.Fields {
		nic = nic.With(field.Name, nic.Get(field.Name))
	}
	return nic
}

// isPointedAt reports whether the NIC has a floating IP, and that leads to the port.
func (d serverDriver) isPointedAt(ctx context.Context, nic, port value.Value, fresh providers.Freshness) (bool, error) {
	if !nic.Has("floating_ip") {
		return false, nil
	}
	ip, err := d.read(ctx, floatingIPs, text(nic.Get("floating_ip")), fresh)
	return ip.Get("port_id").Equal(port.Get("id")), ignoreGone(err)
}

// rewire gives a server the interfaces that it wants, and keeps every port that still serves.
func (d serverDriver) rewire(ctx context.Context, have, want providers.Instance) error {
	attached, err := d.attachedPorts(ctx, have.ID)
	if err != nil {
		return err
	}
	oldNICs, wasAutomatic := nicsOf(have.Properties)
	nics, automatic := nicsOf(want.Properties)
	if automatic && wasAutomatic && len(attached) > 0 {
		return nil
	}
	served := map[string]value.Value{} // the NIC that each port was attached for
	oldPorts, _ := pairPorts(oldNICs, attached, servesIn(have))
	for i, port := range oldPorts {
		served[ports.idOf(port)] = oldNICs[i]
	}
	paired, spare := pairPorts(nics, attached, func(nic, port value.Value) bool {
		old, known := served[ports.idOf(port)]
		return servesIn(have)(nic, port) && (!known || old.Get("tag").Equal(nic.Get("tag")) && (nic.Has("port") || !old.Has("port")))
	})

	for _, port := range spare {
		if err := d.unplug(ctx, have, served[ports.idOf(port)], port); err != nil {
			return err
		}
	}
	if automatic {
		_, err := d.create(ctx, interfacesOf(have.ID), value.Map())
		return err
	}
	for i, nic := range nics {
		if err := d.plug(ctx, want, served[ports.idOf(paired[i])], nic, paired[i], i); err != nil {
			return err
		}
	}
	return nil
}

// plug makes a NIC true. port is null if it has none yet, and otherwise served the NIC old.
func (d serverDriver) plug(ctx context.Context, server providers.Instance, old, nic, port value.Value, index int) (err error) {
	if port.IsNull() {
		port, err = d.attach(ctx, server, nic, index)
	} else {
		err = d.updateExtras(ctx, server, old, nic, port)
	}
	if err == nil && !old.Get("floating_ip").Equal(nic.Get("floating_ip")) {
		err = d.unpoint(ctx, old, port)
	}
	if err != nil || !nic.Has("floating_ip") {
		return err
	}
	if pointed, err := d.isPointedAt(ctx, nic, port, providers.Freshness{}); pointed || err != nil {
		return err
	}
	return d.update(ctx, floatingIPs, text(nic.Get("floating_ip")), filled(map[string]any{"port_id": port.Get("id"), "fixed_ip_address": nic.Get("fixed_ip")}))
}

func (d serverDriver) attach(ctx context.Context, server providers.Instance, nic value.Value, index int) (value.Value, error) {
	if isInline(nic) {
		if err := d.deleteLeftovers(ctx, server); err != nil {
			return value.Null, err
		}
	}
	port, err := d.portFor(ctx, server, nic, index)
	if err != nil {
		return value.Null, err
	}
	request := filled(map[string]any{"port_id": port, "tag": nic.Get("tag")})
	if port == "" {
		request = request.With("net_id", nic.Get("network"))
		if nic.Has("fixed_ip") {
			request = request.With("fixed_ips", value.List(value.Null.With("ip_address", nic.Get("fixed_ip"))))
		}
	}
	c := interfacesOf(server.ID)
	made, err := d.create(ctx, c, request)
	if err != nil {
		return value.Null, err
	}
	return d.get(ctx, ports, c.idOf(made))
}

// unpoint takes the NIC's floating IP off the port, if it is still there.
func (d serverDriver) unpoint(ctx context.Context, nic, port value.Value) error {
	if pointed, err := d.isPointedAt(ctx, nic, port, providers.Freshness{}); !pointed {
		return err
	}
	return d.update(ctx, floatingIPs, text(nic.Get("floating_ip")), value.Null.With("port_id", value.Null))
}

// unplug detaches a port and waits for that. Nova deletes a port that it made, and we an inline one.
func (d serverDriver) unplug(ctx context.Context, server providers.Instance, nic, port value.Value) error {
	id := ports.idOf(port)
	if err := d.unpoint(ctx, nic, port); err != nil {
		return err
	}
	if err := d.remove(ctx, interfacesOf(server.ID), id); err != nil {
		return err
	}
	err := await(ctx, "the detachment of port "+id, func() (bool, error) {
		if live, err := d.get(ctx, ports, id); ignoreGone(err) != nil || live.Get("device_id").Text() == server.ID {
			return false, err
		}
		live, err := d.get(ctx, servers, server.ID)
		return !slices.ContainsFunc(novaAddresses(live), func(a value.Value) bool { return a.Get(addressMAC).Equal(port.Get("mac_address")) }), err
	})
	if err != nil || !isInlinePortOf(port, server) {
		return err
	}
	return d.remove(ctx, ports, id)
}

// releaseNICs unplugs the NICs that hold any of the claims.
func (d serverDriver) releaseNICs(ctx context.Context, have providers.Instance, server value.Value, claims []string) error {
	nics, _ := nicsOf(have.Properties)
	attached, err := d.portsOf(ctx, server)
	if err != nil {
		return err
	}
	paired, _ := pairPorts(nics, attached, servesIn(have))
	for i, port := range paired {
		if !port.IsNull() && hasAny(claims, nicClaims(nics[i])...) {
			if err := d.unplug(ctx, have, nics[i], port); err != nil {
				return err
			}
		}
	}
	return nil
}
