package providers

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// Tracer is a Provider whose sessions put all that they read on the Trail of the context, or else break that.
type Tracer interface {
	Traces()
}

// Reading is one answer of a cloud that is cheap to ask for again. It is comparable.
type Reading interface {
	// Holds reports whether the cloud still gives that answer.
	Holds(ctx context.Context, fresh Freshness) (bool, error)
}

// Trail is what a pass has read. While it holds, another pass would see the same.
// It is safe for concurrent use, and a nil one takes no note of anything.
type Trail struct {
	mu       sync.Mutex
	open     map[Reading]bool // nil once it is closed
	readings []Reading
	broken   bool
}

type trailKey struct{}

// NewTrail returns an empty trail.
func NewTrail() *Trail { return &Trail{open: map[Reading]bool{}} }

// WithTrail has what is read with the context go on a trail, which may be nil.
func WithTrail(ctx context.Context, trail *Trail) context.Context {
	return context.WithValue(ctx, trailKey{}, trail)
}

// TrailOf returns the context's trail, or nil.
func TrailOf(ctx context.Context) *Trail {
	trail, _ := ctx.Value(trailKey{}).(*Trail)
	return trail
}

// Add notes a reading.
func (t *Trail) Add(reading Reading) { t.whileOpen(func() { t.open[reading] = true }) }

// Break notes that something was read which the trail cannot tell of.
func (t *Trail) Break() { t.whileOpen(func() { t.broken = true }) }

// Close ends the trail. The methods below are for a closed one.
func (t *Trail) Close() {
	t.whileOpen(func() { t.readings, t.open = slices.Collect(maps.Keys(t.open)), nil })
}

func (t *Trail) whileOpen(change func()) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open != nil {
		change()
	}
}

// IsWhole reports whether the trail has all that was read.
func (t *Trail) IsWhole() bool { return t != nil && !t.broken }

// IsEmpty reports whether the trail has no reading.
func (t *Trail) IsEmpty() bool { return t == nil || len(t.readings) == 0 }

// Holds reports whether every reading does.
func (t *Trail) Holds(ctx context.Context, fresh Freshness) (bool, error) {
	for _, reading := range t.readings {
		if holds, err := reading.Holds(ctx, fresh); !holds {
			return false, err
		}
	}
	return true, nil
}
