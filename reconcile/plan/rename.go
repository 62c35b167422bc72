package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// mostCandidates bounds the search for each deletion, and so keeps it linear.
const mostCandidates = 50

// suggestMoves points out each deletion that looks like one half of a rename.
func (p *planner) suggestMoves(changes []*Change) {
	doomed := slices.DeleteFunc(slices.Clone(changes), func(c *Change) bool {
		return c.Action != Delete || c.Hidden || c.RecordOnly || !c.Have.Current()
	})
	// The members of a renamed group are all alike, so those in the same place are paired first.
	for _, likeness := range []func(*Change) string{
		func(c *Change) string { return c.Type + " " + inner(c.Address) },
		func(c *Change) string { return c.Type },
	} {
		if len(doomed) == 0 {
			return
		}
		fresh := map[string][]*Change{}
		for _, c := range changes {
			if c.Action == Create && c.Have == nil && c.Want != nil && c.Reason == "" {
				fresh[likeness(c)] = append(fresh[likeness(c)], c)
			}
		}
		doomed = slices.DeleteFunc(doomed, func(old *Change) bool {
			candidates := fresh[likeness(old)]
			i := slices.IndexFunc(candidates[:min(len(candidates), mostCandidates)], func(c *Change) bool { return alike(old, c) })
			if i < 0 {
				return false
			}
			from, to := p.renaming(old.Address, candidates[i].Address)
			old.Reason = fmt.Sprintf("if it was renamed, keep it with moved: {%s: %s}", quoted(from), quoted(to))
			candidates[i].Reason = "it looks like " + string(from)
			candidates[i] = candidates[0]
			fresh[likeness(old)] = candidates[1:]
			return true
		})
	}
}

// inner is an address without its first name.
func inner(address graph.Address) string {
	if i := strings.IndexAny(string(address), "/["); i >= 0 {
		return string(address[i:])
	}
	return ""
}

// alike reports whether the old object could stay, as far as is known of the new one.
func alike(old, fresh *Change) bool {
	for i := range old.Kind.Fields {
		field := &old.Kind.Fields[i]
		was, wanted := old.Have.Properties.Get(field.Name), fresh.Want.Properties.Get(field.Name)
		unnamed := field.DefaultsToName && wanted.Equal(value.String(fresh.Want.DefaultName))
		if wanted.IsKnown() && !unnamed && field.Cost != providers.Free && !field.Same(wanted, was) {
			return false
		}
	}
	return true
}

// renaming widens a move to the whole group or nested stack, where that is what was renamed.
func (p *planner) renaming(from, to graph.Address) (graph.Address, graph.Address) {
	for {
		i, j := strings.LastIndexAny(string(from), "/["), strings.LastIndexAny(string(to), "/[")
		if i <= 0 || j <= 0 || from[i:] != to[j:] || p.byAddress[from[:i]] != nil || p.recorded[to[:j]] != nil {
			return from, to
		}
		from, to = from[:i], to[:j]
	}
}

// quoted spells an address for YAML's flow style, where brackets have a meaning.
func quoted(address graph.Address) string {
	if strings.ContainsAny(string(address), "[]{},:#") {
		return fmt.Sprintf("%q", address)
	}
	return string(address)
}
