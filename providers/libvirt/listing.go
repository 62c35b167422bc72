package libvirt

import (
	"sync"
	"time"

	"github.com/damperhq/damper/providers"
)

// listings holds the latest answer to each question that many objects ask.
type listings struct{ byKey sync.Map }

type listing struct {
	mu     sync.Mutex
	began  time.Time
	answer any
}

// listed returns what list gives, and shares it among the readings of one pass. A key always has one type of answer.
func listed[T any](h *host, key string, fresh providers.Freshness, list func() (T, error)) (T, error) {
	if fresh.ListedSince.IsZero() {
		return list()
	}
	entry, _ := h.listings.byKey.LoadOrStore(key, &listing{})
	l := entry.(*listing)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.began.Before(fresh.ListedSince) {
		began := time.Now()
		answer, err := list()
		if err != nil {
			return answer, err
		}
		l.began, l.answer = began, answer
	}
	return l.answer.(T), nil
}
