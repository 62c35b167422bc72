package openstack

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

const (
	listingTimeout = 10 * time.Minute
	// failureMemory spares a service that is down from one listing for every object.
	failureMemory = time.Second
	// listingMemory is how long a listing that nobody renews is kept.
	listingMemory = 15 * time.Minute
)

// listings holds the latest listing of each collection, which all stacks share.
type listings struct {
	sync.Mutex
	latest map[string]*listing
}

type listing struct {
	of    collection
	began time.Time
	done  chan struct{}

	// Set before done is closed.
	ended   time.Time
	objects []value.Value
	byID    map[string]value.Value
	err     error

	// What we have written since it began. Guarded by the lock of listings.
	outdated bool            // anything in the collection
	touched  map[string]bool // the IDs that those writes named, whatever their collection
}

// read returns one object, from a shared listing if fresh allows that.
func (s *session) read(ctx context.Context, c collection, id string, fresh providers.Freshness) (value.Value, error) {
	if fresh.ListedSince.IsZero() {
		return s.get(ctx, c, id)
	}
	l, err := s.listed(ctx, c, s.ownFilter(c), fresh.ListedSince, false)
	if err != nil {
		return value.Null, err
	}
	if object, ok := l.byID[id]; ok && !s.listings.hasTouched(l, id) {
		return object, nil
	}
	return s.get(ctx, c, id)
}

// readAll returns the project's objects from a listing that is no older than our last write to the
// collection, and that is shared if fresh allows that. The caller must not change the result.
func (s *session) readAll(ctx context.Context, c collection, fresh providers.Freshness) ([]value.Value, error) {
	if fresh.ListedSince.IsZero() {
		return s.list(ctx, c, s.ownFilter(c))
	}
	l, err := s.listed(ctx, c, s.ownFilter(c), fresh.ListedSince, true)
	if err != nil {
		return nil, err
	}
	return l.objects, nil
}

// ownFilter keeps an administrator from listing the whole cloud on every pass.
func (s *session) ownFilter(c collection) url.Values {
	if c.projectKey == "" {
		return nil
	}
	return url.Values{c.projectKey: {s.project.ID}}
}

// listed returns a listing that began at or after since, and if whole is set, after our last write.
// One listing of a collection runs at a time, and all who wait share the next.
func (s *session) listed(ctx context.Context, c collection, filter url.Values, since time.Time, whole bool) (*listing, error) {
	r := c.listRequest(filter)
	key := strings.Join(append(r.path, c.service.name, c.service.microversion, r.query.Encode()), "\x00")
	asked := time.Now()
	for {
		s.listings.Lock()
		l := s.listings.latest[key]
		serves := l != nil && (!l.began.Before(asked) || l.serves(since, whole))
		if !serves && (l == nil || l.isDone()) {
			l, serves = s.listings.start(key, c), true
			go s.fill(context.WithoutCancel(ctx), l, filter)
		}
		s.listings.Unlock()

		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-l.done:
		}
		if serves {
			return l, l.err
		}
	}
}

func (l *listing) serves(since time.Time, whole bool) bool {
	if l.began.Before(since) || whole && l.outdated {
		return false
	}
	return !l.isDone() || l.err == nil || time.Since(l.ended) < failureMemory
}

func (l *listing) isDone() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

func (ls *listings) start(key string, c collection) *listing {
	if ls.latest == nil {
		ls.latest = map[string]*listing{}
	}
	maps.DeleteFunc(ls.latest, func(_ string, l *listing) bool { return time.Since(l.began) > listingMemory })
	ls.latest[key] = &listing{of: c, began: time.Now(), done: make(chan struct{}), touched: map[string]bool{}}
	return ls.latest[key]
}

func (s *session) fill(ctx context.Context, l *listing, filter url.Values) {
	defer close(l.done)
	ctx, cancel := context.WithTimeout(ctx, listingTimeout)
	defer cancel()
	l.objects, l.err = s.list(ctx, l.of, filter)
	l.ended, l.byID = time.Now(), make(map[string]value.Value, len(l.objects))
	for _, object := range l.objects {
		l.byID[l.of.idOf(object)] = object
	}
}

// wrote notes a write, whatever its outcome. It may have changed any object that it names:
// attaching a volume changes a server in Nova and a volume in Cinder.
func (ls *listings) wrote(r request) {
	named := appendStrings(slices.Clone(r.path), r.body)
	ls.Lock()
	defer ls.Unlock()
	for _, l := range ls.latest {
		l.outdated = l.outdated || l.of.service.name == r.service.name && l.of.path[0] == r.path[0]
		for _, id := range named {
			if !l.isDone() || !l.byID[id].IsNull() {
				l.touched[id] = true
			}
		}
	}
}

func (ls *listings) hasTouched(l *listing, id string) bool {
	ls.Lock()
	defer ls.Unlock()
	return l.touched[id]
}

func appendStrings(found []string, v value.Value) []string {
	for _, item := range v.Items() {
		found = appendStrings(found, item)
	}
	for _, entry := range v.Entries() {
		found = appendStrings(found, entry.Value)
	}
	if v.Kind() == value.KindString {
		found = append(found, v.Reveal().Text())
	}
	return found
}
