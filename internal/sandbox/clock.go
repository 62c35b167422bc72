package sandbox

import (
	"slices"
	"time"
)

// The layouts in which the services print times.
const (
	isoTime   = time.RFC3339
	microTime = "2006-01-02T15:04:05.000000"
)

// A step is the end of some asynchronous work.
type step struct {
	due time.Time
	run func()
}

// later runs f once the build time has passed. All steps take equally long, so the agenda stays sorted.
func (c *Cloud) later(f func()) {
	c.agenda = append(c.agenda, step{c.now.Add(c.opts.BuildTime), f})
}

// catchUp moves the clock to the present and runs the steps that fell due on the way.
func (c *Cloud) catchUp() {
	present := time.Now().UTC()
	for len(c.agenda) > 0 && !c.agenda[0].due.After(present) {
		next := c.agenda[0]
		c.agenda = c.agenda[1:]
		c.now = next.due
		next.run()
	}
	c.now, c.undo = present, nil
}

// atomically takes back what f wrote to collections if f fails.
func (c *Cloud) atomically(f func() error) error {
	mark := len(c.undo)
	err := f()
	if err != nil {
		for _, undo := range slices.Backward(c.undo[mark:]) {
			undo()
		}
		c.undo = c.undo[:mark]
	}
	return err
}

// stamp prints t, or null for a time that has not come.
func stamp(t time.Time, layout string) any {
	if t.IsZero() {
		return nil
	}
	return t.Format(layout)
}
