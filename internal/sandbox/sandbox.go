// Package sandbox is an OpenStack that lives in memory and speaks HTTP.
//
// It follows the Zed release: it keeps state, pages its listings, builds asynchronously and refuses
// what the real services refuse, with their status codes and error bodies. It starts no goroutine:
// slow work falls due by the clock and is applied when the next request arrives.
//
// A service is a constructor that calls [Cloud.serve] and adds its routes, and one line in [New].
package sandbox

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// Options tune a sandbox. The zero value is as fast as it can be.
type Options struct {
	// PageSize caps every listing. Zero leaves each service its usual limit.
	PageSize int
	// BuildTime is how long each asynchronous step takes. Zero ends it by the next request.
	BuildTime time.Duration
	// Latency delays every request.
	Latency time.Duration
}

// Cloud serves all of its services under one address, and is safe for concurrent use.
type Cloud struct {
	opts     Options
	mux      *http.ServeMux
	services []*service

	requests, writes atomic.Int64
	interceptor      atomic.Pointer[Interceptor]

	mu     sync.Mutex // guards all that follows
	now    time.Time
	agenda []step
	undo   []func()

	keystone *keystone
	glance   *glance
	neutron  *neutron
	cinder   *cinder
	nova     *nova
}

// New returns a cloud with two ordinary projects and the flavors, images and networks they start with.
func New(opts Options) *Cloud {
	c := &Cloud{opts: opts, mux: http.NewServeMux(), now: time.Now().UTC()}
	c.keystone = newKeystone(c)
	c.glance = newGlance(c)
	c.neutron = newNeutron(c)
	c.cinder = newCinder(c)
	c.nova = newNova(c)
	addOctavia(c)
	addDesignate(c)
	addSwift(c)
	c.seed()
	return c
}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.requests.Add(1)
	if r.Method != http.MethodGet && r.Method != http.MethodHead && r.URL.Path != tokensPath {
		c.writes.Add(1)
	}
	if c.opts.Latency > 0 {
		select {
		case <-time.After(c.opts.Latency):
		case <-r.Context().Done():
			return
		}
	}
	if intercept := c.interceptor.Load(); intercept != nil && *intercept != nil {
		(*intercept)(w, r, c.mux)
		return
	}
	c.mux.ServeHTTP(w, r)
}

// Requests counts the requests that have arrived, whatever their outcome.
func (c *Cloud) Requests() int { return int(c.requests.Load()) }

// Writes counts the requests other than GET, HEAD and logins, whatever their outcome.
func (c *Cloud) Writes() int { return int(c.writes.Load()) }

// An Interceptor stands between a client and the cloud, which is next. It may be called concurrently.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Intercept passes every later request through f, so that a test can inject faults. Nil removes it.
func (c *Cloud) Intercept(f Interceptor) { c.interceptor.Store(&f) }

// ExpireTokens makes every client log in again.
func (c *Cloud) ExpireTokens() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.keystone.tokens)
}
