// Package bot is the daemon's voice on a forge. It reviews the open pull requests,
// and says what has become of each commit of the branch.
package bot

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/damperhq/damper/internal/forge"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
)

// Forks says what review a pull request from a fork gets.
type Forks string

// The reviews of forks.
const (
	Offline Forks = "offline"
	Live    Forks = "live"
	Skip    Forks = "skip"
)

// Git is a git.Proposals.
type Git interface {
	Branch(ctx context.Context) (string, error)
	Merge(ctx context.Context, base, ref, head string) (*source.Revision, error)
	Between(ctx context.Context, old, latest string, limit int) ([]string, error)
}

// Options are the parts of a Bot.
type Options struct {
	Forge      *forge.Client
	Git        Git
	Reconciler *reconcile.Reconciler
	Forks      Forks
	Interval   time.Duration // between looks for pull requests
	Log        *slog.Logger
	// OnDuty, if set, says whether it falls to this daemon, of several, to speak.
	OnDuty func() bool
}

// Bot does one thing at a time, on the goroutine of Run. The daemon never waits for it.
type Bot struct {
	Options
	standing atomic.Pointer[reconcile.Standing]
	moved    chan struct{}

	ledger   *ledger // nil until it is read from the state
	reviews  map[int]*attempt
	troubles map[string]string // by job, the latest error that was logged
}

// New returns a Bot that does nothing until it hears of a revision.
func New(options Options) *Bot {
	return &Bot{Options: options, moved: make(chan struct{}, 1), reviews: map[int]*attempt{}, troubles: map[string]string{}}
}

// Hear is for reconcile.Daemon.Moved. It returns at once.
func (b *Bot) Hear(standing reconcile.Standing) {
	b.standing.Store(&standing)
	select {
	case b.moved <- struct{}{}:
	default:
	}
}

// Run returns when ctx ends.
func (b *Bot) Run(ctx context.Context) {
	ticks := time.NewTicker(b.Interval)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
			b.round(ctx)
		case <-b.moved:
			if b.troubles[marking] == "" && b.onDuty() { // a forge that is down is asked once an interval
				b.mark(ctx)
			}
		}
	}
}

// The jobs, as the log calls them.
const (
	marking = "mark the branch's commits"
	listing = "review pull requests"
)

func (b *Bot) round(ctx context.Context) {
	if b.standing.Load() != nil && b.onDuty() {
		b.mark(ctx)
		b.complain(ctx, listing, b.reviewAll(ctx))
	}
}

func (b *Bot) onDuty() bool {
	if b.OnDuty == nil || b.OnDuty() {
		return true
	}
	b.ledger = nil // another keeps it meanwhile
	return false
}

func (b *Bot) mark(ctx context.Context) { b.complain(ctx, marking, b.markCommits(ctx)) }

// complain logs an error when it is new, and when it has passed.
func (b *Bot) complain(ctx context.Context, job string, err error) {
	switch was := b.troubles[job]; {
	case ctx.Err() != nil:
	case err != nil && err.Error() != was:
		b.Log.Error("cannot "+job+"; stacks are not affected", "error", err)
		b.troubles[job] = err.Error()
	case err == nil && was != "":
		b.Log.Info("can " + job + " again")
		delete(b.troubles, job)
	}
}

func short(commit string) string { return fmt.Sprintf("%.8s", commit) }
