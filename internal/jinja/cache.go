package jinja

import (
	"crypto/sha256"
	"sync"
)

const maxCached = 32 << 20

// answers spares a process for each template each time that a stack is planned again.
var answers cache

// cache starts afresh when it is full.
type cache struct {
	mutex sync.Mutex
	known map[[sha256.Size]byte]response
	size  int
}

// get holds the lock while it asks, so that there is one renderer at a time.
func (c *cache) get(question []byte, ask func([]byte) (response, error)) (response, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	key := sha256.Sum256(question)
	if answer, ok := c.known[key]; ok {
		return answer, nil
	}
	answer, err := ask(question)
	if err != nil {
		return answer, err
	}
	if c.known == nil || c.size > maxCached {
		c.known, c.size = map[[sha256.Size]byte]response{}, 0
	}
	c.known[key], c.size = answer, c.size+len(key)+len(answer.Text)+len(answer.Fault)
	return answer, nil
}
