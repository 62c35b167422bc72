package reconcile

import (
	"time"

	"github.com/damperhq/damper/internal/state"
)

// answer notes that a fetch which began after these requests to sync has ended at this checkout.
// Tickets that could not be read are left for the next fetch.
func (c *Checkout) answer(tickets state.Tickets) {
	if tickets != nil {
		c.tickets.Store(&tickets)
	}
}

// ticket returns the latest request to sync a stack that a pass over this checkout would serve.
func (c *Checkout) ticket(stack string) int64 {
	if tickets := c.tickets.Load(); tickets != nil {
		return tickets.Of(stack)
	}
	return 0
}

// takeTicket calls for a pass if there is a new request to sync the stack.
func (w *worker) takeTicket(checkout *Checkout) {
	if ticket := checkout.ticket(w.name); ticket > w.ticket {
		w.ticket, w.pardoned = ticket, true
		w.call()
		nudge(w.stirred)
	}
}

// collectWishes calls for a pass over each stack that someone wants synced, or whose hold or rest has run out.
func (d *Daemon) collectWishes() {
	for _, w := range d.workers {
		w.takeTicket(d.checkout)
		if w.result == nil || w.stop != nil {
			continue
		}
		if until := &w.acting().heldUntil; !until.IsZero() && !time.Now().Before(*until) {
			*until = time.Time{}
			w.call()
		}
		if !w.elsewhere && w.isRested() {
			w.remind(time.Now())
		}
	}
}
