package plan

import (
	"fmt"
	"slices"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// link adds the edges that the template states, and then those that the kinds imply.
func (p *planner) link() {
	for _, r := range p.placed {
		for _, address := range r.node.Needs {
			if need := p.byAddress[address]; need != nil {
				r.needs = append(r.needs, need)
			}
		}
	}
	awaiting := map[string][]*resource{}
	for _, r := range p.placed {
		if r.want == nil || r.want.External {
			continue
		}
		r.links = r.kind.LinksOf(r.want.Properties)
		for _, topic := range r.links.Awaits {
			awaiting[topic] = append(awaiting[topic], r)
		}
		p.linkNames(r)
		p.guardRetained(r)
	}
	for _, r := range p.placed {
		var prerequisites map[*resource]bool
		for _, topic := range r.links.Offers {
			for _, awaiter := range awaiting[topic] {
				if prerequisites == nil {
					prerequisites = r.prerequisites()
				}
				if !prerequisites[awaiter] {
					awaiter.needs = append(awaiter.needs, r)
				}
			}
		}
	}
	p.linkQueues()
	for _, r := range p.placed {
		r.recordNeeds()
	}
}

// linkNames makes r need the stack's own objects that it refers to by name.
func (p *planner) linkNames(r *resource) {
	r.kind.Substitute(r.node.Properties, refers, func(field *providers.Field, name value.Value) value.Value {
		own := p.byName[PinKey(field.Refers, name)]
		if own != nil && !slices.Contains(r.needs, own) && !own.prerequisites()[r] {
			r.needs = append(r.needs, own)
		}
		return name
	})
}

// guardRetained refuses a Retain that the service would not honour.
func (p *planner) guardRetained(r *resource) {
	for _, id := range r.links.Takes {
		for _, other := range p.needsOf(r) {
			if other.node.OnDelete == graph.Retain && r.node.OnDelete != graph.Retain && other.Reference().Key() == id.Key() {
				p.faults.AddAt(id.OrAt(r.node.Pos).Pos(), string(r.node.Address),
					fmt.Errorf("it is set to delete %s along with itself, whose deletion_policy is Retain; drop one of the two", other.node.Address))
			}
		}
	}
}

func (p *planner) linkQueues() {
	last := map[string]*resource{}
	for _, r := range p.placed {
		if r.links.Queue == "" || r.change == nil {
			continue
		}
		r.change.Queue = r.links.Queue
		if before := last[r.links.Queue]; before != nil {
			r.follow(before)
		}
		last[r.links.Queue] = r
	}
}

// follow puts r after other, unless other has to wait for r.
func (r *resource) follow(other *resource) {
	if !other.prerequisites()[r] {
		r.after = append(r.after, other)
	}
}

// prerequisites returns r and all that it waits for, however indirectly.
func (r *resource) prerequisites() map[*resource]bool {
	found := map[*resource]bool{}
	var visit func(*resource)
	visit = func(r *resource) {
		if !found[r] {
			found[r] = true
			for _, next := range slices.Concat(r.needs, r.after) {
				visit(next)
			}
		}
	}
	visit(r)
	return found
}

func (r *resource) recordNeeds() {
	if r.want == nil {
		return
	}
	var marks []providers.Mark
	for _, need := range r.needs {
		if need.want != nil {
			marks = append(marks, need.want.Mark)
		}
	}
	slices.Sort(marks)
	r.want.Needs = slices.Compact(marks)
}

// InOrder returns items with each one after those that before lists for it. A cycle is cut anywhere.
func InOrder[T comparable](items []T, before func(T) []T) []T {
	ordered := make([]T, 0, len(items))
	visited := make(map[T]bool, len(items))
	var visit func(T)
	visit = func(item T) {
		if visited[item] {
			return
		}
		visited[item] = true
		for _, earlier := range before(item) {
			visit(earlier)
		}
		ordered = append(ordered, item)
	}
	for _, item := range items {
		visit(item)
	}
	return ordered
}
