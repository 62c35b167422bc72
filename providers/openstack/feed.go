package openstack

import (
	"context"
	"maps"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/damperhq/damper/providers"
)

const (
	listingTimeout = 10 * time.Minute
	// failureMemory spares a service that is down from one listing for every object.
	failureMemory = time.Second
	// listingMemory is how long a listing may serve, and is kept if nobody renews it.
	listingMemory = 15 * time.Minute
	// directCost is how many objects of a listing cost a service about as much as a request for one.
	directCost = 20
	// leisure is how many times as long as a listing took the service is then left alone by those in no hurry.
	leisure = 4
)

// listings holds the latest listings, which all stacks share.
type listings struct {
	sync.Mutex
	byFeed map[string]*renewal
	swept  time.Time
}

// renewal is the listings of one feed. One runs at a time, and all who wait share the next.
type renewal struct {
	finished, running *listing
	askedDirectly     int // in place of another listing
}

// feed is a collection with a filter.
type feed struct {
	*session
	of     collection
	filter url.Values
	key    string
}

func (s *session) feedOf(c collection, filter url.Values) *feed {
	r := c.listRequest(filter)
	return &feed{s, c, filter, strings.Join(append(r.path, c.service.name, c.service.microversion, r.query.Encode()), "\x00")}
}

// whole returns a listing that began at or after since, and after our last write to the collection.
func (f *feed) whole(ctx context.Context, since time.Time) (*listing, error) {
	return f.await(ctx, providers.Freshness{ListedSince: since}, true)
}

// await returns a listing that is fresh enough, or nil if it is cheaper to ask for the objects one by one.
func (f *feed) await(ctx context.Context, fresh providers.Freshness, whole bool) (*listing, error) {
	asked, writes := time.Now(), f.writes.count()
	serves := func(l *listing) bool {
		if l == nil || whole && l.writes < writes && f.writes.since(l.writes, f.of.topic()) {
			return false
		}
		return !l.began.Before(asked) || l.serves(fresh)
	}
	for {
		l, served := f.choose(ctx, serves, fresh.Batch)
		if l == nil {
			return nil, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-l.done:
		}
		if served {
			return l, l.err
		}
	}
}

// choose returns the listing to wait for, which it may start, and whether that one serves.
func (f *feed) choose(ctx context.Context, serves func(*listing) bool, batch int) (*listing, bool) {
	f.listings.Lock()
	defer f.listings.Unlock()
	r := f.listings.renewalOf(f.key)
	switch {
	case serves(r.finished):
		return r.finished, true
	case batch > 0 && r.finished != nil && (r.askedDirectly+batch)*directCost < len(r.finished.objects):
		r.askedDirectly++
		return nil, false
	case r.running != nil:
		return r.running, serves(r.running)
	}
	r.running = &listing{feed: f, began: time.Now(), writes: f.writes.count(), done: make(chan struct{})}
	go f.fill(providers.WithTrail(context.WithoutCancel(ctx), nil), r, r.running)
	return r.running, true
}

func (f *feed) fill(ctx context.Context, r *renewal, l *listing) {
	defer close(l.done)
	ctx, cancel := context.WithTimeout(ctx, listingTimeout)
	defer cancel()
	l.objects, l.err = f.listUnparsed(ctx, f.of, f.filter)
	f.listings.Lock()
	defer f.listings.Unlock()
	l.ended, *r = time.Now(), renewal{finished: l}
}

func (ls *listings) renewalOf(key string) *renewal {
	if ls.byFeed == nil {
		ls.byFeed = map[string]*renewal{}
	}
	if time.Since(ls.swept) > time.Minute {
		maps.DeleteFunc(ls.byFeed, func(_ string, r *renewal) bool {
			return r.running == nil && time.Since(r.finished.began) > listingMemory
		})
		ls.swept = time.Now()
	}
	if ls.byFeed[key] == nil {
		ls.byFeed[key] = &renewal{}
	}
	return ls.byFeed[key]
}
