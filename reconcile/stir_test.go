package reconcile_test

import (
	"context"
	"testing"
	"time"

	"github.com/damperhq/damper/providers"
)

// tellingToy is a toy cloud with events.
type tellingToy struct {
	*toy
	events chan providers.Mark
	reads  map[string]int // by call
}

func (c tellingToy) Watch(ctx context.Context, changed func(providers.Mark)) {
	for {
		select {
		case <-ctx.Done():
			return
		case mark := <-c.events:
			changed(mark)
		}
	}
}

func (c tellingToy) tell(name string) {
	var mark providers.Mark
	c.tamper(name, func(o *thing) { mark = o.mark })
	c.events <- mark
}

func (c tellingToy) readings(name string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reads["read "+name]
}

func withEvents(t *testing.T, name string, play func(d *running, cloud tellingToy)) {
	scenario(t, name, func(s *site) {
		cloud := tellingToy{s.toy, make(chan providers.Mark), map[string]int{}}
		s.Catalog = providers.NewCatalog(cloud)
		s.trouble = func(call string) error { cloud.reads[call]++; return nil }
		d := &running{site: s}
		d.start()
		defer d.stop()
		play(d, cloud)
	})
}

func TestEvents(t *testing.T) {
	withEvents(t, "an event repairs its stack at once, and wakes no other", func(d *running, cloud tellingToy) {
		d.threeStacks()
		d.push()
		before := cloud.readings("other")
		d.tamper("app", setLabel("tampered"))
		cloud.tell("app")
		d.wait(time.Second)
		d.expectContents("app=x", "net", "other")
		if after := cloud.readings("other"); after != before {
			d.t.Errorf("the other stack was read %d more times", after-before)
		}
	})
	withEvents(t, "an event reaches a pass that waits for a build", func(d *running, cloud tellingToy) {
		d.push("a Net label: x", "b Server seconds: 600")
		d.tamper("a", setLabel("tampered"))
		cloud.tell("a")
		d.wait(time.Second)
		d.expectContents("a=x", "b")
	})
	withEvents(t, "a storm of events is paced, and its last one is not lost", func(d *running, cloud tellingToy) {
		d.push("a Net label: x")
		before := cloud.readings("a")
		for range 400 {
			cloud.tell("a")
			d.wait(100 * time.Millisecond)
		}
		if passes := cloud.readings("a") - before; passes > 20 {
			d.t.Errorf("40 s of events made %d passes", passes)
		}
		d.tamper("a", setLabel("tampered"))
		cloud.tell("a")
		d.wait(6 * time.Second)
		d.expectContents("a=x")
	})
}
