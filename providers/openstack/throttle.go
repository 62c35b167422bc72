package openstack

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

const (
	// DefaultInFlight is how many requests one service gets at a time, unless Pace says otherwise.
	DefaultInFlight = 16
	leastInFlight   = 2
	// slowAnswer is far beyond what a service in good health takes.
	slowAnswer = 10 * time.Second
)

// Pace bounds the requests to one service of one cloud.
type Pace struct {
	InFlight  int // zero for DefaultInFlight
	PerSecond int // zero for no bound; a second's worth may go at once
}

func (p Pace) inFlight() int { return cmp.Or(p.InFlight, DefaultInFlight) }

// throttle lets requests through in the order of their coming. A pass has few at a time, so a large stack cannot
// keep a small one waiting for long. When the service is overloaded it halves its slots, and then wins them back one by one.
type throttle struct {
	slots *semaphore.Weighted
	rate  *rate.Limiter
	most  int

	mu       sync.Mutex
	allowed  float64
	withheld int // slots that were not given back
	halvings int
}

func newThrottle(pace Pace) *throttle {
	t := &throttle{most: pace.inFlight(), rate: rate.NewLimiter(rate.Inf, 0)}
	if t.slots, t.allowed = semaphore.NewWeighted(int64(t.most)), float64(t.most); pace.PerSecond > 0 {
		t.rate = rate.NewLimiter(rate.Limit(pace.PerSecond), pace.PerSecond)
	}
	return t
}

func (s *session) throttle(v service) *throttle {
	t, ok := s.throttles.Load(v.name)
	if !ok {
		t, _ = s.throttles.LoadOrStore(v.name, newThrottle(s.provider.options.Pace))
	}
	return t.(*throttle)
}

// enter waits until a request may be sent.
func (t *throttle) enter(ctx context.Context) (leave func(overloaded bool), err error) {
	if err := t.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if err := t.rate.Wait(ctx); err != nil {
		t.slots.Release(1)
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	halvings := t.halvings
	return func(overloaded bool) { t.leave(overloaded, halvings) }, nil
}

func (t *throttle) leave(overloaded bool, halvings int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case !overloaded:
		t.allowed = min(t.allowed+1/t.allowed, float64(t.most))
	case halvings == t.halvings: // the requests that were under way together count once
		t.allowed, t.halvings = max(t.allowed/2, float64(min(leastInFlight, t.most))), halvings+1
	}
	spare := max(0, t.withheld+1-(t.most-int(t.allowed)))
	t.withheld += 1 - spare
	t.slots.Release(int64(spare))
}

func isOverloaded(err error, took time.Duration) bool {
	status := statusOf(err)
	return took > slowAnswer || errors.Is(err, context.DeadlineExceeded) ||
		status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable || status == http.StatusGatewayTimeout
}
