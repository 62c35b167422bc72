// Package fence keeps a process from acting once its lease has run out.
//
// A cancelled context is not enough for that: a process that wakes from a freeze runs on for a while
// before its timers fire. So a Fence reads the clock when it is asked, and a Conn asks before each write.
package fence

import (
	"context"
	"errors"
	"sync"
	"time"
)

// ErrBroken means that the lease has ended, so another process may have taken over.
var ErrBroken = errors.New("the lease has ended, and another process may have taken over")

// Fence holds until a deadline. Once broken, it stays so. The nil Fence always holds.
type Fence struct {
	broken context.Context
	end    context.CancelFunc

	mu    sync.Mutex
	until time.Time
	timer *time.Timer
}

// New returns a fence that holds until a time that was derived from time.Now.
func New(until time.Time) *Fence {
	f := &Fence{until: until}
	f.broken, f.end = context.WithCancel(context.Background())
	f.timer = time.AfterFunc(time.Until(until), f.end)
	return f
}

// Extend moves the deadline, unless it has passed.
func (f *Fence) Extend(until time.Time) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.check(); err != nil {
		return err
	}
	f.until = until
	f.timer.Reset(time.Until(until))
	return nil
}

// Break ends the fence ahead of its deadline.
func (f *Fence) Break() { f.end() }

// Err returns ErrBroken once the fence no longer holds.
func (f *Fence) Err() error {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.check()
}

func (f *Fence) check() error {
	// The monotonic clock stands still while the machine is suspended, and the wall clock can be set back.
	if now := time.Now(); !now.Before(f.until) || !now.Round(0).Before(f.until.Round(0)) {
		f.end()
	}
	if f.broken.Err() != nil {
		return ErrBroken
	}
	return nil
}

type key struct{}

// Bind returns a context that carries the fence, and ends when it breaks.
func (f *Fence) Bind(ctx context.Context) (context.Context, context.CancelFunc) {
	if f == nil {
		return context.WithCancel(ctx)
	}
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, key{}, f))
	stop := context.AfterFunc(f.broken, func() { cancel(ErrBroken) })
	return ctx, func() { stop(); cancel(nil) }
}

// Of returns the fence that a context carries, or nil.
func Of(ctx context.Context) *Fence {
	f, _ := ctx.Value(key{}).(*Fence)
	return f
}
