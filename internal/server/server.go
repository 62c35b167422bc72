// Package server serves the API, the page and webhooks.
//
// It reads and writes the state alone, and never a daemon's memory, so that any daemon on a state
// gives the same answers, and a command can serve itself where none runs.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/state"
)

// Options say what a Server offers. All but Store may be left out.
type Options struct {
	Store *state.Store
	Log   *slog.Logger
	// URL is where browsers reach the server, which may be a proxy.
	URL *url.URL
	// Page holds no data, and is open to all. Metrics are for viewers.
	Page, Metrics http.Handler
	// Healthy says whether the process still does its work.
	Healthy func() error
	OIDC    *OIDC
	// WebhookSecret signs the pushes of forges. Without one there is no route for them.
	WebhookSecret string
}

// Server makes the handlers. It is safe for concurrent use.
type Server struct {
	Options
	feed feed
}

// New returns a server.
func New(options Options) *Server {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	return &Server{Options: options, feed: feed{store: options.Store}}
}

// Handler serves the network. A caller needs a token or a session.
func (s *Server) Handler() http.Handler {
	mux := s.routes(s.recognize)
	mux.Handle("POST /auth/token", s.answer(s.signInWithToken))
	mux.Handle("POST /auth/logout", s.answer(s.signOut))
	if s.OIDC != nil {
		mux.Handle("GET /auth/login", s.answer(s.beginOIDC))
		mux.Handle("GET "+callbackPath, s.answer(s.finishOIDC))
	}
	if s.WebhookSecret != "" {
		mux.Handle("POST /hooks/push", s.answer(s.push))
	}
	if s.Page != nil {
		mux.Handle("GET /{$}", s.Page)
		mux.Handle("GET /assets/", s.Page)
	}
	return s.shield(mux)
}

// call is a request of a known caller.
type call struct {
	*http.Request
	who api.Identity
	// recheck fails once the caller is no longer let in.
	recheck func() error
}

func (s *Server) routes(identify func(*http.Request) (api.Identity, error)) *http.ServeMux {
	mux := http.NewServeMux()
	route := func(pattern string, role api.Role, serve func(http.ResponseWriter, call) (any, error)) {
		mux.Handle(pattern, s.answer(func(w http.ResponseWriter, r *http.Request) (any, error) {
			who, err := identify(r)
			if err != nil {
				return nil, err
			}
			if who.Role != role && who.Role != api.Operator {
				return nil, refuse(http.StatusForbidden, "this takes the role %s, and %s is a %s", role, who.Name, who.Role)
			}
			return serve(w, call{r, who, func() error { _, err := identify(r); return err }})
		}))
	}
	const get, post = "GET " + api.Prefix, "POST " + api.Prefix
	route(get+"/whoami", api.Viewer, func(_ http.ResponseWriter, c call) (any, error) { return c.who, nil })
	route(get+"/status", api.Viewer, s.status)
	route(get+"/stacks", api.Viewer, func(_ http.ResponseWriter, c call) (any, error) { return Overview(c.Context(), s.Store) })
	route(get+"/stacks/{name}", api.Viewer, s.stack)
	route(get+"/stacks/{name}/logs", api.Viewer, s.logs)
	route(get+"/history", api.Viewer, s.history)
	route(get+"/events", api.Viewer, s.stream)
	route(post+"/stacks/{name}/approve", api.Operator, s.approve)
	route(post+"/stacks/{name}/suspend", api.Operator, s.suspend)
	route(post+"/stacks/{name}/resume", api.Operator, s.resume)
	route(post+"/sync", api.Operator, s.sync)
	if s.Metrics != nil {
		route("GET /metrics", api.Viewer, func(w http.ResponseWriter, c call) (any, error) {
			s.Metrics.ServeHTTP(w, c.Request)
			return nil, nil
		})
	}
	mux.Handle("GET /healthz", s.probe(s.healthy))
	mux.Handle("GET /readyz", s.probe(s.ready))
	mux.Handle("/", s.answer(func(_ http.ResponseWriter, r *http.Request) (any, error) {
		return nil, refuse(http.StatusNotFound, "there is no route %s %s", r.Method, api.Shorten(r.URL.Path, longestEcho))
	}))
	return mux
}

// shield sets what browsers need to keep other sites out, and refuses what those sites have a browser send.
func (s *Server) shield(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	if s.URL != nil {
		_ = origins.AddTrustedOrigin(s.URL.Scheme + "://" + s.URL.Host) // it fails only for what is not an origin
	}
	origins.SetDenyHandler(s.answer(func(http.ResponseWriter, *http.Request) (any, error) {
		return nil, refuse(http.StatusForbidden, "the request comes from another site")
	}))
	next = origins.Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// probe answers anyone, so it keeps the cause of a failure for the log.
func (s *Server) probe(check func(context.Context) error) http.Handler {
	return s.answer(func(_ http.ResponseWriter, r *http.Request) (any, error) {
		if err := check(r.Context()); err != nil {
			s.Log.Warn("probe failed", "route", r.Pattern, "error", err)
			return nil, refuse(http.StatusServiceUnavailable, "not well; the log says why")
		}
		return map[string]string{"status": "ok"}, nil
	})
}

func (s *Server) healthy(context.Context) error {
	if s.Healthy == nil {
		return nil
	}
	return s.Healthy()
}

// ready does not ask git or a cloud: when they fail, people need the page most.
func (s *Server) ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if _, err := s.Store.Serials(ctx); err != nil {
		return err
	}
	return errors.Join(s.Store.Trouble(), s.healthy(ctx))
}
