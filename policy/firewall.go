package policy

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

const (
	anyProtocol = "any"
	highestPort = 65535
	ipv4, ipv6  = "IPv4", "IPv6"
)

var (
	everyone          = map[string]string{ipv4: "0.0.0.0/0", ipv6: "::/0"}
	protocolsWithPort = []string{anyProtocol, "tcp", "udp", "sctp", "dccp", "udplite"}
	// protocolNames maps other spellings to one. To Neutron's firewalls, protocol 0 is all of them.
	protocolNames = map[string]string{
		"": anyProtocol, "-1": anyProtocol, "0": anyProtocol, "ip": anyProtocol, "hopopt": anyProtocol, "all": anyProtocol,
		"1": "icmp", "58": "icmp", "icmpv6": "icmp", "ipv6-icmp": "icmp",
		"6": "tcp", "17": "udp", "33": "dccp", "132": "sctp", "136": "udplite",
		"2": "igmp", "4": "ipip", "8": "egp", "41": "ipv6-encap", "43": "ipv6-route", "44": "ipv6-frag", "46": "rsvp", "47": "gre",
		"50": "esp", "51": "ah", "59": "ipv6-nonxt", "60": "ipv6-opts", "89": "ospf", "112": "vrrp", "113": "pgm",
	}
)

// secrecy says what rules see of a secret in a firewall rule.
type secrecy bool

const revealSecrets, maskSecrets secrecy = true, false

// firewallRule is the one shape in which rules see them all. A field that cannot be read holds its widest value.
type firewallRule struct {
	resource                       graph.Address
	pos                            diag.Pos
	group, remoteGroup, cidr       string
	direction, ethertype, protocol string
	portMin, portMax               int
	unknown                        []string
	secrets                        secrecy
}

func (r *firewallRule) document() object {
	return object{
		"resource": string(r.resource), "file": r.pos.File, "line": r.pos.Line, "group": r.group,
		"direction": r.direction, "ethertype": r.ethertype, "protocol": r.protocol,
		"port_min": r.portMin, "port_max": r.portMax, "cidr": r.cidr, "remote_group": r.remoteGroup,
		"unknown": list(slices.Compact(slices.Sorted(slices.Values(r.unknown)))),
	}
}

func firewallRules(input *Input, secrets secrecy) (rules []firewallRule) {
	groups := indexGroups(input)
	for _, node := range input.Nodes {
		if !node.ExternalID.IsNull() {
			continue
		}
		for _, written := range writtenRules(node) {
			r := firewallRule{resource: node.Address, pos: written.pos, secrets: secrets, direction: "ingress"}
			r.group, _ = groups.name(written.group)
			if r.read("direction", written.direction) == "egress" {
				r.direction = "egress"
			}
			r.readProtocolAndPorts(written)
			rules = append(rules, r.withPeers(written, groups)...)
		}
	}
	return rules
}

// read returns a value as lower-case text. If it cannot, it notes the field as unknown and returns nothing.
func (r *firewallRule) read(name string, v value.Value) string {
	switch {
	case !v.IsKnown() || v.HasSecret() && r.secrets == maskSecrets:
		r.unknown = append(r.unknown, name)
	case !v.IsNull():
		return strings.ToLower(strings.TrimSpace(v.Reveal().PythonText().Text()))
	}
	return ""
}

func (r *firewallRule) readProtocolAndPorts(written writtenRule) {
	r.protocol = r.read("protocol", written.protocol)
	if number, err := strconv.Atoi(r.protocol); err == nil {
		r.protocol = strconv.Itoa(number)
	}
	r.protocol = cmp.Or(protocolNames[r.protocol], r.protocol)
	if slices.Contains(protocolsWithPort, r.protocol) {
		r.portMin = max(1, r.readPort("port_min", written.portMin, 1))
		r.portMax = r.readPort("port_max", written.portMax, highestPort)
	}
}

func (r *firewallRule) readPort(name string, v value.Value, widest int) int {
	text := r.read(name, v)
	port, err := strconv.ParseFloat(text, 64)
	if err == nil && port >= 0 {
		return int(min(port, highestPort))
	}
	if err != nil && text != "" {
		r.unknown = append(r.unknown, name)
	}
	return widest
}

// withPeers completes the rule: once, or for each IP version if that is unknown.
func (r *firewallRule) withPeers(written writtenRule, groups groupIndex) []firewallRule {
	if !written.remoteGroup.IsEmpty() {
		// A group that is unknown may turn out to be none, which lets everyone in.
		name, exists := groups.name(written.remoteGroup)
		if written.fromGroup || exists && written.prefix.IsEmpty() {
			r.remoteGroup, written.prefix = name, value.Null
		} else if !exists {
			r.unknown = append(r.unknown, "remote_group")
		}
	}
	text := r.read("cidr", written.prefix)
	if prefix, ok := parsePrefix(text); ok {
		r.cidr, r.ethertype = prefix.String(), ipv4
		if prefix.Addr().Is6() {
			r.ethertype = ipv6
		}
		return []firewallRule{*r}
	} else if text != "" {
		r.unknown = append(r.unknown, "cidr")
	}

	ethertypes := []string{ipv4}
	if r.read("ethertype", written.ethertype) == "ipv6" {
		ethertypes = []string{ipv6}
	} else if slices.Contains(r.unknown, "ethertype") {
		ethertypes = []string{ipv4, ipv6}
	}
	var rules []firewallRule
	for _, r.ethertype = range ethertypes {
		if r.remoteGroup == "" {
			r.cidr = everyone[r.ethertype]
		}
		rules = append(rules, *r)
	}
	return rules
}

// parsePrefix also reads the loose forms that Neutron takes: "10.0.0.1", "10/8" and "10.0.0.0/255.0.0.0".
func parsePrefix(text string) (netip.Prefix, bool) {
	host, length, hasLength := strings.Cut(text, "/")
	if !strings.Contains(host, ":") {
		host += strings.Repeat(".0", max(0, 3-strings.Count(host, ".")))
	}
	address, err := netip.ParseAddr(host)
	if err != nil {
		return netip.Prefix{}, false
	}
	bits := address.BitLen()
	if mask, err := netip.ParseAddr(length); err == nil {
		bits = maskLength(mask)
	} else if hasLength {
		if bits, err = strconv.Atoi(length); err != nil {
			return netip.Prefix{}, false
		}
	}
	prefix, err := address.Prefix(bits)
	return prefix, err == nil
}

// maskLength returns -1 for an address that is not a netmask.
func maskLength(mask netip.Addr) int {
	ones, bits := net.IPMask(mask.AsSlice()).Size()
	if bits == 0 {
		return -1
	}
	return ones
}
