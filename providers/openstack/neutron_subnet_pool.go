package openstack

import (
	"context"
	"errors"
	"math"
	"net/http"
	"net/netip"
	"slices"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

func subnetPoolKind() *kind {
	length := func(name, doc string) providers.Field {
		return providers.Field{Name: name, Type: providers.Integer, Computed: true, Clean: inRange(0, 128), Cost: providers.Update, Doc: doc}
	}
	return regularKind(subnetPools, providers.Kind{
		Type: "OS::Neutron::SubnetPool",
		Doc:  "Address ranges that subnets are cut from.",
		Fields: []providers.Field{
			neutronName,
			{
				Name: "prefixes", Type: providers.List, Required: true, Item: &providers.Field{Clean: cleanNetworkCIDR},
				Clean: cleanPoolPrefixes, Unordered: true, Cost: providers.Update, Doc: "The ranges. One can be taken away only while no subnet uses it.",
			},
			length("default_prefixlen", "The prefix length of a subnet that asks for none."),
			length("min_prefixlen", "The shortest prefix that a subnet may have."),
			length("max_prefixlen", "The longest prefix that a subnet may have."),
			{Name: "default_quota", Type: providers.Integer, Computed: true, Clean: inRange(0, math.MaxInt32), Cost: providers.Update, Doc: "How much one project may take: addresses for IPv4, /64s for IPv6."},
			{Name: "address_scope", Refers: addressScopes.name, Clean: unsetIfEmpty, Cost: providers.Update, Doc: "The address scope that it is in."},
			{Name: "is_default", Type: providers.Boolean, Default: false, Cost: providers.Update, Doc: "Whether it is the cloud's default pool."},
			{Name: "shared", Type: providers.Boolean, Computed: true, Doc: "Whether every project can use it."},
			neutronTenant, neutronTags,
		},
		Prepare: func(node *graph.Node) (value.Value, error) {
			var shorter string
			for _, name := range []string{"min_prefixlen", "default_prefixlen", "max_prefixlen"} {
				length := node.Properties.Get(name).Int()
				if length == 0 {
					continue
				}
				if length < node.Properties.Get(shorter).Int() {
					return node.Properties, faultAt(node, name, "property %s is below %s", name, shorter)
				}
				shorter = name
			}
			return node.Properties, nil
		},
	}, func(d regular) providers.Driver {
		d.amend = d.removeStrayPrefixes
		return d
	})
}

// removeStrayPrefixes shrinks a pool ahead of an update, which can only grow it.
func (d regular) removeStrayPrefixes(ctx context.Context, body, _, live value.Value) (value.Value, error) {
	if !body.Has("prefixes") || live.IsNull() {
		return body, nil
	}
	var stray []string
	for _, prefix := range prefixesOf(live.Get("prefixes")) {
		stray = appendUncovered(stray, prefix, prefixesOf(body.Get("prefixes")))
	}
	if len(stray) == 0 {
		return body, nil
	}
	// A pool may not be left empty, even for a moment.
	for _, step := range []struct {
		action   string
		prefixes any
	}{{"add_prefixes", body.Get("prefixes")}, {"remove_prefixes", stray}} {
		r := subnetPools.request(http.MethodPut, subnetPools.idOf(live), step.action)
		if _, err := d.s.call(ctx, r.with(map[string]any{"prefixes": step.prefixes})); err != nil {
			return body, err
		}
	}
	return body, nil
}

func prefixesOf(list value.Value) (prefixes []netip.Prefix) {
	for _, item := range texts(list) {
		if prefix, err := netip.ParsePrefix(item); err == nil {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}

// cleanPoolPrefixes merges ranges that touch, as Neutron does.
func cleanPoolPrefixes(list value.Value) (value.Value, error) {
	prefixes := prefixesOf(list)
	if len(prefixes) == 0 {
		return list, errors.New("it needs at least one range")
	}
	slices.SortFunc(prefixes, netip.Prefix.Compare)
	var merged []netip.Prefix
	for _, next := range prefixes {
		for len(merged) > 0 {
			last := merged[len(merged)-1]
			if last.Overlaps(next) {
				next = last
			} else if parent := parentPrefix(next); last.Bits() == next.Bits() && parentPrefix(last) == parent {
				next = parent
			} else {
				break
			}
			merged = merged[:len(merged)-1]
		}
		merged = append(merged, next)
	}
	cleaned := make([]string, len(merged))
	for i, prefix := range merged {
		cleaned[i] = prefix.String()
	}
	return value.Strings(cleaned...), nil
}

func parentPrefix(prefix netip.Prefix) netip.Prefix {
	return netip.PrefixFrom(prefix.Addr(), prefix.Bits()-1).Masked()
}

// appendUncovered appends the parts of prefix that lie in none of the covers.
func appendUncovered(found []string, prefix netip.Prefix, covers []netip.Prefix) []string {
	i := slices.IndexFunc(covers, prefix.Overlaps)
	if i < 0 {
		return append(found, prefix.String())
	}
	if covers[i].Bits() <= prefix.Bits() {
		return found
	}
	upper := prefix.Addr().AsSlice()
	upper[prefix.Bits()/8] |= 0x80 >> (prefix.Bits() % 8)
	upperHalf, _ := netip.AddrFromSlice(upper)
	found = appendUncovered(found, netip.PrefixFrom(prefix.Addr(), prefix.Bits()+1), covers)
	return appendUncovered(found, netip.PrefixFrom(upperHalf, prefix.Bits()+1), covers)
}
