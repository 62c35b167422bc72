package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/google/uuid"
)

// decide settles what becomes of one resource.
func (p *planner) decide(r *resource) {
	current := p.current(r.node.Address)
	switch {
	case r.kind.Pure:
		p.evaluate(r, current)
	case p.Premise == Assumed:
		p.assume(r)
	case p.keep(r, current):
	case p.revive(r, current):
	default:
		p.build(r, current)
	}
	if r.change != nil && r.change.Acts() && p.Applied && r.have != nil {
		r.change.Drift = true
	}
}

// evaluate decides a resource that has no object.
func (p *planner) evaluate(r *resource, current *state.Record) {
	if current != nil && current.Type == r.node.Type && !current.External {
		r.have = current
	}
	p.bind(r, r.have, nil)
	if r.have == nil {
		r.want.ID = uuid.NewSHA1(uuid.NameSpaceURL, []byte(p.Stack.ID+"/"+string(r.node.Address))).String()
		r.want.Phase = state.Settled
	}
	r.id = value.String(r.want.ID)
	switch {
	case r.node.Deferred:
		r.change = r.newChange(Defer)
	case r.have == nil:
		r.change = r.newChange(Create)
		r.change.Fields, r.change.Supersedes = initial(r), current
	default:
		if differences := p.diff(r, r.have, Observation{}); len(differences) > 0 {
			r.change = r.newChange(Update)
			r.change.Fields = differences
		}
	}
}

// keep decides that the object of record stays, if it can become what r wants.
func (p *planner) keep(r *resource, record *state.Record) bool {
	if record == nil || record.Type != r.node.Type || record.External {
		return false
	}
	seen := p.Observed[record.Mark]
	if seen.isLost() || seen.Status == providers.Failed {
		return false
	}
	p.bind(r, record, record.Pins)
	differences := p.diff(r, record, seen)
	if pins := p.survivingPins(r, differences); len(pins) < len(r.want.Pins) {
		p.bind(r, record, pins)
		differences = p.diff(r, record, seen)
	}
	unsure := seen.Err != nil || record.Phase == state.Intended
	if costs(differences, providers.Replace) && !unsure {
		return false
	}

	r.have, r.seen = record, seen
	p.identify(r)
	busy := seen.Status == providers.Busy
	switch {
	case r.relocate(differences):
	case len(differences) > 0 && !unsure && (!busy || r.kind.OwnTimeout):
		r.change = r.newChange(Update)
		r.change.Fields, r.change.Drift = differences, onlyDrift(differences)
		r.change.Destructive, r.change.Ignored = costs(differences, providers.Rebuild), p.ignored(r, differences)
		r.want.Attributes = outdated(r.kind, record.Attributes, r.change.FieldNames())
	case unsure || busy && (record.Phase != state.Settled || len(differences) > 0):
		r.change = r.newChange(Wait)
		r.change.Reason, r.change.Err = seen.Note, seen.Err
	case !busy:
		r.want.Phase, r.want.Stillborn = state.Settled, false
		r.want.Attributes = seen.Attributes.Merge(record.Attributes)
	}
	return true
}

// revive takes back an object that was on its way out, so that reverting a commit loses nothing.
func (p *planner) revive(r *resource, current *state.Record) bool {
	for _, record := range p.recorded[r.node.Address] {
		seen := p.Observed[record.Mark]
		if record == current || seen.Err != nil || seen.Status != providers.Ready || !p.keep(r, record) {
			continue
		}
		if r.change == nil {
			r.change = r.newChange(Note)
		}
		r.change.Supersedes = current
		return true
	}
	return false
}

