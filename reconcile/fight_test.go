package reconcile_test

import (
	"strings"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/state"
)

func TestFights(t *testing.T) {
	withDaemon(t, "drift that keeps coming back is reported, and repaired less often", func(d *running) {
		d.push("a Net label: x", "b Net label: x")
		d.writes()
		for range 60 {
			d.tamper("a", setLabel("theirs"))
			d.wait(interval)
		}
		if repairs := len(d.writes()); repairs < 8 || repairs > 16 {
			d.t.Errorf("%d repairs in 60 rounds", repairs)
		}
		for len(d.writes()) == 0 {
			d.tamper("a", setLabel("theirs"))
			d.wait(interval)
		}
		d.tamper("a", setLabel("theirs"))
		d.tamper("b", setLabel("once"))
		d.wait(interval)
		d.expectContents("a=theirs", "b=x")
		if problems := d.status("app", state.Failed).Problems; len(problems) != 1 || !strings.Contains(problems[0], "a: a fight") {
			d.t.Errorf("problems = %q", problems)
		}

		d.wait(time.Hour)
		d.status("app", state.InSync)
		d.tamper("a", setLabel("much later"))
		d.wait(interval)
		d.tamper("a", setLabel("and again"))
		d.wait(interval)
		d.expectContents("a=x", "b=x")
	})
}
