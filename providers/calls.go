package providers

import (
	"context"
	"errors"
	"time"
)

// Call is one attempt at a request to a cloud. Its words come from short, fixed sets.
type Call struct {
	Service string // "nova", "libvirt"
	Outcome Outcome
	Took    time.Duration
}

// Outcome is how a Call ended.
type Outcome string

// The outcomes.
const (
	Succeeded  Outcome = "ok"
	Rejected   Outcome = "rejected"   // the service said no, as it does of an object that is gone
	Broke      Outcome = "error"      // the service is in trouble, or throttles
	Unanswered Outcome = "unanswered" // no connection, or no answer in time
)

type listenerKey struct{}

// WithCallListener has listen, unless it is nil, hear of each Call made with the context, from many goroutines.
func WithCallListener(ctx context.Context, listen func(Call)) context.Context {
	return context.WithValue(ctx, listenerKey{}, listen)
}

// Called tells the context's listener of a call. One that the caller gave up on says nothing of the cloud.
func Called(ctx context.Context, service string, outcome Outcome, began time.Time) {
	if listen, _ := ctx.Value(listenerKey{}).(func(Call)); listen != nil && !errors.Is(ctx.Err(), context.Canceled) {
		listen(Call{Service: service, Outcome: outcome, Took: time.Since(began)})
	}
}
