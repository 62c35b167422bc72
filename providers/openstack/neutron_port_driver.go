package openstack

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

type portDriver struct{ regular }

func newPortDriver(base regular) providers.Driver {
	base.keys = map[string]string{"no_fixed_ips": ""}
	base.resets = map[string]any{"dns_name": "", "security_groups": nil, "port_security_enabled": nil}
	base.amend = func(ctx context.Context, body, want, live value.Value) (value.Value, error) {
		if live.IsNull() {
			return body, nil
		}
		return portDriver{base}.completeSecurity(ctx, dropStrayDHCPOptions(body, live), want, live)
	}
	return portDriver{base}
}

// completeSecurity fills in the defaults that Neutron applies only to a new port, and keeps groups
// and port security in step: it refuses a port that has the one without the other.
func (d portDriver) completeSecurity(ctx context.Context, body, want, live value.Value) (value.Value, error) {
	const security, groups = "port_security_enabled", "security_groups"
	if body.Has(security) && body.Get(security).IsNull() {
		network, err := d.s.get(ctx, networks, live.Get("network_id").Text())
		if err != nil {
			return body, err
		}
		body = body.With(security, network.Get(security))
	}
	needsSecurity := !body.Get(groups).IsEmpty() || !body.Get("allowed_address_pairs").IsEmpty()
	if needsSecurity && !want.Has(security) && live.Has(security) {
		body = body.With(security, value.Bool(true))
	}

	wasOn := !live.Has(security) || live.Get(security).Bool()
	isOn := body.Get(security).Bool() || wasOn && !body.Has(security)
	if want.Has(groups) || want.Get("value_specs").Has(groups) || isOn == wasOn && !body.Has(groups) {
		return body, nil
	}
	if !isOn {
		return body.With(groups, value.List()), nil
	}
	id, err := d.s.lookup(ctx, securityGroups, "default")
	return body.With(groups, value.Strings(id)), err
}

// dropStrayDHCPOptions makes a list of options replace the live one. Neutron merges the two.
func dropStrayDHCPOptions(body, live value.Value) value.Value {
	const key = "extra_dhcp_opts"
	if !body.Has(key) {
		return body
	}
	options := body.Get(key).Items()
	for _, option := range live.Get(key).Items() {
		same := func(wanted value.Value) bool {
			return fulfils(wanted.Get("opt_name"), option.Get("opt_name")) && isIPv6Option(wanted) == isIPv6Option(option)
		}
		if !slices.ContainsFunc(options, same) {
			options = append(options, option.With("opt_value", value.Null))
		}
	}
	return body.With(key, value.List(options...))
}

func isIPv6Option(option value.Value) bool { return fulfils(option.Get("ip_version"), value.Int(6)) }

func (d portDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	live, err := d.s.read(ctx, ports, have.ID, fresh)
	if err != nil {
		return providers.Object{}, err
	}
	object := d.observe(have, live)
	if !have.Properties.Has("device_id") && !live.Get("device_id").IsEmpty() {
		// A server or a router has taken the port, and named it as it saw fit.
		object.Properties = object.Properties.Without("device_owner", "dns_name")
	}
	if have.Deleting {
		return object, nil
	}

	network, err := d.related(ctx, networks, live.Get("network_id"), fresh)
	if err != nil {
		return providers.Object{}, err
	}
	var itsSubnets, chosen []value.Value
	for _, fixed := range object.Properties.Get("fixed_ips").Items() {
		subnet, err := d.related(ctx, subnets, fixed.Get("subnet"), fresh)
		if err != nil {
			return providers.Object{}, err
		}
		itsSubnets = append(itsSubnets, subnet)
		if !isAutomatic(subnet) || asksFor(have.Properties.Get("fixed_ips"), fixed) {
			chosen = append(chosen, fixed)
		}
	}
	if object.Properties.Has("fixed_ips") {
		object.Properties = object.Properties.With("fixed_ips", value.List(chosen...))
	}
	object.Attributes = object.Attributes.With("network", network).With("subnets", value.List(itsSubnets...))
	return object, nil
}

// isAutomatic reports whether Neutron gives every port an address from the subnet, asked or not.
func isAutomatic(subnet value.Value) bool {
	return slices.ContainsFunc([]string{"ipv6_address_mode", "ipv6_ra_mode"}, func(key string) bool {
		mode := subnet.Get(key).Text()
		return mode == "slaac" || mode == "dhcpv6-stateless"
	})
}

func asksFor(wanted, fixed value.Value) bool {
	return slices.ContainsFunc(wanted.Items(), func(w value.Value) bool {
		return w.Get("subnet").Equal(fixed.Get("subnet")) || w.Get("ip_address").Equal(fixed.Get("ip_address"))
	})
}

// related returns a port's network or subnet, or null if the project may not see it.
// It comes from a shared listing if it can, since many ports have few of these between them.
func (d portDriver) related(ctx context.Context, c collection, id value.Value, fresh providers.Freshness) (value.Value, error) {
	itself := selector{c.idField(), id.Text()}
	found, err := d.s.readListed(ctx, c, itself, fresh)
	if err == nil && len(found) == 0 { // as for one that another project shares
		var l *listing
		if l, err = d.s.feedOf(c, url.Values{"id": {id.Text()}}).whole(ctx, cmp.Or(fresh.ListedSince, time.Now().Add(-nameMemory))); err == nil {
			found = l.pick(ctx, itself)
		}
	}
	if err != nil {
		return value.Null, err
	}
	if len(found) > 0 {
		return withoutMark(found[0]), nil
	}
	object, err := d.s.get(ctx, c, id.Text())
	if status := statusOf(err); status == http.StatusNotFound || status == http.StatusForbidden {
		return value.Null, nil
	}
	return withoutMark(object), err
}

// Release gives up addresses, so that the port can stay plugged in until its successor is ready.
// A MAC address goes only with the port.
func (d portDriver) Release(ctx context.Context, have providers.Instance, claims []string) error {
	network := have.Properties.Get("network")
	isClaimed := func(c []string) bool { return len(c) > 0 && slices.Contains(claims, c[0]) }
	if isClaimed(claim("mac", network, have.Properties.Get("mac_address"))) {
		return d.Delete(ctx, have)
	}
	live, err := d.s.get(ctx, ports, have.ID)
	if err != nil {
		return ignoreGone(err)
	}
	kept := slices.DeleteFunc(slices.Clone(live.Get("fixed_ips").Items()), func(fixed value.Value) bool {
		return isClaimed(claim("address", network, fixed.Get("ip_address")))
	})
	if len(kept) == live.Get("fixed_ips").Len() {
		return nil
	}

	// Neutron keeps an address while a floating IP points at it. Deleting the port would unbind that too.
	pointing, err := d.s.list(ctx, floatingIPs, url.Values{"port_id": {have.ID}})
	if err != nil {
		return err
	}
	for _, ip := range pointing {
		if ip.Get("port_id").Text() == have.ID && isClaimed(claim("address", network, ip.Get("fixed_ip_address"))) {
			if err := d.s.update(ctx, floatingIPs, floatingIPs.idOf(ip), value.Null.With("port_id", value.Null)); err != nil {
				return err
			}
		}
	}
	return d.s.update(ctx, ports, have.ID, value.Null.With("fixed_ips", value.List(kept...)))
}
