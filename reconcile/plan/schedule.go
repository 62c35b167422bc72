package plan

import "slices"

// scheduler decides which changes can start.
type scheduler struct {
	*planner
	doomed *removals
	// holding means that a change to a resource awaits approval. Until it comes, objects that
	// work give up nothing, since the change that would make good the loss may be the one held.
	holding bool
	due     map[*Change]bool // removals whose time has come
}

// schedule returns all changes in order, and marks those that are held and those that are ready.
func (p *planner) schedule(doomed *removals) []*Change {
	p.makeRoom(doomed)
	approved := func(c *Change) bool { return p.Approved == nil || p.Approved(c) }
	doomed.hold(approved)
	s := &scheduler{planner: p, doomed: doomed, due: map[*Change]bool{}}
	for _, r := range p.placed {
		if c := r.change; c != nil && c.Destructive && !approved(c) {
			c.Held, s.holding = true, true
		}
	}

	var changes []*Change
	finished := map[*resource]bool{} // or it will be, once the records that are ready are stored
	for _, r := range InOrder(p.placed, (*resource).waitsFor) {
		unblocked := !slices.ContainsFunc(r.waitsFor(), func(other *resource) bool { return !finished[other] })
		if c := r.change; c != nil {
			c.Ready = unblocked && s.canStart(r)
			changes = append(changes, c)
		}
		if r.change == nil && unblocked || r.change != nil && r.change.Ready && r.change.RecordOnly {
			finished[r] = true
		}
	}

	// Nothing is pruned until all else is in place, so a commit that fails half-way has deleted nothing.
	pruning := len(finished) == len(p.placed)
	for _, c := range InOrder(doomed.all, doomed.before) {
		unblocked := !slices.ContainsFunc(doomed.before(c), func(other *Change) bool { return !other.Ready || !other.RecordOnly })
		if p.isDebris(c.Have) && s.due[c] {
			unblocked = true
		}
		c.Ready = (pruning || s.due[c]) && unblocked && !c.Held && c.Err == nil && c.Action != Wait
		changes = append(changes, c)
	}
	return changes
}

func (r *resource) waitsFor() []*resource { return slices.Concat(r.needs, r.after) }

// canStart judges a change whose prerequisites are finished, and calls for its evictions.
func (s *scheduler) canStart(r *resource) bool {
	c := r.change
	if c.Held || c.Err != nil || c.Want == nil || c.Action == Wait || c.Action == Defer || !c.Want.Properties.IsKnown() {
		return false
	}
	for _, release := range c.Releases {
		if removal := s.doomed.byMark[release.Holder.Mark]; s.holding || removal != nil && removal.Held {
			c.Held = true
		}
	}
	for _, eviction := range r.evictions {
		if !s.isDebris(eviction.Have) && (s.holding || eviction.Held) {
			c.Held = true
		}
	}
	if c.Held {
		return false
	}
	for _, eviction := range r.evictions {
		s.callFor(eviction)
	}
	return len(r.evictions) == 0
}

func (s *scheduler) callFor(removal *Change) {
	if s.due[removal] {
		return
	}
	s.due[removal] = true
	if s.isDebris(removal.Have) {
		removal.Held = false
		return
	}
	for _, earlier := range s.doomed.before(removal) {
		s.callFor(earlier)
	}
}
