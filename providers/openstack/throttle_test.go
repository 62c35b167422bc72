package openstack

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/damperhq/damper/internal/sandbox"
	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
)

// paced is a session on a fake clock, whose requests for ports take a while.
type paced struct {
	*session
	t              *testing.T
	delay          atomic.Int64
	status         atomic.Int64
	inFlight, peak atomic.Int64
}

func withPace(t *testing.T, name string, pace Pace, play func(*paced)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			cloud := sandboxtest.InMemory(t, sandbox.Options{})
			opened, err := New(Options{ConfigFile: cloud.CloudsFile, Pace: pace, network: cloud.Network}).Open(t.Context(), "sandbox")
			if err != nil {
				t.Fatal(err)
			}
			p := &paced{session: opened.(*session), t: t}
			p.delay.Store(int64(time.Second))
			var counting sync.Mutex
			cloud.Cloud.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if !strings.HasSuffix(r.URL.Path, "/ports") {
					next.ServeHTTP(w, r)
					return
				}
				counting.Lock()
				p.peak.Store(max(p.peak.Load(), p.inFlight.Add(1)))
				counting.Unlock()
				time.Sleep(time.Duration(p.delay.Load()))
				p.inFlight.Add(-1)
				w.WriteHeader(int(max(p.status.Load(), http.StatusOK)))
			})
			play(p)
		})
	})
}

// flood has so many callers make so many requests each, and returns the most that were in flight.
func (p *paced) flood(callers, each int) int64 {
	p.peak.Store(0)
	var calls sync.WaitGroup
	for range callers {
		calls.Go(func() {
			for range each {
				_, _ = p.call(p.t.Context(), ports.request(http.MethodPost))
			}
		})
	}
	calls.Wait()
	return p.peak.Load()
}

func (p *paced) timed(r request) time.Duration {
	began := time.Now()
	if _, err := p.call(p.t.Context(), r); err != nil {
		p.t.Error(err)
	}
	return time.Since(began)
}

func TestPace(t *testing.T) {
	withPace(t, "requests in flight are bounded", Pace{InFlight: 5}, func(p *paced) {
		if peak := p.flood(40, 1); peak != 5 {
			p.t.Errorf("%d were in flight", peak)
		}
	})
	withPace(t, "and so is their rate", Pace{PerSecond: 10}, func(p *paced) {
		p.delay.Store(0)
		began := time.Now()
		if p.flood(10, 11); time.Since(began).Round(time.Second) != 10*time.Second {
			p.t.Errorf("110 requests took %s", time.Since(began))
		}
	})
	withPace(t, "a large stack delays a small one by a few requests, and another service not at all", Pace{}, func(p *paced) {
		var large sync.WaitGroup
		large.Go(func() { p.flood(40, 100) })
		defer large.Wait()
		time.Sleep(time.Minute)
		if same, other := p.timed(networks.request(http.MethodGet)), p.timed(servers.request(http.MethodGet)); same > 3*time.Second || other > 0 {
			p.t.Errorf("Neutron took %s and Nova %s", same, other)
		}
	})
	for name, overload := range map[string]func(*paced){
		"slow":        func(p *paced) { p.delay.Store(int64(2 * slowAnswer)) },
		"unavailable": func(p *paced) { p.status.Store(http.StatusServiceUnavailable) },
	} {
		withPace(t, "a service that is "+name+" gets fewer until it has recovered", Pace{}, func(p *paced) {
			overload(p)
			p.flood(40, 2)
			if peak := p.flood(40, 1); peak != leastInFlight {
				p.t.Errorf("%d were in flight", peak)
			}
			p.delay.Store(int64(time.Second))
			p.status.Store(0)
			if peak := p.flood(40, 5); peak != DefaultInFlight {
				p.t.Errorf("afterwards %d were in flight", peak)
			}
		})
	}
	withPace(t, "one that is given up while it waits was not sent", Pace{InFlight: 1}, func(p *paced) {
		var first sync.WaitGroup
		first.Go(func() { p.flood(1, 1) })
		defer first.Wait()
		synctest.Wait()
		ctx, cancel := context.WithTimeout(p.t.Context(), time.Millisecond)
		defer cancel()
		if _, sent, err := p.send(ctx, ports.request(http.MethodPost)); sent || !errors.Is(err, context.DeadlineExceeded) {
			p.t.Errorf("sent is %t, with %v", sent, err)
		}
	})
}
