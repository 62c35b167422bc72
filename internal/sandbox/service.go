package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

const maxBody = 16 << 20

// A service is one entry of the catalog, with its own way of refusing.
type service struct {
	cloud *Cloud

	kind, name string // as the catalog lists it
	prefix     string // the path under which it is served
	endpoint   string // what the catalog adds to the prefix; may hold {project}

	major, oldest, newest int // its microversions, if it has any

	wording wording
	// explain gives the body of a refusal: a string is sent as text, anything else as JSON.
	explain func(*refusal) any
}

// A handler answers one request, holding the cloud's lock. It returns the body of the reply:
// nil for none, a string for text, anything else for JSON. If it fails, collections are rolled back.
type handler func(*request) (any, error)

// serve adds s to the catalog.
func (c *Cloud) serve(s *service) *service {
	s.cloud = c
	c.services = append(c.services, s)
	s.public("/", 0, func(*request) (any, error) { return nil, errNoRoute })
	return s
}

// route serves pattern ("GET /things/{id}") to clients with a token. Success has the given status.
func (s *service) route(pattern string, status int, h handler) {
	s.public(pattern, status, func(r *request) (any, error) {
		if err := s.cloud.keystone.authenticate(r); err != nil {
			return nil, err
		}
		if err := s.negotiate(r); err != nil {
			return nil, err
		}
		if project := r.path("project"); project != "" && project != r.project {
			return nil, badRequest("Malformed request url")
		}
		return h(r)
	})
}

// public is route without the need for a token.
func (s *service) public(pattern string, status int, h handler) {
	path := strings.LastIndex(pattern, " ") + 1
	s.cloud.mux.HandleFunc(pattern[:path]+s.prefix+pattern[path:], func(w http.ResponseWriter, raw *http.Request) {
		w.Header().Set("X-Openstack-Request-Id", "req-"+uuid.NewString())
		body, err := io.ReadAll(http.MaxBytesReader(w, raw.Body, maxBody))
		if err != nil {
			http.Error(w, "The request could not be read.", http.StatusRequestEntityTooLarge)
			return
		}
		r := &request{raw: raw, query: raw.URL.Query(), body: body, service: s, status: status, reply: w.Header()}
		reply := s.answer(r, h)
		w.WriteHeader(r.status)
		_, _ = w.Write(reply) // A client that has left needs no answer.
	})
}

// discovery serves a version document at path, with and without a final slash: keystoneauth follows no relative redirect.
func (s *service) discovery(path string, status int, document func(root string) object) {
	h := func(r *request) (any, error) { return document(r.root()), nil }
	s.public("GET "+path+"/{$}", status, h)
	s.public("GET "+path, status, h)
}

func (s *service) answer(r *request, h handler) []byte {
	c := s.cloud
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catchUp()

	var reply any
	if err := c.atomically(func() (err error) { reply, err = h(r); return err }); err != nil {
		reply = s.refuse(r, err)
	}
	switch reply := reply.(type) {
	case nil:
		return nil
	case string:
		r.reply.Set("Content-Type", "text/plain; charset=UTF-8")
		return []byte(reply)
	default:
		r.reply.Set("Content-Type", "application/json")
		return must(json.Marshal(reply))
	}
}

func (s *service) refuse(r *request, err error) any {
	f, ok := errors.AsType[*refusal](err)
	if !ok {
		f = &refusal{status: http.StatusInternalServerError, message: err.Error()}
	}
	r.status = f.status
	if f.status == http.StatusUnauthorized { // Keystone's middleware answers for every service.
		return explainIdentity(f)
	}
	return s.explain(f)
}

// negotiate settles the microversion of r.
func (s *service) negotiate(r *request) error {
	if s.major == 0 {
		return nil
	}
	name := strings.TrimPrefix(s.prefix, "/")
	legacy := "X-Openstack-" + s.name + "-Api-Version"
	asked, ok := strings.CutPrefix(r.raw.Header.Get("Openstack-Api-Version"), name+" ")
	if !ok {
		asked = r.raw.Header.Get(legacy)
	}
	switch asked {
	case "":
		r.version = s.oldest
	case "latest":
		r.version = s.newest
	default:
		major, minor, _ := strings.Cut(asked, ".")
		var err error
		if r.version, err = strconv.Atoi(minor); err != nil {
			return badRequest("API Version String %s is of invalid format. Must be of format MajorNum.MinorNum.", asked)
		}
		if major != strconv.Itoa(s.major) || r.version < s.oldest || r.version > s.newest {
			return refuse(http.StatusNotAcceptable, "", "Version %s is not supported by the API. Minimum is %s and maximum is %s.",
				asked, s.microversion(s.oldest), s.microversion(s.newest))
		}
	}
	r.reply.Set("Openstack-Api-Version", name+" "+s.microversion(r.version))
	return nil
}

func (s *service) microversion(minor int) string { return fmt.Sprintf("%d.%d", s.major, minor) }

// describe is the entry of a service with microversions in its version document.
func (s *service) describe(id, href string) object {
	return object{
		"id": id, "status": "CURRENT", "links": selfLinks(href),
		"min_version": s.microversion(s.oldest), "version": s.microversion(s.newest),
	}
}

// since hides h from clients that ask for an older microversion.
func since(version int, h handler) handler {
	return func(r *request) (any, error) {
		if r.version < version {
			return nil, errNoRoute
		}
		return h(r)
	}
}

// adminOnly refuses ordinary users by the named policy rule.
func adminOnly(rule string, h handler) handler {
	return func(r *request) (any, error) {
		if !r.admin {
			return nil, disallowed(rule)
		}
		return h(r)
	}
}

// at makes a handler of one that works on the object which the path names.
func at[T any](find func(*request, string) (T, error), h func(*request, T) (any, error)) handler {
	return func(r *request) (any, error) {
		found, err := find(r, r.path("id"))
		if err != nil {
			return nil, err
		}
		return h(r, found)
	}
}

// must is for calls that only a bug in the sandbox can make fail.
func must[T any](v T, err error) T {
	if err != nil {
		panic(fmt.Errorf("sandbox: %w", err))
	}
	return v
}
