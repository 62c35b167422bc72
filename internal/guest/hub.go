// Package guest serves the URLs that programs inside servers call: signals to wait conditions and
// scaling policies, and the polling and answers of software deployments.
//
// Each URL holds a random token that opens the inbox of one resource. All that guests say is
// written to the state before it is acknowledged, so any process on that state can act on it.
package guest

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// Prefix begins the path of every URL that Handler serves.
const Prefix = "/guest/"

var errNoState = errors.New("there is no state to keep what guests say")

// Hub connects guests to resources.
type Hub struct {
	// JobTimeout is how long a server has to answer a deployment. Set it before the hub is used.
	JobTimeout time.Duration

	store   *state.Store
	baseURL string
	changed chan struct{}
	gone    sync.Map // IDs of servers that were found deleted; every pass finds them anew
}

// New returns a hub that guests reach at baseURL, which is empty if nothing listens for them.
func New(store *state.Store, baseURL string) *Hub {
	return &Hub{JobTimeout: time.Hour, store: store, baseURL: strings.TrimRight(baseURL, "/"), changed: make(chan struct{}, 1)}
}

// Changed delivers when a signal has come that calls for a new pass.
func (h *Hub) Changed() <-chan struct{} { return h.changed }

func (h *Hub) announce() {
	select {
	case h.changed <- struct{}{}:
	default: // one is waiting already
	}
}

// Open returns the inbox of a recorded resource, which gets one if it has none.
func (h *Hub) Open(ctx context.Context, mark providers.Mark, role state.Role) (*state.Inbox, error) {
	if h == nil {
		return nil, errNoState
	}
	return h.store.OpenInbox(ctx, mark, role, h.baseURL)
}

// Change is Open, and then edits the inbox in a transaction.
func (h *Hub) Change(ctx context.Context, mark providers.Mark, role state.Role, change func(*state.Inbox) error) error {
	if _, err := h.Open(ctx, mark, role); err != nil {
		return err
	}
	return h.store.ChangeInbox(ctx, mark, change)
}

// Inbox returns a resource's inbox, or providers.ErrGone.
func (h *Hub) Inbox(ctx context.Context, mark providers.Mark) (*state.Inbox, error) {
	if h == nil {
		return nil, errNoState
	}
	return orGone(h.store.Inbox(ctx, mark))
}

// Resolve returns the inbox that a resource's ID or URL stands for, or providers.ErrGone.
func (h *Hub) Resolve(ctx context.Context, reference value.Value) (*state.Inbox, error) {
	if h == nil {
		return nil, errNoState
	}
	text := reference.Reveal().Text()
	if i := strings.LastIndex(text, Prefix); i >= 0 {
		return orGone(h.store.InboxWithToken(ctx, text[i+len(Prefix):]))
	}
	return orGone(h.store.InboxWithID(ctx, text))
}

func orGone(inbox *state.Inbox, err error) (*state.Inbox, error) {
	if inbox == nil && err == nil {
		return nil, providers.ErrGone
	}
	return inbox, err
}

// URL returns the address of an inbox, with the token marked secret. A process that does
// not listen gives the address that the inbox was opened at, or null if there was none.
func (h *Hub) URL(inbox *state.Inbox) value.Value {
	base := cmp.Or(h.baseURL, inbox.BaseURL)
	if base == "" {
		return value.Null
	}
	return value.Concat(value.String(base+Prefix), value.String(inbox.Token).Secret())
}
