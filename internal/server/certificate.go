package server

import (
	"crypto/tls"
	"sync"
	"time"
)

const certificatePace = time.Minute

// certificate reads its files again now and then.
type certificate struct {
	certFile, keyFile string

	mu     sync.Mutex
	loaded *tls.Certificate
	read   time.Time
}

// get keeps the last good pair while the files do not match, as they do not half-way through a renewal.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) < certificatePace {
		return c.loaded, nil
	}
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err == nil {
		c.loaded = &pair
	}
	if c.loaded == nil {
		return nil, err
	}
	c.read = time.Now()
	return c.loaded, nil
}