// build decides on a new object, in place of current if there is one.
func (p *planner) build(r *resource, current *state.Record) {
	var seen Observation
	var differences []Difference
	if current != nil {
		seen = p.Observed[current.Mark]
		if current.Type == r.node.Type && !current.External {
			p.bind(r, current, current.Pins)
			differences = p.diff(r, current, seen)
		}
	}
	r.have = current
	p.bind(r, nil, nil)

	r.change = r.newChange(Create)
	c := r.change
	c.Fields, c.Supersedes = initial(r), current
	switch {
	case current == nil || current.External:
	case current.Phase == state.Intended && seen.Gone:
		// The same mark goes out again, so that a first object which turns up late is recognised.
		if current.Type == r.node.Type && current.Properties.Equal(r.want.Properties) {
			r.want.Mark, r.want.Private, c.Supersedes = current.Mark, current.Private, nil
		}
	case seen.isLost():
		c.Reason, c.Drift = "it was deleted outside Damper", true
		if c.Destructive = p.dataOf(current) == providers.Precious && !current.Stillborn; c.Destructive {
			c.Reason += ", and a new one starts empty"
		}
	default:
		c.Action, c.Fields, c.Drift = Replace, differences, onlyDrift(differences)
		c.Destructive, c.Err = p.holdsData(current), seen.Err
		if current.Type != r.node.Type {
			c.Reason = "it was of type " + current.Type
		} else if seen.Status == providers.Failed {
			c.Reason = "it has failed: " + cmp.Or(seen.Note, "the service gives no reason")
			c.Drift = current.Phase == state.Settled
		}
	}
}

// inspect decides a resource that stands for someone else's object.
func (p *planner) inspect(r *resource) {
	r.node.Properties = p.whereabouts(r)
	current, id := p.current(r.node.Address), r.node.ExternalID.Reveal().PythonText().Text()
	known := r.node.ExternalID.IsKnown() && r.node.Properties.IsKnown()
	if known && current != nil && current.External && current.Type == r.node.Type && current.ID == id && current.Properties.Equal(r.node.Properties) {
		r.have = current
	}
	p.bind(r, r.have, nil)
	r.want.External, r.want.Phase, r.want.Properties = true, state.Settled, r.node.Properties

	err := ErrNoAnswer
	if known {
		r.id, r.want.ID = r.node.ExternalID.PythonText(), id
		if r.kind.Pure {
			err = nil
		} else if p.Cloud != nil {
			r.seen.Object, err = p.Cloud.Inspect(r.kind, id, r.node.Properties)
		}
	}
	r.want.Attributes = r.seen.Attributes.Merge(r.want.Attributes)
	switch {
	case errors.Is(err, ErrNoAnswer):
		r.change = r.newChange(Defer)
	case err != nil:
		r.change = r.newChange(Wait)
		r.change.Err = fmt.Errorf("external_id %s: %s", r.node.ExternalID, value.Scrub(err.Error(), r.node.ExternalID, r.node.Properties))
	case r.have == nil:
		r.change = r.newChange(Note)
		r.change.Supersedes = current
	}
}

// noteRecords finds the records that have gone stale although their objects are right.
func (p *planner) noteRecords() {
	for _, r := range p.placed {
		if r.change == nil && !sameRecord(r.have, r.want) {
			r.change = r.newChange(Note)
		}
	}
}

func sameRecord(a, b *state.Record) bool {
	sameMarks := !a.Properties.HasSecret() && !b.Properties.HasSecret() || a.Properties.String() == b.Properties.String()
	return a.Phase == b.Phase && a.Stack == b.Stack && a.Name == b.Name && a.OnDelete == b.OnDelete && a.Stillborn == b.Stillborn &&
		a.Timeout == b.Timeout && slices.Equal(a.Needs, b.Needs) && slices.Equal(a.Released, b.Released) && maps.Equal(a.Pins, b.Pins) &&
		slices.Equal(a.SecretPins, b.SecretPins) &&
		a.Properties.Equal(b.Properties) && sameMarks && a.Attributes.Len() == b.Attributes.Len()
}

func (p *planner) dataOf(record *state.Record) providers.Data {
	kind, err := p.Catalog.Kind(record.Type)
	if err != nil {
		return providers.Precious
	}
	return kind.Holds(record.Properties)
}

// holdsData reports whether deleting the record's object would lose something.
func (p *planner) holdsData(record *state.Record) bool {
	return p.dataOf(record) != providers.NoData && !record.Stillborn && !retained(record) && !p.Observed[record.Mark].isLost()
}
