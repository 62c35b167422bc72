package reconcile_test

import (
	"maps"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/source"
)

func (d *running) suspend(until time.Time) {
	d.t.Helper()
	if err := d.Store.Suspend(d.t.Context(), "app", api.Suspension{By: "alice", Reason: "surgery", Until: until}); err != nil {
		d.t.Fatal(err)
	}
}

// steered lets far less than an interval pass after a request.
func (d *running) steered(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
	d.wait(2 * time.Second)
}

func TestSuspension(t *testing.T) {
	withHistory(t, "it holds back commits and repairs, across a restart, until it is lifted", func(h *reader) {
		h.push("a Net label: x")
		h.suspend(time.Time{})
		h.wait(interval)
		h.status("app", state.InSync)
		h.writes()
		h.news()
		h.tamper("a", setLabel("tampered"))
		h.push("a Net label: x", "b Net")
		h.restart()
		h.expectWrites()
		h.expectNews("drift: update a")
		if status := h.status("app", state.Suspended); status.Hold != "suspended by alice: surgery" || !status.Drifted || len(status.Pending) != 2 {
			h.t.Errorf("status = %+v", status)
		}
		h.steered(h.Store.Resume(h.t.Context(), "app", "bob"))
		h.expectContents("a=x", "b")
		h.expectNews("resumed", "applying: create b", "applied: create b", "repaired: update a")
	})
	withHistory(t, "it ends by itself, on time", func(h *reader) {
		h.push("a Net")
		h.suspend(time.Now().Add(20 * time.Second))
		h.push("a Net", "b Net")
		h.expectContents("a")
		h.news()
		h.wait(11 * time.Second)
		h.expectContents("a", "b")
		h.wait(2 * interval)
		h.expectNews("applying: create b", "resumed", "applied: create b")
	})
	withDaemon(t, "it stops a pass half-way", func(d *running) {
		d.push("a Net seconds: 20", "b Port on: @a")
		d.suspend(time.Time{})
		d.wait(2 * interval)
		d.status("app", state.Suspended)
		d.expectWrites("create a")
	})
	withDaemon(t, "it holds back the repairs under a refused commit, an approved plan and a removal", func(d *running) {
		d.push("a Net label: x", "b Disk")
		d.push("a Net label: x")
		d.suspend(time.Time{})
		d.writes()
		d.approvePlan(d.waiting(state.AwaitsApproval))
		d.status("app", state.Suspended)
		d.tamper("a", setLabel("tampered"))
		d.push("a Net shap: round")
		d.status("app", state.InvalidTemplate)
		d.files["damper.yaml"] = []byte("stacks: {}")
		d.push()
		d.wait(2 * interval)
		d.expectWrites()
	})
	withDaemon(t, "it does not bind a person who applies by hand", func(d *running) {
		d.push("a Net")
		d.suspend(time.Time{})
		d.stop()
		d.pass(state.InSync, "a Net", "b Net")
		d.expectContents("a", "b")
	})
}

func TestSync(t *testing.T) {
	for name, stacks := range map[string][]string{"one stack": {"app"}, "all stacks": nil} {
		withDaemon(t, "a ticket for "+name+" is served by a pass over the newest commit", func(d *running) {
			d.push("a Net")
			d.files["app.yaml"] = template("a Net", "b Net")
			d.guard.Lock()
			d.revision = &source.Revision{ID: d.files.Digest(), FS: maps.Clone(d.files).FS()}
			d.guard.Unlock()
			ticket, err := d.Store.AskSync(d.t.Context(), stacks, "alice")
			if before := d.status("app", state.InSync); before.Synced >= ticket {
				d.t.Errorf("ticket %d is served already: %+v", ticket, before)
			}
			d.steered(err)
			if after := d.status("app", state.InSync); after.Synced < ticket || after.Applied != d.revision.ID {
				d.t.Errorf("ticket %d: %+v", ticket, after)
			}
		})
	}
	withDaemon(t, "it ends the rest of a change that has failed in a pass which still runs", func(d *running) {
		d.fail("create a", providers.ErrRefused)
		d.push("a Net", "slow Server seconds: 3000")
		d.fail("create a", nil)
		_, err := d.Store.AskSync(d.t.Context(), nil, "alice")
		d.steered(err)
		d.wait(interval) // by when that pass has made way
		d.expectContents("a", "slow")
	})
	withDaemon(t, "it ends the rest of a change that has failed", func(d *running) {
		d.fail("create a", providers.ErrRefused)
		d.push("a Net")
		d.status("app", state.Failed)
		d.trouble = nil
		_, err := d.Store.AskSync(d.t.Context(), nil, "alice")
		d.steered(err)
		d.status("app", state.InSync)
	})
}
