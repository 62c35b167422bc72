package plan

import (
	"slices"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
)

// makeRoom clears the way for new objects. As a rule the old object goes last, once nothing
// uses it. It goes first, or gives up a claim, only where the new one could not exist beside it.
func (p *planner) makeRoom(doomed *removals) {
	holders := p.leavingHolders(doomed)
	for _, r := range p.placed {
		if !r.does(Create, Replace, Update) || r.change.RecordOnly || r.want == nil {
			continue
		}
		for _, record := range p.recorded[r.node.Address] {
			if p.isDebris(record) && record.Mark != r.want.Mark {
				r.evictions = append(r.evictions, p.evict(doomed, record))
			}
		}
		for _, claim := range r.links.Claims {
			for _, holder := range holders[claim] {
				if holder.Mark != r.want.Mark {
					p.takeClaim(doomed, r, holder, claim)
				}
			}
		}
	}
}

// isDebris reports whether a record is all that is left of an object, or the object never worked.
func (p *planner) isDebris(record *state.Record) bool {
	return record.Phase != state.Intended && (p.Observed[record.Mark].isLost() || record.Stillborn)
}

// leavingHolders indexes the claims whose holders have no further use for them.
func (p *planner) leavingHolders(doomed *removals) map[string][]*state.Record {
	holders := map[string][]*state.Record{}
	for _, record := range p.Records {
		kind, err := p.Catalog.Kind(record.Type)
		if err != nil || record.External || record.ID == "" || retained(record) {
			continue
		}
		owner := p.byAddress[record.Address]
		isDoomed := doomed.byMark[record.Mark] != nil
		if !isDoomed && (owner == nil || owner.change == nil) {
			continue
		}
		for _, claim := range kind.LinksOf(record.Properties).Claims {
			leaves := isDoomed || owner.does(Create, Replace) || !slices.Contains(owner.links.Claims, claim)
			if leaves && !slices.Contains(record.Released, claim) {
				holders[claim] = append(holders[claim], record)
			}
		}
	}
	return holders
}

func (p *planner) takeClaim(doomed *removals, r *resource, holder *state.Record, claim string) {
	owner := p.byAddress[holder.Address]
	kind, _ := p.Catalog.Kind(holder.Type)
	switch {
	case doomed.byMark[holder.Mark] == nil && !owner.does(Create, Replace):
		r.follow(owner) // its own update lets go of the claim
	case p.isDebris(holder) || holder.Phase == state.Deleting || p.Releases == nil || !p.Releases(kind):
		r.evictions = append(r.evictions, p.evict(doomed, holder))
	default:
		releases := &r.change.Releases
		i := slices.IndexFunc(*releases, func(release Release) bool { return release.Holder == holder })
		if i < 0 {
			i, *releases = len(*releases), append(*releases, Release{Holder: holder, Kind: kind})
		}
		(*releases)[i].Claims = append((*releases)[i].Claims, claim)
	}
}

// evict returns the removal of a record that has to go ahead of the pruning.
func (p *planner) evict(doomed *removals, record *state.Record) *Change {
	if c := doomed.byMark[record.Mark]; c != nil {
		return c
	}
	c := doomed.add(p.removal(record))
	c.Hidden = true
	if owner := p.byAddress[record.Address]; owner.does(Replace) && owner.change.Reason == "" {
		owner.change.Reason = "the old one is deleted first"
	}
	if p.isDebris(record) {
		return c
	}
	// What stands on the object and is replaced along with it goes first too, unless it holds data.
	for _, dependant := range doomed.dependants[record.Mark] {
		owner := p.byAddress[dependant.Address]
		if owner != nil && owner.have == dependant && owner.does(Replace) && p.dataOf(dependant) == providers.NoData {
			p.evict(doomed, dependant)
		}
	}
	return c
}
