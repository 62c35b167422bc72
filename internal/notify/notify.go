// Package notify tells webhooks and chats of the events in the history.
//
// The state holds how far each target has been told. A daemon claims an event there before it sends it,
// so neither a restart nor another daemon on the same state sends it again.
package notify

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/damperhq/damper/internal/api"
)

const (
	pollInterval = 2 * time.Second
	pageSize     = 100
	sendTimeout  = 10 * time.Second
	// claimTime outlasts a send by enough for the clocks of two daemons to differ.
	claimTime                 = time.Minute
	shortestRest, longestRest = 2 * time.Second, 5 * time.Minute
	// oldest is the age at which an event is no longer news.
	oldest = 24 * time.Hour
)

// Ledger is the part of the state that a Courier needs.
type Ledger interface {
	History(ctx context.Context, query api.HistoryQuery) (api.History, error)
	// Told returns the last event that a target is done with. A new target starts at the newest one.
	Told(ctx context.Context, target string) (int64, error)
	// ClaimTelling reserves what follows told, unless the target has moved on or is reserved already.
	ClaimTelling(ctx context.Context, target string, told int64, until time.Time) (bool, error)
	// EndTelling moves a target on from told to next, which may be the same, and has it rest until a time.
	EndTelling(ctx context.Context, target string, told, next int64, until time.Time) error
}

// Courier delivers events to one target, in order.
type Courier struct {
	*Target
	Ledger Ledger
	Log    *slog.Logger

	rest time.Duration // after the latest failure
}

// Run returns once ctx has ended, and the send under way has been recorded.
func (c *Courier) Run(ctx context.Context) {
	for trouble := ""; ; {
		if err := c.round(ctx); err == nil {
			trouble = ""
		} else if ctx.Err() == nil && err.Error() != trouble {
			trouble = err.Error()
			c.Log.Error("cannot keep track of notifications", "target", c.Name, "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
		}
	}
}

// round sends all that is due, or stops at the first event that has to wait.
func (c *Courier) round(ctx context.Context) error {
	told, err := c.Ledger.Told(ctx, c.Name)
	for more := true; more && err == nil; {
		var page api.History
		if page, err = c.Ledger.History(ctx, api.HistoryQuery{After: told, Forward: true, Limit: pageSize}); err != nil {
			return err
		}
		for i, event := range page.Events {
			if !c.wants(event) && i < len(page.Events)-1 {
				continue
			}
			if done, err := c.deliver(ctx, told, event); !done || err != nil {
				return err
			}
			told = event.ID
		}
		more = page.More
	}
	return err
}

// deliver moves the target from told past an event, and reports whether it has.
func (c *Courier) deliver(ctx context.Context, told int64, event api.Event) (bool, error) {
	if ctx.Err() != nil {
		return false, nil // the daemon is stopping
	}
	// The time runs from before the claim, so a daemon that is frozen past its claim sends nothing when it wakes.
	ctx = context.WithoutCancel(ctx)
	sending, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if claimed, err := c.Ledger.ClaimTelling(sending, c.Name, told, time.Now().Add(claimTime)); !claimed || err != nil {
		return false, err
	}
	next, until := event.ID, time.Time{}
	if rest := c.attempt(sending, event); rest > 0 {
		next, until = told, time.Now().Add(rest)
	}
	ctx, cancel = context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	return next != told, c.Ledger.EndTelling(ctx, c.Name, told, next, until)
}

// attempt returns how long to rest before the next one, or zero if the event is dealt with.
func (c *Courier) attempt(ctx context.Context, event api.Event) time.Duration {
	log := c.Log.With("target", c.Name, "event", event.ID, "stack", event.Stack)
	if !c.wants(event) {
		return 0
	}
	if time.Since(event.At) > oldest {
		log.Error("notification is dropped", "error", "it could not be sent within a day")
		return 0
	}
	err := c.Send(ctx, event)
	refused, _ := errors.AsType[*refusal](err)
	switch {
	case err == nil:
		log.Debug("notification is sent")
	case refused != nil && refused.isOfMessage():
		log.Error("notification is dropped", "error", err)
	default:
		c.rest = min(max(2*c.rest, shortestRest), longestRest)
		if refused != nil && refused.retryAfter > 0 {
			c.rest = min(refused.retryAfter, longestRest)
		}
		log.Warn("cannot notify, and will try again", "in", c.rest.String(), "error", err)
		return c.rest
	}
	c.rest = 0
	return 0
}
