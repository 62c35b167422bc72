package openstack

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	exhaustive = flag.Bool("exhaustive", false, "try every crash point and every fault on every case, and not a sample")
	firstSeed  = flag.Uint64("seed", 1, "of the samples, the orders of calls and the schedules of faults")
)

// A stop is a way to die at a write.
type stop struct {
	name string
	fate fate
}

var stops = []stop{{"before", killedBefore}, {"after", killedAfter}, {"in flight", killedInFlight}}

// among returns how many writes of a phase the stop can come at.
func (s stop) among(p phase) int {
	if s.fate == killedInFlight {
		return p.cloudWrites
	}
	return p.writes
}

func (s stop) at(n int) trouble {
	return trouble{write: func(number, cloudNumber int) fate {
		if s.fate == killedInFlight {
			number = cloudNumber
		}
		if number == n {
			return s.fate
		}
		return carriedOut
	}}
}

func (h *history) dice() *rand.Rand {
	return rand.New(rand.NewPCG(*firstSeed, uint64(len(h.template))))
}

// TestCrashes kills Damper at the nth write of every phase of a history, for each n, and restarts it at once.
// Writes have one order, so to stop after one is also to stop before the next.
func TestCrashes(t *testing.T) {
	var points [killedInFlight + 1]atomic.Int64
	eachHistory(t, func(t *testing.T, h *history) {
		if !*exhaustive {
			dice := h.dice()
			s := stops[dice.IntN(len(stops))]
			points[s.fate].Add(h.crash(t, s, 1+dice.IntN(max(1, s.among(h.phases[0])))))
			return
		}
		for _, s := range stops {
			hits := h.crashEverywhere(t, s)
			points[s.fate].Add(hits)
			t.Logf("%s: %d points", s.name, hits)
		}
	})
	t.Logf("stopped before %d writes, after %d, and with %d in flight", points[killedBefore].Load(), points[killedAfter].Load(), points[killedInFlight].Load())
}

func (h *history) crashEverywhere(t *testing.T, s stop) (hits int64) {
	for n := 1; ; n++ {
		hit := h.crash(t, s, n)
		if hits += hit; s.fate == killedBefore || hit == 0 && !s.reaches(h.phases, n+1) {
			return hits
		}
	}
}

func (s stop) reaches(phases []phase, n int) bool {
	return slices.ContainsFunc(phases, func(p phase) bool { return s.among(p) >= n })
}

// crash returns how many phases got as far as their nth write.
func (h *history) crash(t *testing.T, s stop, n int) (hit int64) {
	h.live(t, fmt.Sprint(s.name, " ", n), *firstSeed, func(l *life) {
		for i, p := range h.phases {
			if i > 0 && !s.reaches(h.phases[i:], n-1) { // the rest is too short to be hit, even with one write more
				l.mustConverge(phase{})
				return
			}
			l.enter(p)
			l.attempt(p, s.at(n))
			if l.process.isDead() {
				hit++
				l.restart(0)
				if s.fate == killedInFlight {
					l.attempt(p, trouble{}) // which the write may overtake, and so fail or undo
					time.Sleep(2 * delay)
				}
				l.mustConverge(p)
			}
			l.verify(p)
		}
	})
	return hit
}

// TestChangesOfMind ends a pass at a write, by a new commit or a crash, and never takes it up again:
// the next pass is for the next template or for the one before, or destroys the stack.
func TestChangesOfMind(t *testing.T) {
	var schedules atomic.Int64
	ends := append([]stop{{"new commit", interrupted}, {"new commit", interrupted}}, stops...)
	eachHistory(t, func(t *testing.T, h *history) {
		dice := h.dice()
		for range sized(1, 10) {
			i, s := dice.IntN(len(h.phases)-1), ends[dice.IntN(len(ends))]
			for inTheWay.MatchString(h.phases[i].name) {
				i--
			}
			n, sequels := 1+dice.IntN(max(1, s.among(h.phases[i]))), h.sequels(i)
			next := sequels[dice.IntN(len(sequels))]
			h.live(t, fmt.Sprint(h.phases[i].name, ", ", s.name, " ", n, ", ", next.name), dice.Uint64(), func(l *life) {
				l.changeMind(h.phases[:i+1], s, n, next)
				schedules.Add(1)
			})
		}
	})
	t.Logf("%d schedules", schedules.Load())
}

// inTheWay names the phases that begin with an object made by hand, which rightly keeps the stack from going.
var inTheWay = regexp.MustCompile(`snapshot|another's route`)

// sequels returns the phases that can follow a part of the ith, and still end as they do undisturbed.
func (h *history) sequels(i int) []phase {
	sequels := []phase{h.phases[len(h.phases)-1]}
	if h.phases[i].tamper != nil {
		return sequels
	}
	if h.phases[i+1].tamper == nil {
		sequels = append(sequels, h.phases[i+1])
	}
	if i > 0 && !strings.Contains(h.template, "OS::Cinder::Volume") { // which never shrinks
		revert := h.phases[i-1]
		revert.name = "revert"
		sequels = append(sequels, revert)
	}
	return sequels
}

// changeMind lives through phases, of which the last is cut short at its nth write, and goes on to next.
func (l *life) changeMind(phases []phase, s stop, n int, next phase) {
	last := phases[len(phases)-1]
	for _, p := range phases[:len(phases)-1] {
		l.enter(p)
		l.mustConverge(p)
		all(p.check)(l.conformance)
	}
	l.enter(last)
	if l.attempt(last, s.at(n)); l.process.isDead() {
		l.restart(0)
	}
	if s.fate == killedInFlight {
		time.Sleep(2 * delay)
	}
	l.mustConverge(next)
	next.check = nil // it may count on what the phase before would have done
	l.verify(next, "Renewed", "Jobs")
	l.mustConverge(phase{})
}

func sized(sample, whole int) int {
	if *exhaustive {
		return whole
	}
	return sample
}

// TestTwoProcessesTakeTurns has two processes on one state apply different templates at once.
func TestTwoProcessesTakeTurns(t *testing.T) {
	h := newHistory(t, conformanceCase{template: "resources:" + routedNetwork, steps: []step{{edit: []string{"10.1.0.", "10.2.0."}}}})
	for seed := range uint64(sized(3, 30)) {
		h.live(t, fmt.Sprint(seed), seed, func(l *life) {
			other, stack, c := *l, *l.stack, *l.conformance
			other.process, other.conformance, c.stack = nil, &c, &stack
			other.restart(0)

			var mu sync.Mutex
			var turns []int
			var both sync.WaitGroup
			for i, each := range []*life{l, &other} {
				note := func(int, int) fate {
					mu.Lock()
					defer mu.Unlock()
					turns = append(turns, i)
					return carriedOut
				}
				both.Go(func() {
					time.Sleep(time.Duration(rand.New(rand.NewPCG(seed, uint64(i))).IntN(20)) * time.Millisecond)
					if err := each.attempt(h.phases[i], trouble{write: note}).Err; err != nil {
						l.Error(err)
					}
				})
			}
			both.Wait()
			if turns = slices.Compact(turns); len(turns) != 2 {
				l.Fatalf("the writes came in the turns %v", turns)
			}
			l.verify(h.phases[turns[1]], "Renewed")
			l.mustConverge(phase{})
		})
	}
}
