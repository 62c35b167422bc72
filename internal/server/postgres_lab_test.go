//go:build lab

package server_test

import (
	"bufio"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/server"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/state/pgtest"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/local"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
)

const sharedStacks = 6

// quietSource tells nobody of a commit.
type quietSource struct {
	atomic.Pointer[source.Revision]
}

func (*quietSource) Origin() string                                    { return "origin" }
func (*quietSource) Watch(context.Context, func()) error               { return nil }
func (s *quietSource) Fetch(context.Context) (*source.Revision, error) { return s.Load(), nil }

// commit gives each stack a resource. The first stack's changes wait for approval.
func (s *quietSource) commit(resource string) {
	manifest := []byte("stacks:\n  s0: {template: t.yaml, mode: manual}\n")
	for i := 1; i < sharedStacks; i++ {
		manifest = fmt.Appendf(manifest, "  s%d: {template: t.yaml}\n", i)
	}
	template := "heat_template_version: wallaby\nresources:\n  " + resource + ": {type: OS::Heat::Delay, properties: {min_wait: 3}}\n"
	s.Store(&source.Revision{ID: resource, FS: source.Files{"damper.yaml": manifest, "t.yaml": []byte(template)}.FS()})
}

// The server shares nothing with the two daemons but the database, and with an interval of an hour they act only when asked.
func TestSteeringOtherHostsThroughPostgreSQL(t *testing.T) {
	database := state.Database{URL: pgtest.Database(t, pgtest.Start(t).URL, t.Name()), KeyFile: filepath.Join(t.TempDir(), "key"), Create: true}
	host := func() *state.Store {
		database.Dir = t.TempDir()
		store, err := state.Connect(t.Context(), database)
		must(t, err)
		t.Cleanup(func() { store.Close() })
		return store
	}
	ctx, stop := context.WithTimeout(t.Context(), 5*time.Minute)
	var daemons sync.WaitGroup
	defer daemons.Wait()
	defer stop()
	repository := &quietSource{}
	repository.commit("first")
	for range 2 {
		store := host()
		must(t, store.Join(ctx, []string{"origin"}, nil))
		reconciler := &reconcile.Reconciler{Catalog: providers.NewCatalog(local.New(nil)), Store: store}
		daemon := &reconcile.Daemon{Reconciler: reconciler, Source: repository, Interval: time.Hour, Log: slog.New(slog.NewTextHandler(t.Output(), nil))}
		daemons.Go(func() { daemon.Run(ctx) })
	}
	r := newRig(t, server.Options{Store: host()})
	client := r.client(r.operator)
	syncAll := func(want string) {
		t.Helper()
		outcome, err := client.Sync(ctx, nil)
		must(t, err)
		var conditions []string
		for _, stack := range outcome.Stacks {
			conditions = append(conditions, stack.Condition)
		}
		expect(t, "conditions", strings.Join(conditions, " "), want+strings.Repeat(" in-sync", sharedStacks-2))
	}
	syncAll("awaiting-approval in-sync")

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url+"/api/v1/events", nil)
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+r.viewer)
	stream, err := http.DefaultClient.Do(request)
	must(t, err)
	defer stream.Body.Close()

	must(t, client.Post(ctx, "/stacks/s1/suspend", api.SuspendRequest{Reason: "surgery"}, &api.Summary{}))
	repository.commit("second")
	syncAll("awaiting-approval suspended")
	must(t, client.Post(ctx, "/stacks/s0/approve", api.ApproveRequest{PlanID: r.stack("s0").PlanID}, &api.Summary{}))
	must(t, client.Post(ctx, "/stacks/s1/resume", struct{}{}, &api.Summary{}))

	lines := bufio.NewScanner(stream.Body)
	for awaited := map[string]bool{"s0": true, "s1": true}; len(awaited) > 0; {
		if !lines.Scan() {
			t.Fatalf("the stream ended before %v were in sync: %v", awaited, lines.Err())
		}
		for name := range awaited {
			if strings.HasPrefix(lines.Text(), `data: {"name":"`+name+`"`) && strings.Contains(lines.Text(), `"applied_revision":"second"`) {
				delete(awaited, name)
			}
		}
	}
	syncAll("in-sync in-sync")

	browser := newBrowser(t)
	send(t, browser, r.url, "POST /auth/token", encode(t, api.SignInRequest{Token: r.viewer})).expect(t, http.StatusOK, "wall")
	send(t, browser, r.url, "GET /api/v1/history?stack=s0", "").expect(t, http.StatusOK, `"kind":"approved","actor":"token:ci"`)
	must(t, r.store.RevokeToken(ctx, "wall"))
	send(t, browser, r.url, whoami, "").expect(t, http.StatusUnauthorized, "")
}
