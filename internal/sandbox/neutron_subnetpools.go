package sandbox

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
)

func (n *neutron) addSubnetPools() {
	length := field{is: between(0, 128)}
	n.subnetPools = n.standard(&collection{
		one: "subnetpool", many: "subnetpools", title: "SubnetPool", missing: "Subnet pool %s could not be found.",
		schema: schema{
			"name":              {is: shortText, required: true},
			"prefixes":          {is: setOf[string](aCIDR), required: true},
			"default_prefixlen": length, "min_prefixlen": length, "max_prefixlen": length,
			"default_quota":    {is: atLeast(0)},
			"address_scope_id": optionalID,
			"is_default":       {is: boolean, def: false, admin: true},
			"shared":           {is: boolean, def: false, admin: true, fixed: true},
			"ip_version":       computed,
		},
		admit: admitSubnetPool, shared: n.isShared,
		release: func(_ *request, pool object) error {
			if n.subnets.first("subnetpool_id", pool.id()) != nil {
				return refuse(http.StatusBadRequest, "SubnetPoolDeleteError", "Unable to delete subnet pool: Subnet pool has existing allocations.")
			}
			return nil
		},
		dress: func(_ *request, view object) {
			for _, key := range []string{"min_prefixlen", "default_prefixlen", "max_prefixlen"} {
				view[key] = strconv.Itoa(view.num(key))
			}
		},
	})
	n.routePrefixes("add_prefixes", func(_ object, have, named []netip.Prefix) ([]netip.Prefix, error) {
		return append(have, named...), nil
	})
	n.routePrefixes("remove_prefixes", func(pool object, have, named []netip.Prefix) ([]netip.Prefix, error) {
		for _, hole := range named {
			if slices.ContainsFunc(n.carved(pool), hole.Overlaps) {
				return nil, illegalPrefixes("One or more the prefixes to be removed is in use by a subnet")
			}
			have = minus(have, hole)
		}
		return have, nil
	})
}

func (n *neutron) routePrefixes(action string, apply func(pool object, have, named []netip.Prefix) ([]netip.Prefix, error)) {
	n.route("PUT /v2.0/subnetpools/{id}/"+action, http.StatusOK, at(n.subnetPools.findOwn, func(r *request, pool object) (any, error) {
		in, err := r.readBare(n.subnetPools.schema, updating)
		if err != nil {
			return nil, err
		}
		prefixes, err := apply(pool, each(pool.strs("prefixes"), prefixOf), each(in.strs("prefixes"), prefixOf))
		changes := object{"prefixes": each(merged(prefixes), netip.Prefix.String)}
		n.subnetPools.change(pool.id(), changes)
		return changes, err
	}))
}

func illegalPrefixes(reason string) error {
	return refuse(http.StatusBadRequest, "IllegalSubnetPoolPrefixUpdate", "Illegal update to prefixes: %s.", reason)
}

func (n *neutron) carved(pool object) []netip.Prefix {
	return each(pluck(n.subnets.where("subnetpool_id", pool.id()), "cidr"), prefixOf)
}

// minus returns what is left of the prefixes around a hole.
func minus(prefixes []netip.Prefix, hole netip.Prefix) (rest []netip.Prefix) {
	for _, p := range prefixes {
		if !p.Overlaps(hole) {
			rest = append(rest, p)
		} else if !covers(hole, p) {
			halves := []netip.Prefix{netip.PrefixFrom(p.Addr(), p.Bits()+1), netip.PrefixFrom(lastOf(p), p.Bits()+1).Masked()}
			rest = append(rest, minus(halves, hole)...)
		}
	}
	return rest
}

