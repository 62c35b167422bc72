package server_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/server"
	"github.com/damperhq/damper/internal/state"
)

var frames = regexp.MustCompile(`(?m)^event: (\w+)\ndata: (.*)\n\n`)

// listener is a live stream on a fake clock.
type listener struct {
	*httptest.ResponseRecorder
	t      *testing.T
	ended  chan struct{}
	writes sync.Mutex
}

func (l *listener) Write(data []byte) (int, error) {
	l.writes.Lock()
	defer l.writes.Unlock()
	return l.ResponseRecorder.Write(data)
}

func listen(t *testing.T, handler http.Handler, token string) (l *listener, leave func()) {
	l = &listener{ResponseRecorder: httptest.NewRecorder(), t: t, ended: make(chan struct{})}
	ctx, cancel := context.WithCancel(t.Context())
	request := httptest.NewRequestWithContext(ctx, http.MethodGet, "/api/v1/events", nil)
	request.Header.Set("Authorization", "Bearer "+token)
	go func() { handler.ServeHTTP(l, request); close(l.ended) }()
	return l, func() { cancel(); <-l.ended }
}

// expect takes a pattern for each frame of the next two seconds.
func (l *listener) expect(want ...string) {
	l.t.Helper()
	time.Sleep(2 * time.Second)
	synctest.Wait()
	l.writes.Lock()
	defer l.writes.Unlock()
	text := l.Body.String()
	l.Body.Reset()
	got := frames.FindAllStringSubmatch(text, -1)
	if len(got) != len(want) || frames.ReplaceAllString(text, "") != "" {
		l.t.Fatalf("got %s, want %q", text, want)
	}
	for i, frame := range got {
		if !regexp.MustCompile(want[i]).MatchString(frame[1] + " " + frame[2]) {
			l.t.Errorf("got %s, want %s", frame[0], want[i])
		}
	}
}

func TestStreamFollowsAnotherProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, writer := t.Context(), openStore(t, t.TempDir())
		token, err := writer.CreateToken(ctx, "wall", api.Viewer)
		must(t, err)
		publish(t, writer, state.Status{Stack: "old"}, api.Event{Kind: api.Applied})
		handler := server.New(server.Options{Store: openStore(t, writer.Dir())}).Handler()
		earlier, leave := listen(t, handler, token)
		earlier.expect(`^overview .*"name":"old"`)
		leave()
		l, leave := listen(t, handler, token)
		defer leave()
		l.expect(`^overview`)

		publish(t, writer, state.Status{Stack: "web", Condition: state.Applying}, api.Event{Kind: api.Applying, Message: "a\n\nevent: removed"})
		l.expect(`^history {"id":2`, `^stack {"name":"web"`, `^stack {"name":"web"`)
		l.expect()
		lease, err := writer.Acquire(ctx, "web", nil)
		must(t, err)
		defer lease.Release()
		must(t, lease.Put(ctx, &state.Record{Mark: "m", Address: "net"}))
		l.expect(`^stack {"name":"web"`)
		must(t, lease.Forget(ctx, "m"), lease.RemoveStack(ctx, api.Event{Kind: api.Removed}))
		l.expect(`^history`, `^removed {"name":"web"}`)
		must(t, writer.SaveSourceStatus(ctx, state.SourceStatus{Origin: "git", Problems: []string{"unreachable"}}))
		l.expect(`^overview .*unreachable`)
		l.expect()
		l.expect(`^ping {}`)

		must(t, writer.RevokeToken(ctx, "wall"))
		select {
		case <-l.ended:
		case <-time.After(20 * time.Second):
			t.Error("the stream outlives its token")
		}
	})
}
