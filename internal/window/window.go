// Package window says when a stack may be changed, by sync windows and freezes.
//
// Days and hours are read off the wall clock of a zone. So an hour that daylight saving
// skips never comes, and one that it repeats counts both times.
package window

import (
	"slices"
	"time"
	_ "time/tzdata" // for hosts that have no zones of their own

	"github.com/damperhq/damper/internal/glob"
)

const (
	day = 24 * time.Hour
	// mostSteps ends the search in a calendar that never opens. It reaches about a year ahead.
	mostSteps = 2000
)

// Period is a window or a freeze.
type Period struct {
	stacks      []string // patterns; none means all
	zone        *time.Location
	from, until time.Time // each may be zero
	weekly      bool
	days        [7]bool       // on which it starts
	start, end  time.Duration // since midnight; an end that is not later lies on the next day
	repair      bool
	reason      string
}

// Calendar holds all periods. A stack may change if no freeze is on, and it has no window or one that is open.
type Calendar struct{ Windows, Freezes []*Period }

// Wait is why a stack may not change now.
type Wait struct {
	Reason string
	Until  time.Time // zero if no end is in sight
}

func (w *Wait) String() string {
	if w.Until.IsZero() {
		return w.Reason + ", with no end in sight"
	}
	return w.Reason + ", until " + w.Until.Format("Mon 2006-01-02 15:04 MST")
}

// Wait returns nil if the stack may change at that time. With repair, the change only undoes drift.
func (c Calendar) Wait(stack string, repair bool, now time.Time) *Wait {
	own := Calendar{Windows: covering(c.Windows, stack), Freezes: covering(c.Freezes, stack)}
	if repair {
		allows := func(p *Period) bool { return p.repair }
		if own.Freezes = slices.DeleteFunc(own.Freezes, allows); slices.ContainsFunc(own.Windows, allows) {
			own.Windows = nil
		}
	}
	reason, next := own.obstacle(now)
	if reason == "" {
		return nil
	}
	for step := 0; step < mostSteps && !next.IsZero(); step++ {
		still, later := own.obstacle(next)
		if still == "" {
			return &Wait{Reason: reason, Until: next}
		}
		next = later
	}
	return &Wait{Reason: reason}
}

// nextEdge returns the first time after now at which some period may begin or end, or zero if there is none.
func nextEdge(periods []*Period, now time.Time) time.Time {
	var edges []time.Time
	for _, p := range periods {
		edges = append(edges, p.next(now))
	}
	return firstAfter(now, edges...)
}

func covering(periods []*Period, stack string) []*Period {
	return slices.DeleteFunc(slices.Clone(periods), func(p *Period) bool {
		return len(p.stacks) > 0 && !slices.ContainsFunc(p.stacks, func(pattern string) bool { return glob.Match(pattern, stack) })
	})
}

// obstacle says what forbids changes at a time, if anything does, and when that may end at the earliest.
func (c Calendar) obstacle(at time.Time) (reason string, next time.Time) {
	for _, freeze := range c.Freezes {
		if freeze.includes(at) {
			return freeze.explain("frozen"), freeze.next(at)
		}
	}
	if len(c.Windows) == 0 || slices.ContainsFunc(c.Windows, func(p *Period) bool { return p.includes(at) }) {
		return "", time.Time{}
	}
	return c.Windows[0].explain("outside its sync window"), nextEdge(c.Windows, at)
}

func (p *Period) explain(what string) string {
	if p.reason == "" {
		return what
	}
	return what + " (" + p.reason + ")"
}

func (p *Period) includes(at time.Time) bool {
	if at.Before(p.from) || !p.until.IsZero() && !at.Before(p.until) {
		return false
	}
	at = at.In(p.zone)
	clock, today, yesterday := wallClock(at), p.days[at.Weekday()], p.days[(at.Weekday()+6)%7]
	if p.start < p.end {
		return today && p.start <= clock && clock < p.end
	}
	return today && p.start <= clock || yesterday && clock < p.end
}

// next returns the first time after at when the period may begin or end, in its zone.
func (p *Period) next(at time.Time) time.Time {
	at = at.In(p.zone)
	if !p.weekly || at.Before(p.from) || !p.until.IsZero() && !at.Before(p.until) {
		return firstAfter(at, p.from, p.until)
	}
	// This is midnight by the present offset, which holds until the zone's next shift.
	midnight := at.Add(-wallClock(at))
	_, shift := at.ZoneBounds()
	return firstAfter(at, midnight.Add(p.start), midnight.Add(p.end), midnight.Add(day), shift, p.until)
}

func wallClock(at time.Time) time.Duration {
	return time.Duration(at.Hour()*3600+at.Minute()*60+at.Second())*time.Second + time.Duration(at.Nanosecond())
}

func firstAfter(at time.Time, times ...time.Time) (first time.Time) {
	for _, t := range times {
		if t.After(at) && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
