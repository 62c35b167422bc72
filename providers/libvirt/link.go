package libvirt

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	virt "github.com/digitalocean/go-libvirt"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

const (
	// idleTimeout closes a connection that no call uses and no stack listens to, such as one with a retired key.
	idleTimeout = 2 * callTimeout

	firstRedial, slowestRedial = 250 * time.Millisecond, 10 * time.Second
)

// link is the way to the host of one URI, across connections. All stacks share it.
type link struct {
	provider *Provider
	endpoint *endpoint

	mu      sync.Mutex
	attempt *attempt // the latest
	used    time.Time
	tended  bool
}

// attempt is one try at connecting. Its fields are set once done is closed.
type attempt struct {
	done  chan struct{}
	ended time.Time
	host  *host
	err   error
}

// link is the only way to a host, so none is reached that the operator has not allowed. It connects to nothing yet.
func (p *Provider) link(named value.Value) (*link, error) {
	uri := cmp.Or(text(named), p.options.URI)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.links[uri] == nil {
		asked, err := parseURI(uri)
		if err != nil {
			return nil, fmt.Errorf("the libvirt URI: %w", err)
		}
		e, err := permitted(asked, p.options.Limits.Libvirt)
		if err != nil {
			return nil, asked.scrub(err, named)
		}
		p.links[uri] = &link{provider: p, endpoint: e}
	}
	return p.links[uri], nil
}

// open returns a live connection. A failure that is fresh enough is not
// tried again, so that a dead host costs a pass one timeout and not one for each object.
func (l *link) open(ctx context.Context, fresh providers.Freshness) (*host, error) {
	l.mu.Lock()
	if l.attempt == nil || l.attempt.isSpent(fresh) {
		next := &attempt{done: make(chan struct{})}
		l.attempt = next
		l.provider.tasks.Go(func() { l.try(next) })
	}
	if !l.tended {
		l.tended = true
		l.provider.tasks.Go(l.tend)
	}
	current := l.attempt
	l.used = time.Now()
	l.mu.Unlock()

	select {
	case <-current.done:
		return current.host, current.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (a *attempt) isSpent(fresh providers.Freshness) bool {
	select {
	case <-a.done:
	default:
		return false
	}
	if a.err == nil {
		return a.host.life.Err() != nil
	}
	return fresh.ListedSince.IsZero() || a.ended.Before(fresh.ListedSince)
}

func (l *link) try(a *attempt) {
	defer close(a.done)
	p := l.provider
	h, err := p.connect(p.life, l.endpoint, func(subject virt.UUID) { p.watches.wake(l, &subject) })
	if err == nil {
		if err = h.call(p.life, func(context.Context) error { return h.subscribe() }); err != nil {
			h.hangUp(err)
		}
	}
	if a.host, a.ended = h, time.Now(); err != nil {
		a.host, a.err = nil, fmt.Errorf("connect to libvirt on %s: %w", l.endpoint.name(), err)
	}
}

// tend connects again for as long as stacks listen to the host, and wakes them, since events were missed.
// It closes a connection that nobody needs.
func (l *link) tend() {
	p := l.provider
	var known *host
	for pause, first := firstRedial, true; ; first = false {
		l.mu.Lock()
		current := l.attempt
		l.mu.Unlock()
		<-current.done

		var ended <-chan struct{}
		wait := pause
		if h := current.host; h != nil && h.life.Err() == nil {
			if h != known && !first {
				p.watches.wake(l, nil)
			}
			known, ended, wait, pause = h, h.life.Done(), idleTimeout, firstRedial
		}
		select {
		case <-p.life.Done():
			return
		case <-ended:
			continue
		case <-time.After(wait):
		}
		if p.watches.listensTo(l) {
			_, _ = l.open(p.life, providers.Freshness{}) // the next round finds the outcome
			pause = min(2*pause, slowestRedial)
		} else if l.retire() {
			return
		}
	}
}

// retire lets go of the connection, unless it is live and was used of late.
func (l *link) retire() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.attempt.isSpent(providers.Freshness{}) && time.Since(l.used) < idleTimeout {
		return false
	}
	if h := l.attempt.host; h != nil {
		h.hangUp(errClosed)
	}
	l.tended = false
	return true
}
