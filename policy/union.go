package policy

import (
	"cmp"
	"math"
	"net/netip"
	"slices"
)

// Nobody on the internet has these addresses, so leaving them out of a rule keeps nobody out.
var notPublic = map[string][]netip.Prefix{
	ipv4: prefixes("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24",
		"192.0.2.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3"),
	ipv6: prefixes("::/3", "2001:db8::/32", "4000::/2", "8000::/1"),
}

// leastPublicShare is below the share of all addresses that are public, which for IPv6 is an eighth.
const leastPublicShare = 0.12

func prefixes(texts ...string) (parsed []netip.Prefix) {
	for _, text := range texts {
		parsed = append(parsed, netip.MustParsePrefix(text))
	}
	return parsed
}

type span struct{ first, last int }

var everyPort = span{1, highestPort}

// opening is a rule that lets a range of addresses in.
type opening struct {
	firewallRule
	ports      span
	peers      netip.Prefix
	toEveryone bool
}

func newOpening(r firewallRule) *opening {
	peers, err := netip.ParsePrefix(r.CIDR)
	if err != nil || r.Direction != "ingress" || r.PortMax == 0 || r.PortMin > r.PortMax || r.onePort {
		return nil
	}
	o := &opening{firewallRule: r, ports: span{r.PortMin, r.PortMax}, peers: peers}
	o.toEveryone = o.share() > leastPublicShare && coverInternet([]*opening{o})
	return o
}

func (o *opening) protocols() []string {
	if o.Protocol == anyProtocol {
		return protocolsWithPort[1:]
	}
	return []string{o.Protocol}
}

// share is the part of all addresses that the rule lets in.
func (o *opening) share() float64 { return math.Ldexp(1, -o.peers.Bits()) }

func (o *opening) reach() float64 { return float64(o.ports.last-o.ports.first+1) * o.share() }

// coverInternet reports whether rules of one IP version leave out no public address.
func coverInternet(rules []*opening) bool {
	all := slices.Clone(notPublic[rules[0].Ethertype])
	for _, o := range rules {
		all = append(all, o.peers)
	}
	slices.SortFunc(all, func(a, b netip.Prefix) int {
		return cmp.Or(a.Addr().Compare(b.Addr()), cmp.Compare(a.Bits(), b.Bits()))
	})
	var merged []netip.Prefix
	for _, next := range all {
		if len(merged) > 0 && merged[len(merged)-1].Overlaps(next) {
			continue
		}
		for len(merged) > 0 && parent(merged[len(merged)-1]) == parent(next) {
			merged, next = merged[:len(merged)-1], parent(next)
		}
		merged = append(merged, next)
	}
	return merged[0].Bits() == 0
}

func parent(p netip.Prefix) netip.Prefix { return netip.PrefixFrom(p.Addr(), p.Bits()-1).Masked() }

// union is a range of ports that several rules open to the whole internet.
type union struct {
	ports  span
	widest *opening // the one to change
}

// sureAndPossibleUnions blames a union that takes an unknown value on the rule that has it.
func sureAndPossibleUnions(rules []*opening) []union {
	certain := slices.DeleteFunc(slices.Clone(rules), func(o *opening) bool { return len(o.Unknown) > 0 })
	found := unions(certain)
	if len(certain) == len(rules) {
		return found
	}
	for _, u := range unions(rules) {
		i := slices.IndexFunc(rules, func(o *opening) bool { return len(o.Unknown) > 0 && o.ports.overlaps(u.ports) })
		if i >= 0 && !slices.ContainsFunc(found, func(sure union) bool { return sure.ports == u.ports }) {
			found = append(found, union{u.ports, rules[i]})
		}
	}
	return found
}

func (s span) overlaps(other span) bool { return s.first <= other.last && other.first <= s.last }

// unions returns every port if the rules leave no gap, and otherwise the ranges for which parts of the internet add up.
func unions(rules []*opening) (found []union) {
	if len(rules) < 2 {
		return nil
	}
	partial := slices.DeleteFunc(slices.Clone(rules), func(o *opening) bool { return o.toEveryone })
	shared := sharedRanges(partial)
	open := slices.Clone(shared)
	for _, o := range rules {
		if o.toEveryone {
			open = append(open, o.ports)
		}
	}
	if slices.Equal(joinSpans(open), []span{everyPort}) {
		return []union{{everyPort, widest(rules, everyPort)}}
	}
	for _, ports := range shared {
		found = append(found, union{ports, widest(partial, ports)})
	}
	return found
}

// sharedRanges sweeps over the ports, and looks at addresses only where there are enough of them.
func sharedRanges(rules []*opening) (open []span) {
	type edge struct {
		port  int
		share float64
	}
	var edges []edge
	for _, o := range rules {
		edges = append(edges, edge{o.ports.first, o.share()}, edge{o.ports.last + 1, -o.share()})
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(a.port, b.port) })
	share := 0.0
	for i := 0; i+1 < len(edges); i++ {
		ports := span{edges[i].port, edges[i+1].port - 1}
		if share += edges[i].share; share < leastPublicShare || ports.first > ports.last {
			continue
		}
		if coverInternet(slices.DeleteFunc(slices.Clone(rules), func(o *opening) bool { return !o.ports.overlaps(ports) })) {
			open = append(open, ports)
		}
	}
	return joinSpans(open)
}

func joinSpans(spans []span) (joined []span) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	for _, next := range spans {
		if last := len(joined) - 1; last >= 0 && next.first <= joined[last].last+1 {
			joined[last].last = max(joined[last].last, next.last)
		} else {
			joined = append(joined, next)
		}
	}
	return joined
}

func widest(rules []*opening, within span) (found *opening) {
	for _, o := range rules {
		if o.ports.overlaps(within) && (found == nil || o.reach() > found.reach()) {
			found = o
		}
	}
	return found
}
