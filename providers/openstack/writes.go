package openstack

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/damperhq/damper/internal/value"
)

// longestID is that of a key pair, whose name is its ID.
const longestID = 255

// writes remembers what this process has lately written to, since a listing from before does not show that.
type writes struct {
	mu     sync.Mutex
	total  uint64
	latest map[string]write // by an ID, or by the topic of a collection
	swept  time.Time
}

type write struct {
	serial uint64
	ended  time.Time
}

func topic(v service, path []string) string { return fmt.Sprint(v.name, path[:min(len(path), 1)]) }

func (c collection) topic() string { return topic(c.service, c.path) }

// note takes a write, whatever its outcome. It may have changed any object that it names:
// attaching a volume changes a server in Nova and a volume in Cinder.
func (w *writes) note(r request) {
	named := appendIDs(append(slices.Clone(r.path), topic(r.service, r.path)), r.body)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.latest == nil {
		w.latest = map[string]write{}
	}
	if time.Since(w.swept) > time.Minute {
		maps.DeleteFunc(w.latest, func(_ string, old write) bool { return time.Since(old.ended) > listingMemory+time.Minute })
		w.swept = time.Now()
	}
	w.total++
	for _, name := range named {
		w.latest[name] = write{w.total, time.Now()}
	}
}

func (w *writes) count() uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.total
}

// since reports whether a write has named something after there had been count of them.
func (w *writes) since(count uint64, name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.latest[name].serial > count
}

func appendIDs(found []string, v value.Value) []string {
	for _, item := range v.Items() {
		found = appendIDs(found, item)
	}
	for _, entry := range v.Entries() {
		found = appendIDs(found, entry.Value)
	}
	if v.Kind() == value.KindString && len(text(v)) <= longestID {
		found = append(found, text(v))
	}
	return found
}
