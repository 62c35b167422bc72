package reconcile

import (
	"sync"

	"github.com/damperhq/damper/internal/state"
)

// news gathers the subjects of a topic until the loop has time for them.
type news struct {
	ready  chan struct{}
	cancel func()

	mu       sync.Mutex
	subjects map[string]bool
}

func (d *Daemon) subscribe(topic state.Topic) *news {
	n := &news{ready: make(chan struct{}, 1), subjects: map[string]bool{}}
	n.cancel = d.Store.Subscribe(topic, func(subject string) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.subjects[subject] = true
		nudge(n.ready)
	})
	return n
}

func (n *news) take() map[string]bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	taken := n.subjects
	n.subjects = map[string]bool{}
	return taken
}
