package openstack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// collection is a REST collection of a service.
type collection struct {
	name    providers.Collection // set if templates refer to its objects by name
	noun    string               // for messages
	service service
	path    []string
	// one and many are the keys that wrap an object and a list. Glance and Designate have no one.
	one, many string

	detail     bool       // the full listing is at path/detail
	query      url.Values // for every listing
	idKey      string     // "id" unless set
	wrapsItems bool       // each listed object is wrapped in one
	// projectKey is the filter and field that holds the owner, in a service that lists the
	// objects of other projects too.
	projectKey string
	// ownFirst resolves a name that several projects use to the session's own object.
	ownFirst bool
}

// under returns a collection that lies inside one object of parent.
func (c collection) under(parent collection, id string) collection {
	c.path = slices.Concat(parent.path, []string{id}, c.path)
	return c
}

// at returns the collection at a microversion.
func (c collection) at(microversion string) collection {
	c.service = c.service.at(microversion)
	return c
}

// request returns a call to the collection, or to a path below it.
func (c collection) request(method string, below ...string) request {
	return request{service: c.service, method: method, path: slices.Concat(c.path, below)}
}

func (c collection) idField() string { return cmp.Or(c.idKey, "id") }

func (c collection) idOf(object value.Value) string { return object.Get(c.idField()).Text() }

func (c collection) wrap(object value.Value) value.Value {
	if c.one == "" {
		return object
	}
	return value.Null.With(c.one, object)
}

// object makes a call whose answer is one of the collection's objects.
func (s *session) object(ctx context.Context, c collection, r request) (value.Value, error) {
	body, err := s.call(ctx, r)
	if c.one != "" {
		body = body.Get(c.one)
	}
	if err == nil && body.Kind() != value.KindMap {
		err = fmt.Errorf("%s: the answer holds no %s", c.service.name, c.noun)
	}
	return body, err
}

// get asks the service for one object. Only its own 404 is ErrGone.
func (s *session) get(ctx context.Context, c collection, id string) (value.Value, error) {
	object, err := s.object(ctx, c, c.request(http.MethodGet, id))
	return object, goneIf404(err)
}

// create posts an object, once, and returns it as made.
func (s *session) create(ctx context.Context, c collection, object value.Value) (value.Value, error) {
	return s.object(ctx, c, c.request(http.MethodPost).with(c.wrap(object)))
}

// update puts some fields of an object.
func (s *session) update(ctx context.Context, c collection, id string, fields value.Value) error {
	_, err := s.call(ctx, c.request(http.MethodPut, id).with(c.wrap(fields)))
	return err
}

// remove deletes an object, and succeeds if it is gone already.
func (s *session) remove(ctx context.Context, c collection, id string) error {
	_, err := s.call(ctx, c.request(http.MethodDelete, id))
	return ignoreGone(goneIf404(err))
}

// list fetches every page. Services ignore filters that they do not know, so check the result again.
func (s *session) list(ctx context.Context, c collection, filter url.Values) ([]value.Value, error) {
	objects, err := s.listUnparsed(ctx, c, filter)
	return parseAll(objects), err
}

// parseAll takes JSON that is known to be valid.
func parseAll(objects []string) (parsed []value.Value) {
	for _, object := range objects {
		var v value.Value
		_ = v.UnmarshalJSON([]byte(object))
		parsed = append(parsed, v)
	}
	return parsed
}

func (s *session) listUnparsed(ctx context.Context, c collection, filter url.Values) (objects []string, err error) {
	r := c.listRequest(filter)
	r.unparsed = true
	for visited := map[string]bool{}; !visited[r.query.Encode()]; {
		visited[r.query.Encode()] = true
		answer, err := s.exchange(ctx, r)
		if err != nil {
			return nil, err
		}
		page := answer.page.Map()
		if !page[c.many].IsArray() {
			return nil, fmt.Errorf("%s: the answer holds no list of %s", c.service.name, c.many)
		}
		items := page[c.many].Array()
		for _, object := range items {
			if c.wrapsItems {
				object = object.Get(c.one)
			}
			objects = append(objects, object.Raw)
		}
		link := cmp.Or(page[c.many+"_links"].Get(`#(rel=="next").href`).Str, page["next"].Str, page["links"].Get("next").Str)
		if link == "" || len(items) == 0 {
			return objects, nil
		}
		// Behind a proxy the link's host is often wrong, and the token must go to no other.
		next, err := url.Parse(link)
		if err != nil {
			return nil, explain(c.service, err)
		}
		maps.Copy(r.query, next.Query())
	}
	return nil, fmt.Errorf("%s: the pages of %s go round in a circle", c.service.name, c.many)
}

func (c collection) listRequest(filter url.Values) request {
	r := c.request(http.MethodGet)
	if c.detail {
		r = c.request(http.MethodGet, "detail")
	}
	r.query = url.Values{}
	maps.Copy(r.query, c.query)
	maps.Copy(r.query, filter)
	return r
}

// act posts one of the actions of a server, flavor or volume.
func (s *session) act(ctx context.Context, c collection, id, action string, arguments any) error {
	_, err := s.call(ctx, c.request(http.MethodPost, id, "action").with(map[string]any{action: arguments}))
	return err
}
