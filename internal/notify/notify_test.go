package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/state"
)

// ledger is a real state with a history that the test writes, and with no rests.
type ledger struct {
	*state.Store
	events []api.Event
	rests  []time.Duration
}

func (l *ledger) History(_ context.Context, query api.HistoryQuery) (api.History, error) {
	rest := l.events[query.After:]
	return api.History{Events: rest[:min(len(rest), 7)], More: len(rest) > 7}, nil
}

func (l *ledger) EndTelling(ctx context.Context, target string, told, next int64, until time.Time) error {
	if !until.IsZero() {
		l.rests = append(l.rests, time.Until(until))
	}
	return l.Store.EndTelling(ctx, target, told, next, time.Time{})
}

func (l *ledger) add(stack string, kinds ...api.EventKind) {
	for _, kind := range kinds {
		l.events = append(l.events, api.Event{ID: int64(len(l.events) + 1), At: time.Now(), Stack: stack, Kind: kind})
	}
}

// receiver answers with the statuses in turn, and then with success.
type receiver struct {
	sync.Mutex
	statuses   []int
	deliveries []string
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.Lock()
	defer r.Unlock()
	r.deliveries = append(r.deliveries, request.Header.Get("X-Damper-Delivery"))
	if len(r.statuses) > 0 {
		if r.statuses[0] == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "200")
		}
		w.Header().Set("Location", "/elsewhere")
		http.Error(w, request.URL.Path, r.statuses[0])
		r.statuses = r.statuses[1:]
	}
}

func setUp(t *testing.T, statuses ...int) (*Courier, *ledger, *receiver) {
	store, err := state.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	l, r := &ledger{Store: store}, &receiver{statuses: statuses}
	server := httptest.NewServer(r)
	t.Cleanup(func() { server.Close(); store.Close() })
	return &Courier{Target: &Target{Name: "hook", Kind: Webhook, URL: server.URL + "/CANARY"}, Ledger: l, Log: slog.New(slog.DiscardHandler)}, l, r
}

func rounds(t *testing.T, c *Courier, n int) {
	for range n {
		if err := c.round(t.Context()); err != nil {
			t.Error(err)
		}
	}
}

func TestSeveralDaemonsTellEachEventOnce(t *testing.T) {
	c, l, r := setUp(t)
	c.Stacks = []string{"prod-*"}
	for range 3 {
		l.add("prod-web", api.Drift, api.Repaired, api.Denied, api.Applied, api.Failed, api.AwaitsApproval)
		l.add("test-web", api.Failed, api.Failed)
	}
	var daemons sync.WaitGroup
	for range 3 {
		daemons.Go(func() { rounds(t, &Courier{Target: c.Target, Ledger: l, Log: c.Log}, 20) })
	}
	daemons.Wait()
	rounds(t, c, 2) // as after a restart
	if got := strings.Join(r.deliveries, " "); got != "1 3 5 6 9 11 13 14 17 19 21 22" {
		t.Errorf("delivered %s", got)
	}
}

func TestFailuresAreTriedAgainInOrder(t *testing.T) {
	c, l, r := setUp(t, http.StatusBadGateway, http.StatusFound, http.StatusTooManyRequests, http.StatusOK, http.StatusBadRequest)
	var log bytes.Buffer
	c.Log = slog.New(slog.NewTextHandler(&log, nil))
	l.add("web", api.Drift, api.Denied, api.Failed, api.Failed)
	l.events[2].At = time.Now().Add(-25 * time.Hour)
	rounds(t, c, 5)
	if got := strings.Join(r.deliveries, " "); got != "1 1 1 1 2 4" {
		t.Errorf("delivered %s", got)
	}
	if len(l.rests) != 3 || l.rests[2] < 2*time.Minute {
		t.Errorf("it rested for %v", l.rests)
	}

	gone := httptest.NewServer(nil)
	gone.Close()
	c.URL = gone.URL + "/CANARY"
	l.add("web", api.Failed)
	rounds(t, c, 1)
	if text := log.String(); strings.Contains(text, "CANARY") || strings.Contains(text, "127.0.0.1") || !strings.Contains(text, "refused") || strings.Count(text, "is dropped") != 2 {
		t.Errorf("the log has\n%s", text)
	}
}

func TestTheBodyIsSigned(t *testing.T) {
	var body []byte
	var signature string
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ = io.ReadAll(r.Body)
		signature = r.Header.Get("X-Damper-Signature-256")
	}))
	defer server.Close()
	if err := (&Target{Kind: Webhook, URL: server.URL, Secret: "key"}).Send(t.Context(), api.Event{ID: 7, Stack: "web", Kind: api.Drift}); err != nil {
		t.Fatal(err)
	}
	// The signature is that of: openssl dgst -sha256 -hmac key
	if string(body) != `{"id":7,"at":"0001-01-01T00:00:00Z","stack":"web","kind":"drift","message":""}` || signature != "sha256=2d5efb22cf59ff49ff3f09415bea938db7badc697d43de3cf7ccadef6b27c8e2" {
		t.Errorf("%s has the signature %s", body, signature)
	}
}

func TestUsersTextStaysTextInAChat(t *testing.T) {
	const hostile = "```\n<!channel> @here <https://example.org|click> & \u202e"
	event := api.Event{
		Stack: "web", Kind: api.Drift, Message: hostile, Actor: hostile, Commit: api.Commit{ID: "0123456789", Subject: hostile, Author: hostile},
		Changes:  []api.Change{{Action: "update", Address: hostile, Fields: []api.Field{{Name: hostile, New: json.RawMessage(`"VALUE"`)}}}},
		Problems: []string{"x" + hostile},
	}
	text := chatMessage(event)["text"].(string)
	if !strings.HasPrefix(text, "Stack `web` has drifted\n```\n") || strings.Count(text, "`") != 8 || strings.Count(text, "\n") != 7 ||
		strings.ContainsAny(text, "<>\u202e") || strings.Contains(text, "@here") || strings.Contains(text, "VALUE") || strings.Count(text, "&lt;!channel&gt;") != 7 {
		t.Errorf("the message is\n%s", text)
	}

	event.Stack, event.Problems, event.Omitted = strings.Repeat("w", 255), slices.Repeat([]string{strings.Repeat("&", 2000)}, 20), 5
	if text = chatMessage(event)["text"].(string); len(text) > 4000 || !strings.HasSuffix(text, "\nand 19 more\n```") {
		t.Errorf("a long message has %d bytes:\n%s", len(text), text)
	}
}
