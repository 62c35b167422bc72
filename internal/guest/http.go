package guest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
)

// Limits on a request's body.
const (
	largestSignal = 64 << 10
	largestAnswer = 1 << 20 // heat-config-notify trims what it sends to just under this
	deepestJSON   = 32
	bodyTimeout   = time.Minute
)

// refusal is a fault in a request, which the caller is told about.
type refusal struct {
	status int
	reason string
}

func (r *refusal) Error() string { return r.reason }

func malformed(format string, args ...any) error {
	return &refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

// endpoint is what an inbox of one role answers to.
type endpoint struct {
	methods []string
	limit   int64
	serve   func(h *Hub, r *http.Request, inbox *state.Inbox, body []byte) (value.Value, error)
}

var (
	reading = []string{http.MethodGet, http.MethodHead}
	writing = []string{http.MethodPost, http.MethodPut}

	endpoints = map[state.Role]endpoint{
		state.ServerRole:     {reading, 0, (*Hub).poll},
		state.HandleRole:     {writing, largestSignal, (*Hub).signal},
		state.CfnHandleRole:  {writing, largestSignal, (*Hub).signal},
		state.DeploymentRole: {writing, largestAnswer, (*Hub).answer},
		state.PolicyRole:     {writing, largestSignal, (*Hub).scale},
	}
)

// Handler serves guests, at paths under Prefix. Those paths are secrets: keep them out of logs.
func (h *Hub) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc(Prefix+"{token}", h.respond)
	mux.HandleFunc(Prefix+"{token}/{job}", h.respond)
	return mux
}

func (h *Hub) respond(w http.ResponseWriter, r *http.Request) {
	status := http.StatusOK
	reply, err := h.serve(w, r)
	if refused, ok := errors.AsType[*refusal](err); ok {
		status, reply = refused.status, message(refused.reason)
	} else if errors.Is(err, state.ErrNoInbox) {
		status, reply = http.StatusNotFound, message("not found")
	} else if err != nil {
		slog.WarnContext(r.Context(), "cannot serve a guest", "from", r.RemoteAddr, "error", err)
		status, reply = http.StatusServiceUnavailable, message("the state is out of reach; try again")
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, reply.Reveal().PythonJSON().Text()+"\n") // nobody is left to tell
}

func (h *Hub) serve(w http.ResponseWriter, r *http.Request) (value.Value, error) {
	inbox, err := h.store.InboxWithToken(r.Context(), r.PathValue("token"))
	if err != nil {
		return value.Null, err
	}
	if inbox == nil || endpoints[inbox.Role].serve == nil || (inbox.Role == state.DeploymentRole) != (r.PathValue("job") != "") {
		return value.Null, state.ErrNoInbox
	}
	endpoint := endpoints[inbox.Role]

	var reply value.Value
	body, err := endpoint.read(w, r)
	if err == nil {
		reply, err = endpoint.serve(h, r, inbox, body)
	}
	// Boot scripts drop curl's output, so a timeout has to tell what went wrong.
	if refused, ok := errors.AsType[*refusal](err); ok && refused.reason != inbox.Refused {
		if err := h.change(r, inbox, func(inbox *state.Inbox) error { inbox.Refused = refused.reason; return nil }); err != nil {
			return value.Null, err
		}
	}
	return reply, err
}

// change outlives the request: a guest that hangs up early has still spoken.
func (h *Hub) change(r *http.Request, inbox *state.Inbox, change func(*state.Inbox) error) error {
	return h.store.ChangeInbox(context.WithoutCancel(r.Context()), inbox.Mark, change)
}

// read returns the body of a request that the endpoint takes.
func (e endpoint) read(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if !slices.Contains(e.methods, r.Method) {
		w.Header()["Allow"] = e.methods
		return nil, &refusal{http.StatusMethodNotAllowed, "wrong method: use " + e.methods[0]}
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout)) // only a real connection can stall
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, e.limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than %d bytes", e.limit)}
	}
	if err != nil {
		return nil, malformed("the body was cut short")
	}
	return body, nil
}

// parseObject reads a JSON object, whatever the Content-Type says: cfn-signal sends none.
func parseObject(body []byte) (value.Value, error) {
	var object value.Value
	if len(bytes.TrimSpace(body)) == 0 {
		return value.Map(), nil
	}
	switch err := json.Unmarshal(body, &object); {
	case err != nil:
		return value.Null, malformed("the body is not JSON: %v", err)
	case object.Kind() != value.KindMap:
		return value.Null, malformed("the body is %s, not a JSON object", object.Kind())
	case depth(object) > deepestJSON:
		return value.Null, malformed("the body is nested more than %d deep", deepestJSON)
	}
	return object, nil
}

func depth(v value.Value) int {
	deepest := 0
	for _, item := range v.Items() {
		deepest = max(deepest, 1+depth(item))
	}
	for _, entry := range v.Entries() {
		deepest = max(deepest, 1+depth(entry.Value))
	}
	return deepest
}

func message(text string) value.Value { return value.Null.With("message", value.String(text)) }

// quote makes a guest's words safe for a terminal or a log, and keeps only the end of a long text.
func quote(text string) string {
	const longest = 400
	if len(text) > longest {
		text = "..." + text[len(text)-longest:]
	}
	return fmt.Sprintf("%q", text)
}
