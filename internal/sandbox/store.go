package sandbox

import (
	"net/http"
	"slices"
	"strings"
)

// A store is a table of objects that can be searched by any key, and whose writes a failed request takes back.
// Stored objects are never changed in place. Keys that begin with an underscore are not for clients.
type store struct {
	cloud   *Cloud
	rows    table[object]
	indexes map[string]index // each is built when it is first needed
}

// An index holds the IDs of the objects that have each value.
type index map[string]*table[string]

func newStore(c *Cloud, newestFirst bool) *store {
	return &store{cloud: c, rows: table[object]{newestFirst: newestFirst}}
}

// finder looks up an object of the caller's project. The format of its refusal takes the ID.
func (s *store) finder(missing string) func(*request, string) (object, error) {
	return func(r *request, id string) (object, error) {
		if o := s.get(id); o != nil && r.owns(o.str("_project")) {
			return o, nil
		}
		return nil, notFound(missing, id)
	}
}

// routeListings serves the brief and the detailed listing that Nova and Cinder have of each kind.
func (s *store) routeListings(in *service, path, key string, keep func(*request, object) bool, view func(*request, object) object, brief ...string) {
	list := func(view func(*request, object) object) handler {
		return func(r *request) (any, error) {
			return pager[object]{most: 1000, id: object.id, keep: func(o object) bool { return keep(r, o) }}.list(r, &s.rows, key, view)
		}
	}
	in.route("GET "+path+"/detail", http.StatusOK, list(view))
	in.route("GET "+path, http.StatusOK, list(func(r *request, o object) object { return view(r, o).pick(brief...) }))
}

// get returns nil if there is no such object.
func (s *store) get(id string) object { o, _ := s.rows.get(id); return o }

func (s *store) put(o object) object { s.write(o.id(), o); return o }

func (s *store) remove(id string) { s.write(id, nil) }

// change lays changes over an object, if it is still there.
func (s *store) change(id string, changes object) object {
	if o := s.get(id); o != nil {
		return s.put(o.with(changes))
	}
	return nil
}

// where returns the objects whose key is value, or is a list of strings that holds it.
func (s *store) where(key, value string) []object { return each(s.indexOn(key)[value].all(), s.get) }

func (s *store) count(key, value string) int { return s.indexOn(key)[value].len() }

func (s *store) indexOn(key string) index {
	if s.indexes == nil {
		s.indexes = map[string]index{}
	}
	if s.indexes[key] == nil {
		s.indexes[key] = index{}
		for o := range s.rows.after("") {
			s.indexes[key].add(o, key)
		}
	}
	return s.indexes[key]
}

// first is where for a value that at most one object has. It returns nil if none does.
func (s *store) first(key, value string) object {
	if found := s.where(key, value); len(found) > 0 {
		return found[0]
	}
	return nil
}

func (s *store) write(id string, o object) {
	old := s.get(id)
	s.cloud.undo = append(s.cloud.undo, func() { s.replace(id, old) })
	s.replace(id, o)
}

func (s *store) replace(id string, o object) {
	for key, ix := range s.indexes {
		for _, value := range s.get(id).values(key) {
			if !slices.Contains(o.values(key), value) { // or it keeps its place, which paging counts on
				ix[value].remove(id)
			}
		}
		ix.add(o, key)
	}
	if o == nil {
		s.rows.remove(id)
	} else {
		s.rows.put(id, o)
	}
}

func (ix index) add(o object, key string) {
	for _, value := range o.values(key) {
		if ix[value] == nil {
			ix[value] = &table[string]{}
		}
		ix[value].put(o.id(), o.id())
	}
}

// values reads a string as a list of one.
func (o object) values(key string) []string {
	if s, ok := o[key].(string); ok {
		return []string{s}
	}
	return o.strs(key)
}

// shown returns a copy of o without the keys that are not for clients.
func (o object) shown() object {
	out := make(object, len(o))
	for key, v := range o {
		if !strings.HasPrefix(key, "_") {
			out[key] = v
		}
	}
	return out
}
