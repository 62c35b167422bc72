// Package script runs the operations of blueprints, and keeps a journal of them in the state.
//
// An operation runs on a goroutine of its own, which may outlast the pass that starts it.
// All that the driver tells of it comes from the journal, so any process on the state sees the same.
package script

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/damperhq/damper/internal/permit"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/script/internal/runner"
)

// Options are the operator's settings.
type Options struct {
	Store *state.Store // without one, operations can only be planned
	// Limits says where scripts may run, and which hosts and keys they may use.
	Limits permit.Limits
	// Preview plans scripts as if they were allowed, so that people can read them before they decide.
	Preview bool
	// Unattended keeps an operation that has failed from running again until it changes or the operator says so.
	Unattended bool
	// Timeout bounds an operation with all its attempts. Zero means an hour.
	Timeout time.Duration

	KnownHosts []string
	// Private lists the files and folders that scripts on the ops host must not reach, unless they are Unconfined.
	Private    []string
	Unconfined bool
}

// Provider is its own session, since each operation makes its own connection.
type Provider struct {
	options Options
	store   *state.Store
	runner  *runner.Runner
	turns   *turns

	mu      sync.Mutex
	running map[string]*run // by the operation's ID
	worker  string          // empty until the first run
	leave   func()
	closed  bool
}

// New returns the provider. If it may run anything, Close it before the store.
func New(options Options) *Provider {
	if options.Timeout == 0 {
		options.Timeout = time.Hour
	}
	return &Provider{
		options: options, store: options.Store, turns: newTurns(), running: map[string]*run{}, leave: func() {},
		runner: &runner.Runner{Limits: options.Limits, KnownHosts: options.KnownHosts, Private: options.Private, Unconfined: options.Unconfined},
	}
}

// Close stops the operations that are running, and returns once they have ended. The next process takes them up.
func (p *Provider) Close() {
	p.mu.Lock()
	p.closed = true
	var stopping sync.WaitGroup
	for _, r := range p.running {
		stopping.Go(func() { r.stop(errStopped) })
	}
	p.mu.Unlock()
	stopping.Wait()
	p.leave()
}

// Name implements providers.Provider.
func (*Provider) Name() string { return "script" }

// Kinds implements providers.Provider.
func (*Provider) Kinds() []*providers.Kind { return []*providers.Kind{operationKind} }

// Collections implements providers.Provider.
func (*Provider) Collections() []providers.Collection { return nil }

// Open implements providers.Provider.
func (p *Provider) Open(context.Context, string) (providers.Session, error) { return p, nil }

// Scope implements providers.Session.
func (*Provider) Scope() string { return "the state" }

// Driver implements providers.Session.
func (p *Provider) Driver(*providers.Kind) providers.Driver { return driver{p} }

// Lookup implements providers.Session.
func (*Provider) Lookup(_ context.Context, collection providers.Collection, _ string) (string, error) {
	return "", fmt.Errorf("the script provider has no collection %s", collection)
}
