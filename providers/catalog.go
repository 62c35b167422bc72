package providers

import (
	_ "embed"
	"maps"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
)

// heatTypes names the types of Heat's Zed release, which tells one that Damper lacks from a typo.
//
//go:embed heat_types.txt
var heatTypes string

const keptHints = 256

var barrier = &Kind{Type: graph.Barrier, Pure: true, Lenient: true}

// Catalog is all that a set of providers offers.
type Catalog struct {
	names     []string // of these kinds, and of all of Heat's
	kinds     map[string]*Kind
	owners    map[*Kind]Provider
	searchers map[Collection]Provider
	watchers  []Watcher
	providers []Provider
	hints     *lru.Cache[string, string] // by unknown type, which templates tend to repeat
}

// NewCatalog indexes the kinds and collections of providers.
func NewCatalog(providers ...Provider) *Catalog {
	c := &Catalog{providers: providers, kinds: map[string]*Kind{}, owners: map[*Kind]Provider{}, searchers: map[Collection]Provider{}}
	for _, provider := range providers {
		for _, kind := range provider.Kinds() {
			c.kinds[kind.Type], c.owners[kind] = kind, provider
		}
		if watcher, ok := provider.(Watcher); ok {
			c.watchers = append(c.watchers, watcher)
		}
		for _, collection := range provider.Collections() {
			c.searchers[collection] = provider
		}
	}
	c.names = slices.AppendSeq(strings.Fields(heatTypes), maps.Keys(c.kinds))
	c.hints, _ = lru.New[string, string](keptHints) // it fails only for no size
	return c
}

// Close ends the connections and the background work of the providers that have any.
func (c *Catalog) Close() {
	for _, provider := range c.providers {
		if closer, ok := provider.(interface{ Close() }); ok {
			closer.Close()
		}
	}
}

// Kind finds the kind of a resource type. Its error has no position.
func (c *Catalog) Kind(name string) (*Kind, error) {
	if name == graph.Barrier {
		return barrier, nil
	}
	if kind, ok := c.kinds[name]; ok {
		return kind, nil
	}
	if slices.Contains(c.names, name) {
		return nil, diag.Unsupportedf(diag.Pos{}, "Damper cannot apply resources of type %s", name)
	}
	hint, ok := c.hints.Get(name)
	if !ok {
		hint = diag.Suggest(name, c.names)
		c.hints.Add(name, hint)
	}
	return nil, diag.Errorf(diag.Pos{}, "unknown resource type %q%s", name, hint)
}

// IsTypo reports whether an unknown type is within two letters of a known one.
func (c *Catalog) IsTypo(name string) bool {
	return slices.ContainsFunc(c.names, func(known string) bool { return diag.Distance(name, known) <= 2 })
}

// Kinds returns every kind, in the order of their types.
func (c *Catalog) Kinds() []*Kind {
	return slices.SortedFunc(maps.Values(c.kinds), func(a, b *Kind) int { return strings.Compare(a.Type, b.Type) })
}

// Owner returns the provider of a kind.
func (c *Catalog) Owner(kind *Kind) Provider { return c.owners[kind] }

// Watchers returns the providers that hear of changes.
func (c *Catalog) Watchers() []Watcher { return c.watchers }

// Searcher returns the provider that can look names up in a collection, or nil.
func (c *Catalog) Searcher(collection Collection) Provider { return c.searchers[collection] }
