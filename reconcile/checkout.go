package reconcile

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/source"
)

// Checkout is one revision of a repository.
type Checkout struct {
	*source.Repository
	FS fs.FS
	// Origin names the repository. Only stacks that came from it are pruned when it lacks them.
	Origin   string
	Revision string
	// AllowUnset takes parameters with no value as unknown, for templates that no stack declares.
	AllowUnset bool
	// Mapped holds the types, or prefixes that end in "*", which environments lying near such templates map.
	Mapped []string
	// PolicyDir holds the rules for such templates.
	PolicyDir string

	commit  api.Commit
	tickets atomic.Pointer[state.Tickets]

	indexing sync.Once
	byName   map[string]*source.Stack
	sums     sync.Map // by file

	mu        sync.Mutex
	rulebooks map[string]*rulebook // by folder
	fetched   source.Files         // by URL, so that a revision means one thing
}

// rulebook is a folder of rules, compiled once for all the stacks that it governs.
type rulebook struct {
	engine *policy.Engine
	files  source.Files
	digest string // of files
	err    error
}

func (c *Checkout) rulebook(ctx context.Context, dir string) *rulebook {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rulebooks[dir] == nil {
		book, recorder := &rulebook{}, source.Record(c.FS)
		book.engine, book.err = policy.Load(context.WithoutCancel(ctx), recorder, dir)
		book.files = recorder.Files()
		book.digest = book.files.Digest()
		if c.rulebooks == nil {
			c.rulebooks = map[string]*rulebook{}
		}
		c.rulebooks[dir] = book
	}
	return c.rulebooks[dir]
}

func (c *Checkout) fetch(url string, get func(string) ([]byte, error)) ([]byte, error) {
	c.mu.Lock()
	content, ok := c.fetched[url]
	c.mu.Unlock()
	if ok {
		return content, nil
	}
	content, err := get(url)
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.fetched == nil {
			c.fetched = source.Files{}
		}
		c.fetched[url] = content
	}
	return content, err
}

func (c *Checkout) stack(name string) *source.Stack {
	c.indexing.Do(func() {
		c.byName = map[string]*source.Stack{}
		for _, stack := range slices.Backward(c.Stacks) {
			c.byName[stack.Name] = stack
		}
	})
	return c.byName[name]
}

func (c *Checkout) names() (names []string) {
	for _, stack := range c.Stacks {
		names = append(names, stack.Name)
	}
	return names
}

// sum changes with the content of some files, and when one comes or goes.
func (c *Checkout) sum(names []string) string {
	sums := make([]any, len(names))
	for i, name := range names {
		if sums[i], _ = c.sums.Load(name); sums[i] == nil {
			content, err := fs.ReadFile(c.FS, name)
			sums[i] = fmt.Sprintf("%x %v", sha256.Sum256(content), err)
			c.sums.Store(name, sums[i])
		}
	}
	return hash(sums)
}

func (c *Checkout) waivers() (stored []waiver) {
	for _, each := range c.Waivers {
		stored = append(stored, waiver(each))
	}
	return stored
}

func (c *Checkout) maps(resourceType string) bool {
	return slices.ContainsFunc(c.Mapped, func(mapped string) bool {
		prefix, wild := strings.CutSuffix(mapped, "*")
		return mapped == resourceType || wild && strings.HasPrefix(resourceType, prefix)
	})
}

func (c *Checkout) upstream(stack *source.Stack) []*source.Stack {
	var upstream []*source.Stack
	for _, name := range stack.DependsOn {
		if other := c.stack(name); other != nil {
			upstream = append(upstream, other)
		}
	}
	return upstream
}
