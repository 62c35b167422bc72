package sandbox

import "net/http"

// A labelling says how a service keeps the metadata of some kind of object.
type labelling struct {
	find    func(*request, string) (object, error)
	set     func(r *request, o, metadata object) error
	is      check
	deleted int // the status for a removed key
}

// routeMetadata serves the calls on metadata that Nova and Cinder share.
func routeMetadata(s *service, path string, l labelling) {
	write := func(key string, keeps bool) handler {
		return at(l.find, func(r *request, o object) (any, error) {
			in, err := r.readBare(schema{key: {is: l.is, required: true}}, creating)
			if err != nil {
				return nil, err
			}
			metadata := in.child(key)
			if key == "meta" && (len(metadata) != 1 || !metadata.has(r.path("key"))) {
				return nil, badRequest("Request body and URI mismatch")
			}
			if keeps {
				metadata = o.child("metadata").with(metadata)
			}
			if key == "metadata" {
				in[key] = metadata
			}
			return in, l.set(r, o, metadata)
		})
	}
	labelled := func(r *request, id string) (object, error) {
		o, err := l.find(r, id)
		if err == nil && !o.child("metadata").has(r.path("key")) {
			return nil, notFound("Metadata item was not found")
		}
		return o, err
	}
	s.route("GET "+path, http.StatusOK, at(l.find, func(_ *request, o object) (any, error) { return o.pick("metadata"), nil }))
	s.route("PUT "+path, http.StatusOK, write("metadata", false))
	s.route("POST "+path, http.StatusOK, write("metadata", true))
	s.route("PUT "+path+"/{key}", http.StatusOK, write("meta", true))
	s.route("GET "+path+"/{key}", http.StatusOK, at(labelled, func(r *request, o object) (any, error) {
		return object{"meta": o.child("metadata").pick(r.path("key"))}, nil
	}))
	s.route("DELETE "+path+"/{key}", l.deleted, at(labelled, func(r *request, o object) (any, error) {
		return nil, l.set(r, o, o.child("metadata").omit(r.path("key")))
	}))
}
