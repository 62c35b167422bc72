package reconcile_test

import (
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/report"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
)

func TestALateArrivalIsPruned(t *testing.T) {
	// The first create shows its object only when arrive is called.
	build := func(s *site, resource string) (arrive func()) {
		var hidden map[string]*thing
		s.trouble = func(call string) error {
			if call != "create a reply" || hidden != nil {
				return nil
			}
			hidden, s.objects = s.objects, map[string]*thing{}
			return errLost
		}
		s.approve = false
		s.built(resource)
		return func() { maps.Copy(s.objects, hidden) }
	}
	scenario(t, "by a later pass, however much later that is", func(s *site) {
		arrive := build(s, "a Net")
		time.Sleep(50 * time.Minute)
		s.pass(state.InSync)
		arrive()
		time.Sleep(48 * time.Hour)
		s.pass(state.InSync)
		s.expectWrites("delete a")
		s.expectContents("a")
	})
	scenario(t, "with approval, if it may hold data by then", func(s *site) {
		build(s, "a Server")()
		s.pass(state.AwaitsApproval)
		s.pass(state.AwaitsApproval)
		s.expectWrites()
		s.approve = true
		s.pass(state.InSync)
		s.expectWrites("delete a")
		s.expectContents("a")
	})
}

func TestALastingErrorIsLoggedOnceAndRetriedLessAndLess(t *testing.T) {
	scenario(t, "daemon", func(s *site) {
		var log strings.Builder
		var tries []time.Time
		s.Events = report.Log(slog.New(slog.NewTextHandler(&log, nil)))
		s.trouble = func(call string) error {
			if call != "create a" {
				return nil
			}
			tries = append(tries, time.Now())
			return providers.ErrRefused
		}
		d := &running{site: s}
		d.start()
		d.push("a Net")
		d.wait(2 * time.Hour)
		d.stop()
		if pauses := pausesBetween(tries); len(pauses) < 10 || pauses[0] > 2*interval || slices.Min(pauses[6:]) < 7*time.Minute {
			t.Errorf("the pauses were %v", pauses)
		}
		if strings.Count(log.String(), "create failed") != 1 {
			t.Errorf("the log has\n%s", &log)
		}
	})
}

func TestARestEndsOnTimeWhateverTheInterval(t *testing.T) {
	scenario(t, "daemon", func(s *site) {
		healed := time.Now().Add(time.Minute)
		s.trouble = func(call string) error {
			if call == "create a" && time.Now().Before(healed) {
				return providers.ErrRefused
			}
			return nil
		}
		d := &running{site: s, every: 24 * time.Hour}
		d.start()
		defer d.stop()
		d.push("a Net label: x")
		d.status("app", state.Failed)
		d.wait(11 * time.Minute)
		d.expectContents("a=x")
	})
}

func TestTriesWithinAPassBackOffWithJitter(t *testing.T) {
	seen := map[time.Duration]bool{}
	for range 8 {
		scenario(t, "a deletion that is refused", func(s *site) {
			var tries []time.Time
			s.built("a Net", "b Net")
			s.trouble = func(call string) error {
				if call != "delete b" {
					return nil
				}
				tries = append(tries, time.Now())
				return errLost
			}
			s.pass(state.Failed, "a Net")
			if pauses := pausesBetween(tries); pauses[len(pauses)-1] < 4*pauses[0] {
				t.Errorf("the pauses were %v", pauses)
			}
			seen[tries[len(tries)-1].Sub(tries[0])] = true
		})
	}
	if len(seen) == 1 {
		t.Errorf("every run took %v", seen)
	}
}

func pausesBetween(times []time.Time) (pauses []time.Duration) {
	for i := 1; i < len(times); i++ {
		pauses = append(pauses, times[i].Sub(times[i-1]))
	}
	return pauses
}
