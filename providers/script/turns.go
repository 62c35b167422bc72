package script

import (
	"context"
	"slices"
	"sync"

	"github.com/damperhq/damper/providers"
)

// mostAtOnce keeps a large group from using up the processes of the ops host, or the logins of an SSH server.
const mostAtOnce = 8

// turns lets one attempt at a time write to an instance, so that each of those
// that add to a shared target's runtime properties sees what the others added.
type turns struct {
	mu    sync.Mutex
	held  map[string]bool
	users map[string]int // by host
	freed chan struct{}  // closed and made anew at each release
}

func newTurns() *turns {
	return &turns{held: map[string]bool{}, users: map[string]int{}, freed: make(chan struct{})}
}

func (t *turns) take(ctx context.Context, operation providers.Instance) (release func(), err error) {
	host := operation.Properties.Get("host").Key()
	var keys []string
	for _, id := range subjects(operation.Properties) {
		keys = append(keys, instanceKey(operation, id))
	}
	for {
		t.mu.Lock()
		freed := t.freed
		if t.users[host] < mostAtOnce && !slices.ContainsFunc(keys, func(key string) bool { return t.held[key] }) {
			t.users[host]++
			for _, key := range keys {
				t.held[key] = true
			}
			t.mu.Unlock()
			return func() { t.release(host, keys) }, nil
		}
		t.mu.Unlock()
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (t *turns) release(host string, keys []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.users[host]--; t.users[host] == 0 {
		delete(t.users, host)
	}
	for _, key := range keys {
		delete(t.held, key)
	}
	close(t.freed)
	t.freed = make(chan struct{})
}
