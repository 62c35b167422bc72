package reconcile_test

import (
	"testing"
	"time"

	"github.com/damperhq/damper/internal/state"
)

func TestAPruneIsNoRepair(t *testing.T) {
	withDaemon(t, "a hold that allows repairs keeps an approved deletion until it ends", func(d *running) {
		d.push("a Net label: x", "b Disk")
		d.push("a Net label: x")
		d.stop()
		opening := time.Now().Add(10*interval + interval/2)
		d.Hold = func(_ string, repair bool) (string, time.Time) {
			if repair || !time.Now().Before(opening) {
				return "", time.Time{}
			}
			return "closed", opening
		}
		d.start()
		d.tamper("a", setLabel("tampered"))
		d.wait(2 * interval)
		d.approvePlan(d.waiting(state.AwaitsApproval))
		d.status("app", state.Suspended)
		d.expectContents("a=x", "b")
		d.wait(time.Until(opening) + 2*time.Second)
		d.expectContents("a=x")
	})
}
