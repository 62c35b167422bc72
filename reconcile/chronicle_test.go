package reconcile_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/source"
)

// reader reads the history on from where it last stopped.
type reader struct {
	*running
	after int64
}

func withHistory(t *testing.T, name string, play func(h *reader)) {
	withDaemon(t, name, func(d *running) { play(&reader{running: d}) })
}

func (h *reader) news() []api.Event {
	h.t.Helper()
	page, err := h.Store.History(h.t.Context(), api.HistoryQuery{After: h.after, Forward: true})
	if err != nil {
		h.t.Fatal(err)
	}
	h.after += int64(len(page.Events))
	return page.Events
}

// expectNews takes each event as its kind and its changes: "applied: create a, create b".
func (h *reader) expectNews(want ...string) []api.Event {
	h.t.Helper()
	events := h.news()
	var got []string
	for _, event := range events {
		var changes []string
		for _, change := range event.Changes {
			changes = append(changes, change.Action+" "+change.Address)
		}
		got = append(got, strings.TrimSuffix(fmt.Sprintf("%s: %s", event.Kind, strings.Join(changes, ", ")), ": "))
	}
	if h.expect("the history", got, want...); h.t.Failed() {
		h.t.FailNow()
	}
	return events
}

func (h *reader) pushAs(author string, app ...string) {
	h.files["app.yaml"] = template(app...)
	h.guard.Lock()
	h.revision = &source.Revision{ID: h.files.Digest(), Author: author, Subject: "Work of " + author, FS: maps.Clone(h.files).FS()}
	h.changed()
	h.guard.Unlock()
	h.wait(10 * time.Second)
}

func (h *reader) restart() {
	h.stop()
	h.start()
	h.wait(3 * interval)
}

func TestHistory(t *testing.T) {
	withHistory(t, "a change is told with the commit that brought it, and an approval with who gave it", func(h *reader) {
		h.pushAs("ann", "a Disk", "b Net")
		h.news()
		h.pushAs("bob", "b Net")
		commit := h.revision.ID
		h.files["README"] = []byte("no part of the stack")
		h.pushAs("cyd", "b Net")
		h.restart()
		h.approvePlan(h.waiting(state.AwaitsApproval))
		events := h.expectNews("awaiting-approval: delete a", "approved: delete a", "applying: delete a", "applied: delete a")
		if want := (api.Commit{ID: commit, Author: "bob", Subject: "Work of bob"}); events[3].Commit != want || events[1].Actor != "alice" || events[1].PlanID != events[0].PlanID {
			h.t.Errorf("events = %+v", events)
		}
	})
	withHistory(t, "each drift is kept with its before and after", func(h *reader) {
		h.push("a Net label: x")
		h.expectNews("applying: create a", "applied: create a")
		for range 2 {
			h.tamper("a", setLabel("tampered"))
			h.wait(interval)
			field := h.expectNews("drift: update a", "repaired: update a")[0].Changes[0].Fields[0]
			h.expect("the field", []string{field.Name, string(field.Old), string(field.New)}, "label", `"tampered"`, `"x"`)
		}
	})
	withHistory(t, "drift that stays is told once, and again when it becomes another", func(h *reader) {
		h.push("a Net label: x")
		h.settings("mode: observe")
		h.push()
		h.news()
		for _, label := range []string{"one", "two"} {
			h.tamper("a", setLabel(label))
			h.restart()
			h.expectNews("drift: update a")
		}
	})
	withHistory(t, "a denial is told once, and drift under it as well", func(h *reader) {
		h.files["policy/house.rego"] = []byte(noEvil)
		h.push("a Net label: x")
		h.news()
		h.push("a Net label: x, shape: evil")
		h.files["README"] = []byte("no part of the stack")
		h.push()
		h.tamper("a", setLabel("tampered"))
		h.restart()
		if denial := h.expectNews("denied", "drift: update a", "repaired: update a")[0]; !strings.Contains(denial.Message, "no evil") {
			h.t.Errorf("denial = %+v", denial)
		}
		board, err := h.Store.Board(h.t.Context(), "app")
		if err != nil || len(board.Detail.Plan) != 0 || len(board.Detail.Refused) != 1 || len(board.Detail.Findings) != 1 {
			h.t.Errorf("detail = %+v, %v", board.Detail, err)
		}
		h.push("a Net label: x")
		h.expectNews("recovered")
	})
	withHistory(t, "a failure is told once, however often it is tried and however it is worded", func(h *reader) {
		tries, broken := 0, true
		h.trouble = func(call string) error {
			if call != "create a" || !broken {
				return nil
			}
			tries++
			return fmt.Errorf("%w: request %d", providers.ErrRefused, tries)
		}
		h.push("a Net")
		h.wait(10 * interval)
		if h.expectNews("applying: create a", "failed"); tries < 3 {
			h.t.Errorf("it was tried %d times", tries)
		}
		h.stop()
		broken = false
		h.restart()
		h.expectNews("applied: create a", "recovered")
	})
	withHistory(t, "a build that outlasts its pass and its daemon is still told", func(h *reader) {
		h.push("a Net", "b Net seconds: 100")
		h.restart()
		h.expectNews("applying: create a, create b", "applied: create a", "applied: create b")
	})
	withHistory(t, "the history outlives its stack", func(h *reader) {
		h.push("a Net")
		h.news()
		h.files["damper.yaml"] = []byte("stacks: {}")
		h.push()
		h.wait(2 * interval)
		h.expectNews("applying: delete a", "applied: delete a", "removed")
	})
	withHistory(t, "secrets are masked, in what git says and in what replaces it in the cloud", func(h *reader) {
		h.push("a Net label: {get_param: p}", "parameters: {p: {type: string, hidden: true, default: CANARY}}")
		h.tamper("a", setLabel("CANARY2"))
		h.wait(interval)
		events := h.expectNews("applying: create a", "applied: create a", "drift: update a", "repaired: update a")
		if text, err := json.Marshal(events); err != nil || strings.Contains(string(text), "CANARY") {
			h.t.Errorf("the history is %s, %v", text, err)
		}
	})
}
