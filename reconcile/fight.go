package reconcile

import (
	"fmt"
	"maps"
	"time"
)

const (
	// fightRounds is how often the same drift is repaired in a row before it counts as a fight.
	fightRounds = 4
	// truce is how long a repair has to last, beyond the time it takes to notice, to end such a row.
	truce = 15 * time.Minute
)

// relapses counts how often each drift has come back soon after its repair, by the line that describes it.
type relapses map[string]relapse

type relapse struct {
	rounds int
	last   time.Time
}

// noteRepairs rests the changes whose drift keeps coming back. Something else wants the
// object another way, and answering it at once would only flap the object faster.
func (w *worker) noteRepairs(interval time.Duration) {
	maps.DeleteFunc(w.relapses, func(_ string, r relapse) bool { return time.Since(r.last) > truce+2*interval })
	for _, c := range w.acting().Made {
		if !c.Drift {
			continue
		}
		drift := c.String()
		r := relapse{rounds: w.relapses[drift].rounds + 1, last: time.Now()}
		if w.relapses[drift] = r; r.rounds < fightRounds {
			continue
		}
		rest := min(time.Minute<<min(r.rounds-fightRounds+1, 8), longestRest)
		w.setbacks[slot(c)] = newSetback(rest, fmt.Errorf(
			"a fight: the same drift came back after each of %d repairs, so the next waits up to %s; stop what else changes it, or add it to ignore_drift",
			r.rounds, rest))
	}
}