func admitSubnetPool(_ *request, pool, old, _ object) error {
	prefixes := merged(each(pool.strs("prefixes"), prefixOf))
	if len(prefixes) == 0 {
		return refuse(http.StatusBadRequest, "EmptySubnetPoolPrefixList", "Empty subnet pool prefix list.")
	}
	if prefixes[0].Addr().Is4() != prefixes[len(prefixes)-1].Addr().Is4() {
		return refuse(http.StatusBadRequest, "PrefixVersionMismatch", "Cannot mix IPv4 and IPv6 prefixes in a subnet pool.")
	}
	for _, had := range each(old.strs("prefixes"), prefixOf) {
		if !slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return covers(p, had) }) {
			return illegalPrefixes("Existing prefixes must be a subset of the new prefixes")
		}
	}
	if id := pool.str("address_scope_id"); id != "" {
		return refuse(http.StatusNotFound, "AddressScopeNotFound", "Address scope %s could not be found.", id)
	}
	version := versionOf(prefixes[0].Addr())
	least := cmp.Or(pool.num("min_prefixlen"), map[int]int{4: 8, 6: 64}[version])
	most := cmp.Or(pool.num("max_prefixlen"), prefixes[0].Addr().BitLen())
	usual := cmp.Or(pool.num("default_prefixlen"), least)
	if least > usual || usual > most || most > prefixes[0].Addr().BitLen() {
		return refuse(http.StatusBadRequest, "IllegalSubnetPoolPrefixBounds",
			"Illegal prefix bounds: min_prefixlen=%d, default_prefixlen=%d, max_prefixlen=%d.", least, usual, most)
	}
	pool["prefixes"], pool["ip_version"] = each(prefixes, netip.Prefix.String), version
	pool["min_prefixlen"], pool["default_prefixlen"], pool["max_prefixlen"] = least, usual, most
	return nil
}

func covers(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Overlaps(inner)
}

// merged returns the fewest prefixes that cover the same addresses, in order.
func merged(prefixes []netip.Prefix) []netip.Prefix {
	slices.SortFunc(prefixes, netip.Prefix.Compare)
	var out []netip.Prefix
	for _, p := range prefixes {
		if len(out) > 0 && covers(out[len(out)-1], p) {
			continue
		}
		for len(out) > 0 {
			last, parent := out[len(out)-1], netip.PrefixFrom(p.Addr(), p.Bits()-1).Masked()
			if last.Bits() != p.Bits() || !covers(parent, last) {
				break
			}
			out, p = out[:len(out)-1], parent
		}
		out = append(out, p)
	}
	return out
}

// carve takes the range of a subnet from its pool.
func (n *neutron) carve(r *request, subnet object) error {
	pool, err := n.subnetPools.find(r, subnet.str("subnetpool_id"))
	if err != nil {
		return err
	}
	asked, bits := subnet.prefix("cidr"), cmp.Or(subnet.num("prefixlen"), pool.num("default_prefixlen"))
	if asked.IsValid() {
		bits = asked.Bits()
	}
	switch {
	case pool["ip_version"] != subnet["ip_version"]:
		return badResource("subnets", "Cannot allocate IPv%d subnet from IPv%d subnet pool", subnet["ip_version"], pool["ip_version"])
	case bits < pool.num("min_prefixlen"):
		return refuse(http.StatusBadRequest, "MinPrefixSubnetAllocationError",
			"Unable to allocate subnet with prefix length %d, minimum allowed prefix is %d.", bits, pool["min_prefixlen"])
	case bits > pool.num("max_prefixlen"):
		return refuse(http.StatusBadRequest, "MaxPrefixSubnetAllocationError",
			"Unable to allocate subnet with prefix length %d, maximum allowed prefix is %d.", bits, pool["max_prefixlen"])
	}
	taken := n.carved(pool)
	for _, whole := range each(pool.strs("prefixes"), prefixOf) {
		for next := cmp.Or(asked, netip.PrefixFrom(whole.Addr(), bits)); covers(whole, next); {
			i := slices.IndexFunc(taken, next.Overlaps)
			if i < 0 {
				subnet["cidr"] = next.String()
				return nil
			}
			if asked.IsValid() {
				break
			}
			next = netip.PrefixFrom(slices.MaxFunc([]netip.Addr{lastOf(next), lastOf(taken[i])}, netip.Addr.Compare).Next(), bits)
		}
	}
	return refuse(http.StatusInternalServerError, "SubnetAllocationError",
		"Failed to allocate subnet: Insufficient prefix space to allocate subnet size /%d.", bits)
}
