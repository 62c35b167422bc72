package policy

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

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

// firewallRule is the one shape in which rules see them all. A field that cannot be read holds its widest value.
type firewallRule struct {
	place
	Group       string `json:"group"`
	Direction   string `json:"direction"`
	Ethertype   string `json:"ethertype"`
	Protocol    string `json:"protocol"`
	PortMin     int    `json:"port_min"`
	PortMax     int    `json:"port_max"`
	ICMP        string `json:"icmp"`
	CIDR        string `json:"cidr"`
	RemoteGroup string `json:"remote_group"`
	Unknown     names  `json:"unknown"`

	secrets     secrecy
	secretPorts bool
	onePort     bool // both ends of its range are the same unknown parameter
}

func (v *view) firewallRules() []firewallRule {
	if v.firewall != nil {
		return v.firewall
	}
	v.firewall = []firewallRule{}
	for _, node := range v.managed {
		for _, written := range writtenRules(node) {
			r := firewallRule{secrets: v.secrets, Direction: "ingress"}
			r.place = v.placeOf(node, written.whole.Pos(), written.prefix, written.portMin, written.portMax, written.protocol, written.whole)
			r.Group, _ = v.groups.name(written.group)
			if r.read("direction", written.direction) == "egress" {
				r.Direction = "egress"
			}
			r.readProtocolAndPorts(written)
			r.secretPorts = written.portMin.HasSecret() || written.portMax.HasSecret()
			first := v.originOf(written.portMin, r.Pos)
			r.onePort = written.portMin.IsUnknown() && first.Parameter != "" && first == v.originOf(written.portMax, r.Pos)
			v.firewall = append(v.firewall, r.withPeers(written, v.groups)...)
		}
	}
	return v.firewall
}

// read returns a value as lower-case text. If it cannot, it notes the field as unknown and returns nothing.
func (r *firewallRule) read(name string, v value.Value) string {
	switch {
	case !v.IsKnown() || v.HasSecret() && r.secrets == maskSecrets:
		r.Unknown = append(r.Unknown, name)
	case !v.IsNull():
		return strings.ToLower(strings.TrimSpace(v.Reveal().PythonText().Text()))
	}
	return ""
}

func (r *firewallRule) readProtocolAndPorts(written writtenRule) {
	r.Protocol = r.read("protocol", written.protocol)
	if number, err := strconv.Atoi(r.Protocol); err == nil {
		r.Protocol = strconv.Itoa(number)
	}
	r.Protocol = cmp.Or(protocolNames[r.Protocol], r.Protocol)
	if slices.Contains(protocolsWithPort, r.Protocol) {
		r.PortMin = max(1, r.readPort("port_min", written.portMin, 1))
		r.PortMax = r.readPort("port_max", written.portMax, highestPort)
	} else if r.Protocol == "icmp" {
		r.ICMP = strings.TrimSuffix(r.read("icmp", written.portMin)+"/"+r.read("icmp", written.portMax), "/")
	}
}

func (r *firewallRule) readPort(name string, v value.Value, widest int) int {
	text := r.read(name, v)
	port, err := strconv.ParseFloat(text, 64)
	if err == nil && port >= 0 {
		return int(min(port, highestPort))
	}
	if err != nil && text != "" {
		r.Unknown = append(r.Unknown, name)
	}
	return widest
}

// withPeers completes the rule: once, or for each IP version if that is unknown.
func (r *firewallRule) withPeers(written writtenRule, groups index) []firewallRule {
	if !written.remoteGroup.IsEmpty() {
		// A group that is unknown may turn out to be none, which lets everyone in.
		name, exists := groups.name(written.remoteGroup)
		if written.fromGroup || exists && written.prefix.IsEmpty() {
			r.RemoteGroup, written.prefix = name, value.Null
		} else if !exists {
			r.Unknown = append(r.Unknown, "remote_group")
		}
	}
	text := r.read("cidr", written.prefix)
	if prefix, ok := parsePrefix(text); ok {
		r.CIDR, r.Ethertype = prefix.String(), ipv4
		if prefix.Addr().Is6() {
			r.Ethertype = ipv6
		}
		return []firewallRule{*r}
	} else if text != "" {
		r.Unknown = append(r.Unknown, "cidr")
	}

	ethertypes := []string{ipv4}
	if r.read("ethertype", written.ethertype) == "ipv6" {
		ethertypes = []string{ipv6}
	} else if slices.Contains(r.Unknown, "ethertype") {
		ethertypes = []string{ipv4, ipv6}
	}
	var rules []firewallRule
	for _, r.Ethertype = range ethertypes {
		if r.RemoteGroup == "" {
			r.CIDR = everyone[r.Ethertype]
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
