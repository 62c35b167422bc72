package reconcile

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
)

// connection is one pass's way to a stack's cloud. It opens a provider only once it is needed,
// so a stack with no cloud resource needs no cloud.
type connection struct {
	catalog *providers.Catalog
	cloud   string
	region  string
	pos     diag.Pos          // where the stack is declared
	built   map[string]string // by provider, the scope in which the stack has objects

	mu       sync.Mutex
	sessions map[string]providers.Session
	failures map[string]error
}

func (r *Reconciler) connect(to inputs) *connection {
	return &connection{catalog: r.Catalog, cloud: to.Cloud, region: to.Region, sessions: map[string]providers.Session{}, failures: map[string]error{}}
}

func (c *connection) open(ctx context.Context, provider providers.Provider) (providers.Session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := provider.Name()
	if c.sessions[name] != nil || c.failures[name] != nil {
		return c.sessions[name], c.failures[name]
	}
	session, err := c.dial(ctx, provider)
	if scope, ok := c.built[name]; err == nil && ok && scope != session.Scope() {
		err = fmt.Errorf("the stack was built in %s, but the credentials are for %s", scope, session.Scope())
	}
	if err != nil {
		c.failures[name] = err
		return nil, err
	}
	c.sessions[name] = session
	return session, nil
}

func (c *connection) dial(ctx context.Context, provider providers.Provider) (providers.Session, error) {
	if regional, ok := provider.(providers.Regional); ok {
		return regional.OpenRegion(ctx, c.cloud, c.region)
	}
	return provider.Open(ctx, c.cloud)
}

func (c *connection) driver(ctx context.Context, kind *providers.Kind) (providers.Driver, error) {
	session, err := c.open(ctx, c.catalog.Owner(kind))
	if err != nil {
		return nil, err
	}
	if !kind.Inert {
		noteReading(ctx, c.catalog.Owner(kind))
	}
	return session.Driver(kind), nil
}

// noteReading breaks the trail, unless the provider keeps that itself.
func noteReading(ctx context.Context, provider providers.Provider) {
	if _, traces := provider.(providers.Tracer); !traces {
		providers.TrailOf(ctx).Break()
	}
}

// err says why a provider that was needed could not be opened.
func (c *connection) err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var faults diag.List
	for _, err := range c.failures {
		faults.AddAt(c.pos, "", err)
	}
	return faults.Err()
}

func (c *connection) scopes() map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	scopes := map[string]string{}
	maps.Copy(scopes, c.built)
	for name, session := range c.sessions {
		scopes[name] = session.Scope()
	}
	return scopes
}

// answers is the plan.Cloud of a pass. It asks each question once, so that plans agree with one another.
type answers struct {
	ctx context.Context // the planner, which is otherwise pure, has none to pass
	*connection
	ids     map[[2]string]answer[string]
	objects map[[2]string]answer[providers.Object]
}

type answer[T any] struct {
	value T
	err   error
}

func (a *answers) Lookup(collection providers.Collection, nameOrID string) (string, error) {
	return remember(a.ids, [2]string{string(collection), nameOrID}, func() (string, error) {
		provider := a.catalog.Searcher(collection)
		if provider == nil || collection == providers.Projects && nameOrID == "" && !a.hasCloud(provider) {
			return "", nil // a stack with no cloud has no project
		}
		session, err := a.open(a.ctx, provider)
		if err != nil {
			return "", plan.ErrNoAnswer // the pass reports it once
		}
		noteReading(a.ctx, provider)
		return session.Lookup(a.ctx, collection, nameOrID)
	})
}

// hasCloud reports whether the operator has given the stack a cloud, by name or by default.
func (a *answers) hasCloud(provider providers.Provider) bool {
	if _, built := a.built[provider.Name()]; built || a.cloud != "" {
		return true
	}
	_, err := a.dial(a.ctx, provider)
	return err == nil
}

func (a *answers) Inspect(kind *providers.Kind, id string, whereabouts value.Value) (providers.Object, error) {
	return remember(a.objects, [2]string{kind.Type, id + whereabouts.Key()}, func() (providers.Object, error) {
		driver, err := a.driver(a.ctx, kind)
		if err != nil {
			return providers.Object{}, plan.ErrNoAnswer
		}
		return driver.Read(a.ctx, providers.Instance{ID: id, Properties: whereabouts}, providers.Freshness{})
	})
}

func (a *answers) releases(kind *providers.Kind) bool {
	driver, _ := a.driver(a.ctx, kind)
	_, ok := driver.(providers.Releaser)
	return ok
}

// forgetMisses is for after a write, which may have made what was missing.
func (a *answers) forgetMisses() {
	maps.DeleteFunc(a.ids, func(_ [2]string, known answer[string]) bool { return known.err != nil })
}

func remember[K comparable, T any](known map[K]answer[T], key K, ask func() (T, error)) (T, error) {
	found, ok := known[key]
	if !ok {
		found.value, found.err = ask()
		known[key] = found
	}
	return found.value, found.err
}
