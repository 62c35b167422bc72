package reconcile

import "time"

const quickestPoll, slowestPoll = 50 * time.Millisecond, time.Second

// pollPace says when to read the busy objects again.
type pollPace struct {
	stirred time.Time // when a step last ended
	polled  time.Time
	took    time.Duration
}

// next pauses for a twentieth of the wait so far, which bounds what the pause adds to a build. It also
// pauses for twice as long as the last reading took, so that a slow cloud spends its time on the builds.
func (p pollPace) next() time.Time {
	pause := min(max(p.polled.Sub(p.stirred)/20, quickestPoll), slowestPoll)
	return p.polled.Add(max(pause, min(2*p.took, 5*slowestPoll)))
}
