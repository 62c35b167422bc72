package server

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/dustin/go-humanize"
)

const longestFact = 120

// addressAttributes are where the kinds keep their IP addresses.
var addressAttributes = []string{"floating_ip_address", "ip", "vip_address", "fixed_ips", "networks"}

// factsOf picks what a label in a drawing may say of an object. It leaves out whatever holds a secret.
func factsOf(record *state.Record) map[string]string {
	properties := record.Properties
	named := func(key string) string {
		id := plain(properties.Get(key))
		_, name := pinned(record, id)
		return cmp.Or(name, id)
	}
	facts := map[string]string{
		"name":   cmp.Or(plain(properties.Get("name")), plain(record.Attributes.Get("name").Conceal(properties))),
		"flavor": named("flavor"), "image": named("image"), "mode": plain(properties.Get("mode")),
		"vcpus": number(properties.Get("vcpus")), "port": number(properties.Get("protocol_port")),
		"memory": size(properties.Get("memory"), 1), "size": size(properties.Get("size"), humanize.GiByte),
	}
	if strings.HasPrefix(record.Type, libvirtPrefix) {
		facts["size"] = size(properties.Get("size"), 1)
	}
	var ranges, addresses []string
	for _, key := range []string{"cidr", "subnets"} {
		eachText(key, properties.Get(key), func(key, text string) {
			if key == "cidr" {
				ranges = append(ranges, text)
			}
		})
	}
	for _, key := range addressAttributes {
		eachText(key, record.Attributes.Get(key).Conceal(properties), func(_, text string) {
			if _, err := netip.ParseAddr(text); err == nil && !slices.Contains(addresses, text) {
				addresses = append(addresses, text)
			}
		})
	}
	facts["cidr"], facts["address"] = strings.Join(ranges, ", "), strings.Join(addresses, ", ")
	maps.DeleteFunc(facts, func(_, fact string) bool { return fact == "" })
	for key, fact := range facts {
		facts[key] = api.Shorten(fact, longestFact)
	}
	return facts
}

func number(v value.Value) string {
	if v.Kind() != value.KindInt || v.HasSecret() {
		return plain(v)
	}
	return strconv.FormatInt(v.Int(), 10)
}

// size takes a count of units, or text that has its own.
func size(v value.Value, unit uint64) string {
	count, err := strconv.ParseUint(number(v), 10, 64)
	if err != nil {
		return plain(v)
	}
	return strings.Replace(humanize.IBytes(count*unit), ".0 ", " ", 1)
}
