package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// mostServersNamed keeps the input from growing with the product of rules and servers.
const mostServersNamed = 10

// exposure is a range of ports that the whole internet can reach.
type exposure struct {
	place              // of the rule that opens the most
	Groups      names  `json:"groups"`
	Ethertype   string `json:"ethertype"`
	Protocols   names  `json:"protocols"`
	PortMin     int    `json:"port_min"`
	PortMax     int    `json:"port_max"`
	Secret      bool   `json:"secret"`
	Together    bool   `json:"together"`
	Unknown     names  `json:"unknown"`
	Servers     names  `json:"servers"`
	ServerCount int    `json:"server_count"`
}

// scope is the groups whose rules add up: one group, or all those of a port.
type scope struct {
	groups  []string
	servers map[string]bool // those with a floating IP
}

func (v *view) exposures() (exposures []exposure) {
	openings := map[string][]*opening{}
	for _, r := range v.firewallRules() {
		if o := newOpening(r); o != nil {
			openings[r.Group] = append(openings[r.Group], o)
		}
	}
	reported := map[union]bool{}
	for _, in := range v.scopes(openings) {
		var parts []*opening
		found := len(exposures)
		for _, group := range in.groups {
			for _, o := range openings[group] {
				if o.toEveryone && len(in.groups) == 1 {
					exposures = append(exposures, o.exposure(o.ports, o.protocols()))
				}
				if !o.toEveryone || o.ports != everyPort {
					parts = append(parts, o)
				}
			}
		}
		exposures = append(exposures, addUp(parts, len(in.groups) > 1, reported)...)
		servers := slices.Sorted(maps.Keys(in.servers))
		for i := found; i < len(exposures); i++ {
			e := &exposures[i]
			e.Groups, e.Servers, e.ServerCount = in.groups, servers[:min(len(servers), mostServersNamed)], len(servers)
		}
	}
	return exposures
}

// scopes returns each group by itself, and then each mix of them that a port has.
func (s *stack) scopes(openings map[string][]*opening) []*scope {
	scopes := map[string]*scope{}
	add := func(p port, groups ...string) {
		key := strings.Join(groups, "\x00")
		if scopes[key] == nil {
			scopes[key] = &scope{groups: groups, servers: map[string]bool{}}
		}
		if p.floating && p.server != "" {
			scopes[key].servers[string(p.server)] = true
		}
	}
	for group := range openings {
		add(port{}, group)
	}
	for _, p := range s.ports() {
		groups := slices.DeleteFunc(slices.Clone(p.groups), func(group string) bool { return openings[group] == nil })
		for _, group := range groups {
			add(p, group)
		}
		if len(groups) > 1 {
			add(p, groups...)
		}
	}
	return slices.SortedFunc(maps.Values(scopes), func(a, b *scope) int {
		return cmp.Or(cmp.Compare(len(a.groups), len(b.groups)), slices.Compare(a.groups, b.groups))
	})
}

// addUp returns what rules open only together. With mixed, it leaves out what one group opens by itself.
func addUp(parts []*opening, mixed bool, reported map[union]bool) (exposures []exposure) {
	var found []union
	protocols := map[union][]string{}
	for _, ethertype := range []string{ipv4, ipv6} {
		for _, protocol := range protocolsWithPort[1:] {
			matching := slices.DeleteFunc(slices.Clone(parts), func(o *opening) bool {
				return o.Ethertype != ethertype || !slices.Contains(o.protocols(), protocol)
			})
			for _, u := range sureAndPossibleUnions(matching) {
				if reported[u] || mixed && opensAlone(u, matching) {
					continue
				}
				if protocols[u] == nil {
					found = append(found, u)
				}
				protocols[u] = append(protocols[u], protocol)
			}
		}
	}
	for _, u := range found {
		e := u.widest.exposure(u.ports, protocols[u])
		e.Together, reported[u] = true, true
		exposures = append(exposures, e)
	}
	return exposures
}

// opensAlone reports whether the rules of one group are enough for a union.
func opensAlone(u union, parts []*opening) bool {
	byGroup := map[string][]*opening{}
	for _, o := range parts {
		if len(o.Unknown) == 0 || len(u.widest.Unknown) > 0 {
			byGroup[o.Group] = append(byGroup[o.Group], o)
		}
	}
	for _, own := range byGroup {
		if slices.ContainsFunc(unions(own), func(other union) bool { return other.ports == u.ports }) {
			return true
		}
	}
	return false
}

func (o *opening) exposure(ports span, protocols []string) exposure {
	return exposure{
		place: o.place, Ethertype: o.Ethertype, Protocols: protocols,
		PortMin: ports.first, PortMax: ports.last, Secret: o.secretPorts, Unknown: o.Unknown,
	}
}
