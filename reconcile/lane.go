package reconcile

import (
	"context"
	"sync"
	"time"
)

const (
	laneWidth = 8
	// longestTurn is long enough to compile, plan and judge. A pass that takes longer
	// is mostly waiting for its cloud, and should not keep the stacks of other clouds waiting too.
	longestTurn = 250 * time.Millisecond
)

// lanes keep a thousand passes from starting at once, and those that somebody waits for from queueing behind the others.
type lanes struct {
	pressing, routine lane
	excused           lane // they only use the state, which takes one writer at a time
}

type lane chan struct{}

func newLanes() lanes {
	return lanes{pressing: make(lane, laneWidth), routine: make(lane, laneWidth), excused: make(lane, 1)}
}

// enter waits for a turn. It returns nil if ctx ends or givenUp is ready first.
func (l lane) enter(ctx context.Context, givenUp <-chan struct{}) (leave func()) {
	select {
	case l <- struct{}{}:
	case <-ctx.Done():
		return nil
	case <-givenUp:
		return nil
	}
	free := sync.OnceFunc(func() { <-l })
	timer := time.AfterFunc(longestTurn, free)
	return func() { timer.Stop(); free() }
}
