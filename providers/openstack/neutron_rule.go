package openstack

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// The parts that a group's rules and OS::Neutron::SecurityGroupRule have in common.
var (
	ruleDirection = providers.Field{Name: "direction", Default: "ingress", Allowed: []string{"ingress", "egress"}, Doc: "Which way the traffic goes."}
	ruleEthertype = providers.Field{Name: "ethertype", Default: "IPv4", Allowed: []string{"IPv4", "IPv6"}, Doc: "The IP version."}
	rulePortMin   = providers.Field{Name: "port_range_min", Type: providers.Integer, Clean: inRange(0, highestPort), Doc: "The first port, or the ICMP type."}
	rulePortMax   = providers.Field{Name: "port_range_max", Type: providers.Integer, Clean: inRange(0, highestPort), Doc: "The last port, or the ICMP code."}
	rulePrefix    = providers.Field{Name: "remote_ip_prefix", Clean: cleanCIDR, Doc: "The range at the other end; by default, any."}
)

const highestPort = 65535

var protocolNumbers = map[string]string{
	"hopopt": "0", "ip": "0", "icmp": "1", "igmp": "2", "ipip": "4", "tcp": "6", "egp": "8", "udp": "17", "dccp": "33",
	"ipv6-encap": "41", "ipv6-route": "43", "ipv6-frag": "44", "rsvp": "46", "gre": "47", "esp": "50", "ah": "51",
	"ipv6-icmp": "58", "icmpv6": "58", "ipv6-nonxt": "59", "ipv6-opts": "60", "ospf": "89", "vrrp": "112", "pgm": "113",
	"sctp": "132", "udplite": "136",
}

func protocolNumber(rule value.Value) string {
	protocol := strings.ToLower(text(rule.Get("protocol")))
	number := cmp.Or(protocolNumbers[protocol], protocol)
	if number == protocolNumbers["icmp"] && text(rule.Get("ethertype")) == "IPv6" {
		return protocolNumbers["ipv6-icmp"]
	}
	return number
}

func isICMP(rule value.Value) bool {
	return slices.Contains([]string{protocolNumbers["icmp"], protocolNumbers["ipv6-icmp"]}, protocolNumber(rule))
}

// sendableRule rewrites what Neutron would refuse or rewrite: it has no port 0, and stores all ports as no range.
func sendableRule(rule value.Value) value.Value {
	first, last := rule.Get("port_range_min"), rule.Get("port_range_max")
	switch {
	case first.Kind() != value.KindInt:
	case first.Int() <= 1 && last.Int() == highestPort:
		return rule.Without("port_range_min", "port_range_max")
	case first.Int() == 0 && last.Int() > 0 && !isICMP(rule):
		return rule.With("port_range_min", value.Int(1))
	}
	return rule
}

// ruleKey is the same for two rules, in Neutron's spelling, that let the same traffic through.
func ruleKey(rule value.Value) string {
	rule = sendableRule(rule)
	remote := rule.Get("remote_ip_prefix")
	if prefix, err := netip.ParsePrefix(text(remote)); err == nil {
		remote = value.String(prefix.Masked().String())
		if prefix.Bits() == 0 && prefix.Addr().Is6() == (text(rule.Get("ethertype")) == "IPv6") {
			remote = value.Null
		}
	}
	return value.List(
		rule.Get("direction"), rule.Get("ethertype"), value.String(protocolNumber(rule)),
		rule.Get("port_range_min"), rule.Get("port_range_max"),
		remote, rule.Get("remote_group_id"), rule.Get("remote_address_group_id"),
	).Key()
}

// describeRule puts one of a group's rules on a line: "ingress tcp 22 from 10.0.0.0/8".
func describeRule(rule value.Value) string {
	if rule.IsUnknown() {
		return value.Placeholder
	}
	show := func(key string) string {
		if rule.Get(key).IsNull() {
			return ""
		}
		return value.Concat(rule.Get(key)).Text()
	}
	first, last := show("port_range_min"), show("port_range_max")
	traffic := cmp.Or(show("protocol"), "any protocol")
	switch {
	case first == "" && last == "":
	case isICMP(rule) && last == "":
		traffic += " type " + first
	case isICMP(rule):
		traffic += fmt.Sprintf(" type %s code %s", first, last)
	case first == last:
		traffic += " " + first
	default:
		traffic += fmt.Sprintf(" %s-%s", first, last)
	}

	remote := cmp.Or(show("remote_ip_prefix"), "any "+show("ethertype")+" address")
	if group := rule.Get("remote_group_id"); show("remote_mode") == "remote_group_id" {
		remote = fmt.Sprintf("group %s (%s)", cmp.Or(group.Ref(), show("remote_group_id"), "itself"), show("ethertype"))
	} else if group := show("remote_address_group_id"); group != "" {
		remote = "address group " + group
	}
	if show("direction") == "egress" {
		return fmt.Sprintf("egress %s to %s", traffic, remote)
	}
	return fmt.Sprintf("%s %s from %s", show("direction"), traffic, remote)
}
