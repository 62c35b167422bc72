package plan

import (
	"cmp"
	"slices"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
)

// removals are the changes that take records away.
type removals struct {
	byMark     map[providers.Mark]*Change
	dependants map[providers.Mark][]*state.Record // all records that need one, doomed or not
	all        []*Change
}

// prune finds the records that no resource wants any more.
func (p *planner) prune() *removals {
	doomed := &removals{byMark: map[providers.Mark]*Change{}, dependants: map[providers.Mark][]*state.Record{}}
	spared := map[*state.Record]bool{}
	var deferred []graph.Address
	for _, r := range p.placed {
		spared[r.have] = true
		if r.node.Deferred {
			deferred = append(deferred, r.node.Address)
		}
	}
	for _, record := range p.Records {
		for _, mark := range record.Needs {
			doomed.dependants[mark] = append(doomed.dependants[mark], record)
		}
		if !spared[record] && !slices.ContainsFunc(deferred, record.Address.Within) {
			doomed.add(p.removal(record))
		}
	}
	return doomed
}

func (d *removals) add(c *Change) *Change {
	d.byMark[c.Have.Mark], d.all = c, append(d.all, c)
	return c
}

// before lists the removals that have to end before c can start.
func (d *removals) before(c *Change) []*Change {
	var earlier []*Change
	for _, dependant := range d.dependants[c.Have.Mark] {
		if removal := d.byMark[dependant.Mark]; removal != nil {
			earlier = append(earlier, removal)
		}
	}
	return earlier
}

func (p *planner) removal(record *state.Record) *Change {
	c := &Change{Action: Delete, Address: record.Address, Type: record.Type, Have: record}
	if c.Kind, c.Err = p.Catalog.Kind(record.Type); c.Err != nil {
		return c
	}
	seen := p.Observed[record.Mark]
	if record.Superseded {
		c.Reason = "it was replaced"
	}
	switch {
	case c.Kind.Pure:
		c.RecordOnly, c.Hidden = true, record.Type == graph.Barrier
	case record.External, record.Phase == state.Intended && seen.Gone, p.sharesObject(record):
		c.RecordOnly, c.Hidden = true, true
	case record.Phase == state.Intended, record.Phase == state.Deleting && seen.Status == providers.Busy:
		c.Action, c.Reason, c.Err = Wait, seen.Note, seen.Err
	case retained(record):
		c.Action, c.RecordOnly, c.Hidden = Retain, true, seen.Gone
	default:
		c.Destructive, c.Hidden, c.Err = p.holdsData(record), seen.Gone, seen.Err
	}
	if !c.RecordOnly {
		c.Queue = c.Kind.LinksOf(record.Properties).Queue
	}
	return c
}

func retained(record *state.Record) bool { return record.OnDelete == graph.Retain && !record.Stillborn }

// sharesObject reports whether a resource that stays has the very object of record. That is so
// when a template hands an object over with external_id, or when IDs are names and come back.
func (p *planner) sharesObject(record *state.Record) bool {
	same := func(r *resource) bool {
		return r != nil && r.want != nil && r.have != record && r.want.Type == record.Type && cmp.Or(r.seen.ID, r.want.ID) == record.ID
	}
	other := p.byID[record.ID]
	return record.ID != "" && (same(p.byAddress[record.Address]) || same(other) && other.want.External)
}

// hold keeps back the removals that lack approval, and with each of them all the removals
// that are tied to it: a server that may not go yet keeps its ports and its volumes.
func (d *removals) hold(approved func(*Change) bool) {
	var spread func(*Change)
	spread = func(c *Change) {
		if c == nil || c.Held {
			return
		}
		c.Held = true
		for _, dependant := range d.before(c) {
			spread(dependant)
		}
		for _, mark := range c.Have.Needs {
			spread(d.byMark[mark])
		}
	}
	for _, c := range d.all {
		if c.Destructive && !approved(c) {
			spread(c)
		}
	}
}
