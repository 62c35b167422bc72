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

func newNews() *news { return &news{ready: make(chan struct{}, 1), subjects: map[string]bool{}} }

func (d *Daemon) subscribe(topic state.Topic) *news {
	n := newNews()
	n.cancel = d.Store.Subscribe(topic, n.add)
	return n
}

func (n *news) add(subject string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.subjects[subject] = true
	nudge(n.ready)
}

func (n *news) take() map[string]bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	taken := n.subjects
	n.subjects = map[string]bool{}
	return taken
}
