package reconcile_test

import (
	"errors"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
)

// waiting returns the ID of the plan that app waits with.
func (d *running) waiting(condition state.Condition) string {
	d.t.Helper()
	request := d.status("app", condition).Request
	if request == nil {
		d.t.Fatal("no plan waits for approval")
	}
	return request.Plan
}

func (d *running) approvePlan(id string) {
	d.t.Helper()
	if _, err := d.Store.ApprovePlan(d.t.Context(), "app", id, "alice"); err != nil {
		d.t.Fatal(err)
	}
	d.wait(2 * time.Second)
}

// approveUnseen approves the plan that waits while the daemon is down, and lets the world change before it is back.
func (d *running) approveUnseen(meanwhile func()) {
	d.t.Helper()
	d.stop()
	d.approvePlan(d.waiting(state.AwaitsApproval))
	meanwhile()
	d.start()
	d.wait(2 * interval)
}

func setFailed(failed bool) func(*thing) { return func(o *thing) { o.failed = failed } }

func TestApprovalIsForOnePlan(t *testing.T) {
	withDaemon(t, "a plan that was read before a commit cannot be approved after it", func(d *running) {
		d.push("a Disk", "b Disk", "c Net")
		d.push("b Disk", "c Net")
		read := d.waiting(state.AwaitsApproval)
		d.push("c Net")
		if _, err := d.Store.ApprovePlan(d.t.Context(), "app", read, "alice"); !errors.Is(err, state.ErrPlanChanged) {
			d.t.Errorf("approving the old plan: %v", err)
		}
		if err := d.Store.Approve(d.t.Context(), "app", state.Approval{Plan: read}); err != nil { // as if it had won the race
			d.t.Fatal(err)
		}
		d.wait(interval)
		d.expectContents("a", "b", "c")
		d.push("b Disk", "c Net")
		d.expectContents("a", "b", "c") // its plan is back, but it has lapsed
		d.approvePlan(read)
		d.expectContents("b", "c")
	})
	withDaemon(t, "it lapses when the cloud adds a step", func(d *running) {
		d.push("a Disk shape: round", "b Disk")
		d.push("a Disk shape: square", "b Disk")
		d.writes()
		d.approveUnseen(func() { d.tamper("b", nil) })
		d.expectWrites()
		d.approvePlan(d.waiting(state.AwaitsApproval))
		d.status("app", state.InSync)
	})
	withDaemon(t, "it lapses when the cloud takes a step away", func(d *running) {
		d.push("a Disk", "copy Disk", "c Net")
		d.push("c Net")
		d.approveUnseen(func() { d.tamper("copy", nil) })
		d.expectContents("a", "c")
	})
	withDaemon(t, "it lapses half-way when more data turns out to be at stake", func(d *running) {
		d.push("a Disk shape: round", "b Disk")
		d.push("a Disk shape: square, seconds: 300", "b Disk")
		d.approvePlan(d.waiting(state.AwaitsApproval))
		d.tamper("b", nil)
		d.wait(10 * interval)
		d.expectContents("a", "a")
		d.approvePlan(d.waiting(state.AwaitsApproval))
		d.expectContents("a", "b")
	})
	withDaemon(t, "it lapses with a server that recovers, though the stack never gets in sync", func(d *running) {
		d.push("a Server")
		d.fail("create b", providers.ErrRefused)
		d.push("a Server", "b Net")
		d.writes()
		d.tamper("a", setFailed(true))
		d.wait(interval)
		d.stop()
		d.approvePlan(d.waiting(state.Failed))
		d.tamper("a", setFailed(false))
		d.start()
		d.tamper("a", setFailed(true))
		d.wait(2 * interval)
		d.expectWrites()
	})
	withDaemon(t, "a step that is done is not allowed again", func(d *running) {
		d.settings("mode: manual")
		d.fail("create b", providers.ErrRefused)
		d.push("a Net label: x", "b Net")
		d.approvePlan(d.waiting(state.AwaitsApproval))
		d.tamper("a", setLabel("by hand"))
		d.wait(2 * interval)
		d.expectContents("a=by hand")
	})
}

func TestApprovalHolds(t *testing.T) {
	withDaemon(t, "while the safe part goes ahead, and over harmless drift and other commits", func(d *running) {
		d.push("a Disk", "b Net label: x")
		d.push("b Net label: y", "c Net")
		d.expectContents("a", "b=y", "c")
		read := d.waiting(state.AwaitsApproval)
		d.tamper("b", setLabel("tampered"))
		d.files["README"] = []byte("news")
		d.push()
		d.approvePlan(read)
		d.expectContents("b=y", "c")
	})
	for _, mode := range []string{"sync", "manual"} {
		withDaemon(t, "over many passes and a restart, in mode "+mode, func(d *running) {
			d.push("a Server shape: round", "b Server on: @a")
			d.settings("mode: " + mode)
			d.push("a Server shape: square, seconds: 200", "b Server on: @a, seconds: 200")
			d.writes()
			d.approvePlan(d.waiting(state.AwaitsApproval))
			d.wait(4 * interval)
			d.stop()
			d.start()
			d.wait(4 * interval)
			d.expectWrites("create a", "create b", "delete b", "delete a")
			d.status("app", state.InSync)
		})
	}
	withDaemon(t, "over a read that fails", func(d *running) {
		d.push("a Disk shape: round")
		d.push("a Disk shape: square")
		d.writes()
		d.approveUnseen(func() { d.fail("read a", errLost) })
		d.fail("", nil)
		d.wait(2 * interval)
		d.expectWrites("create a", "delete a")
	})
}
