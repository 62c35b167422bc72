package report

import (
	"log/slog"
	"strings"
	"time"

	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/reconcile/plan"
)

// Log returns a function for Reconciler.Events that writes to a daemon's log.
func Log(logger *slog.Logger) func(reconcile.Event) {
	return func(event reconcile.Event) {
		log, c := logger.With("stack", event.Stack), event.Change
		if c != nil {
			log = log.With("resource", c.Address, "type", c.Type)
		}
		switch event.Stage {
		case reconcile.Locked:
			log.Info("waiting for another process to finish with the stack")
		case reconcile.Started:
			if c.Drift {
				log.Warn("drift", "repair", c.Action, "found", cause(event.Plan, c))
			}
			log.Debug(string(c.Action) + " started")
		case reconcile.Waiting:
			log.Debug("waiting", "for", event.Note)
		case reconcile.Finished:
			log.Info(looks[c.Action].done, "drift", c.Drift, "took", event.Took.Round(time.Millisecond))
		case reconcile.Failed:
			if event.Again {
				log.Debug(string(c.Action)+" failed again", "error", event.Err)
			} else {
				log.Error(string(c.Action)+" failed", "error", event.Err)
			}
		}
	}
}

// cause says on one line why a change is made.
func cause(changes *plan.Plan, c *plan.Change) string {
	parts := []string{c.Reason}
	if c.Action != plan.Create {
		for _, d := range (&Printer{}).details(changes, c) {
			parts = append(parts, strings.TrimSpace(d.text))
		}
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}
