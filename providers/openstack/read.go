package openstack

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// read returns one object, from a shared listing if fresh allows that.
func (s *session) read(ctx context.Context, c collection, id string, fresh providers.Freshness) (value.Value, error) {
	switch found, err := s.readListed(ctx, c, selector{c.idField(), id}, fresh); {
	case err != nil:
		return value.Null, err
	case len(found) > 0:
		return found[0], nil
	}
	return s.get(ctx, c, id)
}

// inCompany lets those who want a reading of this moment share a listing. It is for servers
// that go in numbers: each that Nova shows by itself costs two requests to Neutron.
func inCompany(fresh providers.Freshness) providers.Freshness {
	if fresh.ListedSince.IsZero() {
		return providers.Freshness{ListedSince: time.Now(), Batch: 1}
	}
	return fresh
}

// readListed returns some of the project's objects from a shared listing. It returns nil if the service has to be asked
// directly: because fresh says so, because that is cheaper, or because we have written to them since the listing began.
func (s *session) readListed(ctx context.Context, c collection, which selector, fresh providers.Freshness) ([]value.Value, error) {
	if fresh.ListedSince.IsZero() {
		return nil, nil
	}
	l, err := s.feedOf(c, s.ownFilter(c)).await(ctx, fresh, false)
	if l == nil || err != nil {
		return nil, err
	}
	found := l.pick(ctx, which)
	touched := func(object value.Value) bool { return s.writes.since(l.writes, c.idOf(object)) }
	if s.writes.since(l.writes, which.value) || slices.ContainsFunc(found, touched) {
		return nil, nil
	}
	return found, nil
}

// readAll returns the project's objects from a listing that is no older than our last write to the
// collection, and that is shared if fresh allows that.
func (s *session) readAll(ctx context.Context, c collection, fresh providers.Freshness) ([]value.Value, error) {
	if fresh.ListedSince.IsZero() {
		return s.list(ctx, c, s.ownFilter(c))
	}
	l, err := s.feedOf(c, s.ownFilter(c)).whole(ctx, fresh.ListedSince)
	if err != nil {
		return nil, err
	}
	return l.pick(ctx, selector{}), nil
}

// readMentioning returns the project's objects that hold any of some marks or IDs, in whatever field.
// They come from a shared listing that began at or after since. Only they are parsed, which is most of the cost.
func (s *session) readMentioning(ctx context.Context, c collection, since time.Time, texts ...string) ([]value.Value, error) {
	providers.TrailOf(ctx).Break()
	l, err := s.feedOf(c, s.ownFilter(c)).whole(ctx, since)
	if err != nil {
		return nil, err
	}
	return parseAll(slices.DeleteFunc(slices.Clone(l.objects), func(object string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(object, text) })
	})), nil
}

// ownFilter keeps an administrator from listing the whole cloud on every pass.
func (s *session) ownFilter(c collection) url.Values {
	if c.projectKey == "" {
		return nil
	}
	return url.Values{c.projectKey: {s.project.ID}}
}

// readChild is read for a collection inside an object that may be gone, and then has no listing.
func (s *session) readChild(ctx context.Context, c collection, id string, fresh providers.Freshness) (value.Value, error) {
	object, err := s.read(ctx, c, id, fresh)
	if statusOf(err) == http.StatusNotFound && !fresh.ListedSince.IsZero() {
		return s.get(ctx, c, id)
	}
	return object, err
}
