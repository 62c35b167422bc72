package policy

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"
)

// The judging of one stack may take timeLimit, and timePerResource for each of its resources.
const timeLimit, timePerResource = 10 * time.Second, 10 * time.Millisecond

// Meanwhile the heap may grow by memoryLimit, and by memoryPerResource for each resource.
const memoryLimit, memoryPerResource = 512 << 20, 128 << 10

const memoryPoll = 10 * time.Millisecond

var errInterrupted = errors.New("it was interrupted")

// limited returns a context that ends once rules have used the time or the memory that so many resources allow.
func limited(ctx context.Context, resources int) (context.Context, context.CancelFunc) {
	allowed := timeLimit + time.Duration(resources)*timePerResource
	ctx, cancel := context.WithTimeoutCause(ctx, allowed, limitError(fmt.Sprintf("the rules take longer than the limit of %s", allowed)))
	ctx, stop := context.WithCancelCause(ctx)
	go watchHeap(ctx, heapSize(), memoryLimit+uint64(resources)*memoryPerResource, stop)
	return ctx, cancel
}

type limitError string

func (e limitError) Error() string { return string(e) }

// whyEnded returns the limit that ended ctx, if one did.
func whyEnded(ctx context.Context) error {
	if limit, ok := errors.AsType[limitError](context.Cause(ctx)); ok {
		return limit
	}
	return errInterrupted
}

// watchHeap looks at the whole process, since OPA does not count what one evaluation holds.
func watchHeap(ctx context.Context, start, allowed uint64, stop context.CancelCauseFunc) {
	poll := time.NewTicker(memoryPoll)
	defer poll.Stop()
	for ceiling := start + allowed; ; {
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
		}
		if heapSize() <= ceiling {
			continue
		}
		runtime.GC() // garbage does not count
		live := heapSize()
		if live > start+allowed {
			stop(limitError(fmt.Sprintf("the rules need more than the limit of %d MiB of memory", allowed>>20)))
			return
		}
		ceiling = max(start+allowed, live+allowed/2) // so that a heap just below the limit is not collected at every poll
	}
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
