package sandbox

import (
	"net/http"
	"slices"
	"strings"
)

const maxTags = 50

// A tagging says how a service keeps the tags of some kind of object.
type tagging struct {
	find func(*request, string) (object, error)
	set  func(r *request, o object, tags []string) error
	is   check
}

// routeTags serves the calls on tags that Neutron and Nova share.
func routeTags(s *service, path string, t tagging) {
	set := func(r *request, o object, tags []string) error {
		if len(tags) > maxTags {
			return badRequest("The number of tags exceeds the limit of %d.", maxTags)
		}
		return t.set(r, o, union(tags))
	}
	tagged := func(r *request, id string) (object, error) {
		o, err := t.find(r, id)
		if err == nil && !slices.Contains(o.strs("tags"), r.path("tag")) {
			return nil, refuse(http.StatusNotFound, "TagNotFound", "Tag %s could not be found.", r.path("tag"))
		}
		return o, err
	}
	s.route("GET "+path, http.StatusOK, at(t.find, func(_ *request, o object) (any, error) { return o.pick("tags"), nil }))
	s.route("PUT "+path, http.StatusOK, at(t.find, func(r *request, o object) (any, error) {
		in, err := r.readBare(schema{"tags": {is: setOf[string](t.is), required: true}}, creating)
		if err != nil {
			return nil, err
		}
		return in, set(r, o, in.strs("tags"))
	}))
	s.route("DELETE "+path, http.StatusNoContent, at(t.find, func(r *request, o object) (any, error) { return nil, set(r, o, nil) }))
	s.route("GET "+path+"/{tag}", http.StatusNoContent, at(tagged, func(*request, object) (any, error) { return nil, nil }))
	s.route("PUT "+path+"/{tag}", http.StatusCreated, at(t.find, func(r *request, o object) (any, error) {
		if _, err := t.is(r.path("tag")); err != nil {
			return nil, badRequest(s.wording.invalid, "tag", err)
		}
		return nil, set(r, o, union(o.strs("tags"), r.path("tag")))
	}))
	s.route("DELETE "+path+"/{tag}", http.StatusNoContent, at(tagged, func(r *request, o object) (any, error) {
		return nil, set(r, o, without(o.strs("tags"), r.path("tag")))
	}))
}

// wantsTags applies the four tag filters that Neutron and Nova share.
func (r *request) wantsTags(tags []string) bool {
	asked := func(filter string) []string { return strings.Split(strings.Join(r.query[filter], ","), ",") }
	return (!r.query.Has("tags") || containsAll(tags, asked("tags"))) &&
		(!r.query.Has("tags-any") || containsAny(tags, asked("tags-any"))) &&
		(!r.query.Has("not-tags") || !containsAll(tags, asked("not-tags"))) &&
		(!r.query.Has("not-tags-any") || !containsAny(tags, asked("not-tags-any")))
}

func containsAll(have, want []string) bool {
	return !slices.ContainsFunc(want, func(s string) bool { return !slices.Contains(have, s) })
}

func containsAny(have, want []string) bool {
	return slices.ContainsFunc(want, func(s string) bool { return slices.Contains(have, s) })
}

// union returns a sorted set, never nil.
func union(set []string, more ...string) []string {
	out := append(append([]string{}, set...), more...)
	slices.Sort(out)
	return slices.Compact(out)
}

// without returns a copy of set that lacks s, never nil.
func without(set []string, s string) []string {
	return slices.DeleteFunc(append([]string{}, set...), func(item string) bool { return item == s })
}
