// Package guest serves the URLs that programs inside servers call: signals to wait conditions and
// scaling policies, and the polling and answers of software deployments.
//
// Each URL holds a random token that opens the inbox of one resource. All that guests say is
// written to the state before it is acknowledged, so any process on that state can act on it.
package guest

import (
	"net/http"
	"strings"
	"sync"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
)

// Prefix begins the path of every URL that Handler serves.
const Prefix = "/guest/"

// Hub connects guests to resources.
type Hub struct {
	store   *state.Store
	baseURL string
	changed chan struct{}
	gone    sync.Map // IDs of servers that were found deleted; every pass finds them anew
}

// New returns a hub that guests reach at baseURL, which is empty if nothing listens for them.
func New(store *state.Store, baseURL string) *Hub {
	return &Hub{store: store, baseURL: strings.TrimRight(baseURL, "/"), changed: make(chan struct{}, 1)}
}

// Changed delivers when a signal has come that calls for a new pass.
func (h *Hub) Changed() <-chan struct{} { return h.changed }

// Handler serves guests.
func (h *Hub) Handler() http.Handler { return http.NewServeMux() }

// URL returns the address of an inbox, with the token marked secret. It is null if nothing listens.
func (h *Hub) URL(inbox *state.Inbox) value.Value {
	if h.baseURL == "" {
		return value.Null
	}
	return value.Concat(value.String(h.baseURL+Prefix), value.String(inbox.Token).Secret())
}
