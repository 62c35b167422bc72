package providers

import (
	"context"

	"github.com/damperhq/damper/internal/value"
)

// Rationer is a Session whose cloud has quotas.
type Rationer interface {
	// Afford fails with what is short, if the quotas cannot hold all of the demands at once.
	// It never fails on a guess: what it cannot know or read counts as affordable.
	Afford(ctx context.Context, demands []Demand) error
}

// Scout is a Session whose objects refer to one another by names that need no resolving, and so are not looked up in a plan.
type Scout interface {
	// Scout fails with what the demands need, and neither exists nor is among them. It never fails on a guess.
	Scout(ctx context.Context, demands []Demand) error
}

// Demand is an object that takes the place of another. Either may be null, and any part may be unknown.
type Demand struct {
	Kind     *Kind
	From, To value.Value // properties
}
