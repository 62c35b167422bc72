package server_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/server"
	"github.com/damperhq/damper/internal/state"
	"github.com/google/go-cmp/cmp"
)

// rig is a server on loopback, with a token of each role.
type rig struct {
	t                *testing.T
	store            *state.Store
	url              string
	viewer, operator string
}

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func openStore(t testing.TB, dir string) *state.Store {
	store, err := state.Open(t.Context(), dir)
	must(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

func newRig(t *testing.T, options server.Options) *rig {
	if options.Store == nil {
		options.Store = openStore(t, t.TempDir())
	}
	served := httptest.NewServer(server.New(options).Handler())
	t.Cleanup(served.Close)
	viewer, err := options.Store.CreateToken(t.Context(), "wall", api.Viewer)
	operator, other := options.Store.CreateToken(t.Context(), "ci", api.Operator)
	must(t, err, other)
	return &rig{t, options.Store, served.URL, viewer, operator}
}

func (r *rig) client(token string) *api.Client { return &api.Client{URL: r.url, Token: token} }

// publish stands in for a pass.
func publish(t testing.TB, store *state.Store, status state.Status, events ...api.Event) {
	lease, err := store.Acquire(t.Context(), status.Stack, nil)
	must(t, err)
	defer lease.Release()
	must(t, lease.SaveStack(t.Context(), &state.Stack{Identity: graph.Identity{Name: status.Stack}}), lease.Publish(t.Context(), status, state.Detail{}, events...))
}

func waiting(stack, plan string) state.Status {
	return state.Status{Stack: stack, Condition: state.AwaitsApproval, Pending: []string{"delete db (destructive)"}, Request: &state.Approval{Plan: plan}}
}

func (r *rig) events() []api.Event {
	var history api.History
	must(r.t, r.client(r.viewer).Get(r.t.Context(), "/history?after=0", &history))
	return history.Events
}

// reply is an answer that has been read to its end.
type reply struct {
	status int
	header http.Header
	body   string
}

// send makes a request such as "GET /healthz", with pairs of a header's name and value.
func send(t *testing.T, client *http.Client, base, call, body string, headers ...string) reply {
	t.Helper()
	method, path, _ := strings.Cut(call, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, base+path, strings.NewReader(body))
	must(t, err)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := client.Do(request)
	must(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	must(t, err)
	return reply{response.StatusCode, response.Header, string(content)}
}

func (r *rig) send(token, call, body string, headers ...string) reply {
	r.t.Helper()
	if token != "" {
		headers = append(headers, "Authorization", "Bearer "+token)
	}
	return send(r.t, http.DefaultClient, r.url, call, body, headers...)
}

func (r reply) expect(t *testing.T, status int, part string) {
	t.Helper()
	if r.status != status || !strings.Contains(r.body, part) {
		t.Errorf("got %d %.300s, want %d with %q", r.status, r.body, status, part)
	}
}

func newBrowser(t *testing.T) *http.Client {
	jar, err := cookiejar.New(nil)
	must(t, err)
	return &http.Client{Jar: jar}
}

func encode(t *testing.T, document any) string {
	text, err := json.Marshal(document)
	must(t, err)
	return string(text)
}
