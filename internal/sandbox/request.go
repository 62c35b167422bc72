package sandbox

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
)

// A caller is who a token speaks for.
type caller struct {
	user, project string
	admin         bool
}

// owns tells whether the caller may change what belongs to project.
func (c caller) owns(project string) bool { return c.admin || c.project == project }

// A request is one call to a service, and the head of its reply.
type request struct {
	caller
	service *service
	raw     *http.Request
	query   url.Values
	body    []byte
	version int // the minor microversion

	status int
	reply  http.Header
}

func (r *request) path(name string) string { return r.raw.PathValue(name) }

// origin is the address by which the client reached the cloud.
func (r *request) origin() string {
	if r.raw.TLS != nil {
		return "https://" + r.raw.Host
	}
	return "http://" + r.raw.Host
}

func (r *request) root() string { return r.origin() + r.service.prefix }

// json decodes the body.
func (r *request) json() (object, error) {
	var body object
	if err := json.Unmarshal(r.body, &body); err != nil {
		return nil, refuse(http.StatusBadRequest, "MalformedRequestBody", "Malformed request body")
	}
	return body, nil
}

// read parses what the body holds under key.
func (r *request) read(key string, s schema, m mode) (object, error) {
	body, err := r.json()
	if err != nil {
		return nil, err
	}
	inner, ok := asObject(body[key])
	if !ok {
		return nil, badRequest(r.service.wording.missing, key)
	}
	return r.parse(inner, s, m)
}

// readBare parses a body that has no outer key.
func (r *request) readBare(s schema, m mode) (object, error) {
	body, err := r.json()
	if err != nil {
		return nil, err
	}
	return r.parse(body, s, m)
}

// wants tells whether a value passes the query's filter of that name, if there is one.
func (r *request) wants(filter, value string) bool {
	return !r.query.Has(filter) || slices.Contains(r.query[filter], value)
}

// asks tells whether the query turns on an option.
func (r *request) asks(option string) bool {
	on, err := boolean(r.query.Get(option))
	return err == nil && on == true
}

// lists tells whether a listing of Nova or Cinder covers project. Even admins must ask for all of them.
func (r *request) lists(project string) bool {
	if r.admin && r.asks("all_tenants") {
		return r.wants("project_id", project)
	}
	return project == r.project
}

// before removes from a view the keys that came with a microversion later than the request's.
func (r *request) before(view object, arrivals map[string]int) object {
	for key, version := range arrivals {
		if r.version < version {
			delete(view, key)
		}
	}
	return view
}
