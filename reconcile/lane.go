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
	// mostPerCloud bounds the passes of a lane that are under way in one cloud, since each holds its stack's graph in memory.
	// They are more than enough to keep the cloud's services busy.
	mostPerCloud = 64
)

// lanes keep a thousand passes from starting at once, and those that somebody waits for from queueing behind the others.
type lanes struct {
	pressing, routine *lane
	excused           seats // they only use the state, which takes one writer at a time
}

func newLanes() lanes {
	return lanes{pressing: &lane{turns: make(seats, laneWidth)}, routine: &lane{turns: make(seats, laneWidth)}, excused: make(seats, 1)}
}

type lane struct {
	turns  seats
	clouds sync.Map // seats by cloud and region
}

// enter waits for a seat in a cloud, and then for a turn. It returns nil if ctx ends or givenUp is ready first.
func (l *lane) enter(ctx context.Context, to inputs, givenUp <-chan struct{}) (leave func()) {
	cloud, _ := l.clouds.LoadOrStore([2]string{to.Cloud, to.Region}, make(seats, mostPerCloud))
	leaveCloud := cloud.(seats).take(ctx, givenUp)
	if leaveCloud == nil {
		return nil
	}
	endTurn := l.turns.turn(ctx, givenUp)
	if endTurn == nil {
		leaveCloud()
		return nil
	}
	return func() { endTurn(); leaveCloud() }
}

// seats are given out in the order of asking.
type seats chan struct{}

func (p seats) take(ctx context.Context, givenUp <-chan struct{}) (free func()) {
	select {
	case p <- struct{}{}:
		return sync.OnceFunc(func() { <-p })
	case <-ctx.Done():
	case <-givenUp:
	}
	return nil
}

// turn takes a seat for no longer than longestTurn.
func (p seats) turn(ctx context.Context, givenUp <-chan struct{}) (end func()) {
	free := p.take(ctx, givenUp)
	if free == nil {
		return nil
	}
	timer := time.AfterFunc(longestTurn, free)
	return func() { timer.Stop(); free() }
}
