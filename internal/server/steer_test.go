package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/server"
	"github.com/damperhq/damper/internal/state"
)

func TestSteeringIsRecordedWithWhoDidIt(t *testing.T) {
	r := newRig(t, server.Options{})
	publish(t, r.store, waiting("web", "p1"))
	fetches := 0
	defer r.store.Subscribe(state.FetchWanted, func(string) { fetches++ })()
	until := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	post := func(path, body string) reply { return r.send(r.operator, "POST /api/v1"+path, body) }

	post("/stacks/web/approve", `{"plan_id": "p1"}`).expect(t, http.StatusOK, `"plan_id":"p1","approved":true`)
	post("/stacks/web/suspend", `{"reason": "surgery", "until": "`+until+`"}`).expect(t, http.StatusOK, `"suspension":{"by":"token:ci","reason":"surgery"`)
	r.send(r.viewer, "GET /api/v1/stacks", "").expect(t, http.StatusOK, `"until":"`+until)
	post("/stacks/web/resume", "").expect(t, http.StatusOK, `"approved":true,"synced"`)
	post("/sync", `{"stacks": ["web", "web"]}`).expect(t, http.StatusOK, "ticket")
	post("/sync", `{}`).expect(t, http.StatusOK, "ticket")

	var got []string
	for _, event := range r.events() {
		got = append(got, fmt.Sprint(event.ID, " ", event.Stack, " ", event.Kind, " ", event.Actor))
	}
	expect(t, "the history", got, []string{
		"1 web approved token:ci", "2 web suspended token:ci", "3 web resumed token:ci", "4 web sync-requested token:ci", "5  sync-requested token:ci",
	})
	expect(t, "the fetches asked for", fetches, 4)
}

func TestBadRequestsChangeNothing(t *testing.T) {
	r := newRig(t, server.Options{})
	publish(t, r.store, waiting("web", "p2"))
	publish(t, r.store, state.Status{Stack: "calm", Condition: state.InSync})
	for _, c := range []struct {
		call, body string
		status     int
		message    string
	}{
		{"POST /stacks/web/approve", `{"plan_id": "p1"}`, 409, "the plan has changed"},
		{"POST /stacks/web/approve", `{}`, 400, "plan_id"},
		{"POST /stacks/calm/approve", `{"plan_id": "p2"}`, 409, "waits for no approval"},
		{"POST /stacks/wbe/approve", `{"plan_id": "p2"}`, 404, "did you mean"},
		{"POST /stacks/web/approve", `{"plan_id": "p2"} {}`, 400, "more after"},
		{"POST /stacks/web/resume", `{}`, 409, "is not suspended"},
		{"POST /stacks/web/suspend", `{"reason": " "}`, 400, "give a reason"},
		{"POST /stacks/web/suspend", `{"reason": "a\nb"}`, 400, "one line"},
		{"POST /stacks/web/suspend", `{"reason": "` + strings.Repeat("é", 501) + `"}`, 400, "500 characters"},
		{"POST /stacks/web/suspend", `{"reason": "x", "until": "1999-01-01T00:00:00Z"}`, 400, "in the past"},
		{"POST /stacks/web/suspend", `{"reason": "x", "until": "soon"}`, 400, "does not fit"},
		{"POST /stacks/web/suspend", `{"reason": "` + strings.Repeat("x", 200<<10) + `"}`, 413, "128 KiB"},
		{"POST /sync", `{"stack": "web"}`, 400, "unknown field"},
		{"POST /sync", `{"stacks": ["web", "zzz"]}`, 404, "no stack"},
		{"POST /sync", `{"stacks": [""]}`, 404, "no stack"},
		{"GET /stacks/a%00b", ``, 400, "one line"},
		{"GET /history?stack=%ff", ``, 400, "one line"},
		{"GET /history?limit=501", ``, 400, "from 1 to 500"},
		{"GET /history?after=-1", ``, 400, "whole number"},
		{"GET /history?since=1", ``, 400, "and no"},
	} {
		r.send(r.operator, strings.Replace(c.call, " ", " "+api.Prefix, 1), c.body).expect(t, c.status, c.message)
	}
	expect(t, "the history", r.events(), []api.Event{})
}

func TestSyncWaitsForEverySourceAndItsNewStacks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), openStore(t, t.TempDir())
		claim, err := store.ClaimDaemon(ctx)
		must(t, err, store.KeepSources(ctx, []string{"quick", "slow"}))
		defer claim.Close()
		publish(t, store, state.Status{Stack: "by-hand", Origin: "elsewhere"})
		ended := make(chan error, 1)
		go func() {
			_, err := server.New(server.Options{Store: store}).Client().Sync(ctx, nil)
			ended <- err
		}()
		const late = 1 << 20
		pass := func(condition state.Condition, ticket int64) func() {
			return func() {
				publish(t, store, state.Status{Stack: "new", Origin: "slow", Condition: condition, Synced: ticket})
			}
		}
		for i, step := range []func(){
			func() { must(t, store.SaveSourceStatus(ctx, api.Source{Origin: "quick", Synced: late})) },
			func() {
				must(t, store.SaveSourceStatus(ctx, api.Source{Origin: "slow", Synced: late, Stacks: []string{"new"}}))
			},
			pass(state.InSync, 0), pass(state.Applying, late), pass(state.InSync, late),
		} {
			if time.Sleep(2 * time.Second); len(ended) > 0 {
				t.Fatalf("it ended before step %d: %v", i, <-ended)
			}
			step()
		}
		time.Sleep(2 * time.Second)
		expect(t, "ends", len(ended), 1)
		must(t, <-ended)
	})
}

func BenchmarkListOfStacks(b *testing.B) {
	store := openStore(b, b.TempDir())
	for i := range 1000 {
		name := fmt.Sprint("stack-", i)
		publish(b, store, waiting(name, "p1"))
		lease, err := store.Acquire(b.Context(), name, nil)
		must(b, err)
		must(b, lease.SaveSource(b.Context(), strings.Repeat("x", 20<<10)))
		lease.Release()
	}
	client := server.New(server.Options{Store: store}).Client()
	for b.Loop() {
		var overview api.Overview
		if must(b, client.Get(b.Context(), "/stacks", &overview)); len(overview.Stacks) != 1000 {
			b.Fatalf("there are %d stacks", len(overview.Stacks))
		}
	}
}
