package reconcile_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/state"
)

func TestLanes(t *testing.T) {
	const stacks, atATime = 70, 64
	withDaemon(t, "a crowd of new stacks is built a part at a time, and holds up no other cloud and no change", func(d *running) {
		manifest := "stacks:\n  app: {template: app.yaml}\n"
		d.files["damper.yaml"] = []byte(manifest)
		d.push("app Net label: x")

		for i := range stacks {
			manifest += fmt.Sprintf("  s%d: {template: slow.yaml}\n", i)
		}
		d.files["damper.yaml"], d.files["slow.yaml"] = []byte(manifest), template("slow Net seconds: 45")
		d.push()
		if begun := len(d.objects) - 1; begun != atATime {
			t.Errorf("%d stacks are being built, want %d", begun, atATime)
		}

		d.files["damper.yaml"], d.files["far.yaml"] = []byte(manifest+"  far: {template: far.yaml, cloud: other}\n"), template("far Net")
		d.push("app Net label: y")
		d.status("far", state.InSync)
		if status := d.status("app", state.InSync); status.Applied != d.revision.ID {
			t.Error("a change to a stack that stands waits behind the new ones")
		}

		d.wait(3 * time.Minute)
		for i := range stacks {
			d.status(fmt.Sprint("s", i), state.InSync)
		}
	})
}
