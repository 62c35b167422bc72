package bot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/forge"
	"github.com/damperhq/damper/internal/report"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source/git"
	"github.com/go-git/go-git/v5/plumbing"
)

const (
	reviewsPerRound = 10
	reviewTimeout   = 10 * time.Minute
	longestRest     = 30 * time.Minute
	// underway, a folder beside the state, names the commit that is being reviewed.
	underway = "reviewing"
)

// attempt is the latest review of a pull request.
type attempt struct {
	head, base string
	outcome    outcome // of the base, since a live plan changes with what has been applied
	at         time.Time
	rest       time.Duration // before it is tried again; zero if it is done
}

// due does not chase a base that is still being applied.
func (a *attempt) due(now attempt) bool {
	return a == nil || a.head != now.head || a.rest > 0 && time.Since(a.at) >= a.rest ||
		now.outcome != applying && (a.base != now.base || a.outcome.yieldsTo(now.outcome))
}

func (b *Bot) reviewAll(ctx context.Context) error {
	standing := b.standing.Load()
	branch, err := b.Git.Branch(ctx)
	if err != nil {
		return err
	}
	pulls, err := b.Forge.Open(ctx, branch)
	if err != nil {
		return err
	}
	maps.DeleteFunc(b.reviews, func(number int, _ *attempt) bool {
		return !slices.ContainsFunc(pulls, func(p forge.PullRequest) bool { return p.Number == number })
	})
	wanted := func(p forge.PullRequest) attempt {
		return attempt{head: p.Head, base: standing.Checkout.Revision, outcome: outcomeOf(standing)}
	}
	pulls = slices.DeleteFunc(pulls, func(p forge.PullRequest) bool {
		return p.Fork && b.Forks == Skip || !b.reviews[p.Number].due(wanted(p))
	})
	slices.SortStableFunc(pulls, b.byTurn)

	for _, pull := range pulls[:min(len(pulls), reviewsPerRound)] {
		if b.standing.Load().Checkout != standing.Checkout { // it may be the one that was merged
			return nil
		}
		next := wanted(pull)
		if err := b.review(ctx, standing.Checkout, pull); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			if next.rest = b.Interval; b.reviews[pull.Number] != nil {
				next.rest = min(max(2*b.reviews[pull.Number].rest, b.Interval), longestRest)
			}
			b.Log.Error("cannot review a pull request", "number", pull.Number, "retry_in", next.rest.String(), "error", err)
		}
		next.at, b.reviews[pull.Number] = time.Now(), &next
		b.mark(ctx)
	}
	return nil
}

// byTurn lets those go first that have waited longest, and keeps a flood from forks behind the team's own.
func (b *Bot) byTurn(x, y forge.PullRequest) int {
	switch {
	case x.Fork && !y.Fork:
		return 1
	case y.Fork && !x.Fork:
		return -1
	}
	last := func(p forge.PullRequest) (at time.Time) {
		if a := b.reviews[p.Number]; a != nil && a.head == p.Head {
			at = a.at
		}
		return at
	}
	return last(x).Compare(last(y))
}

var (
	errCloud   = errors.New("the cloud or the state could not be read")
	errStopped = errors.New("the daemon died while it reviewed this commit; push another to try again")
)

// review fails if it is worth trying again.
func (b *Bot) review(ctx context.Context, base *reconcile.Checkout, pull forge.PullRequest) error {
	live := !pull.Fork || b.Forks == Live
	review, err := b.examine(ctx, base, pull, live)
	_, unmergeable := errors.AsType[git.Unmergeable](err)
	switch {
	case errors.Is(err, git.ErrMerged): // the forge has yet to say so
		return nil
	case unmergeable || errors.Is(err, reconcile.ErrLargeProposal) || errors.Is(err, errStopped):
		b.Log.Warn("a pull request gets no review", "number", pull.Number, "reason", err)
		// An indented line is code, whatever a file is called.
		text := fmt.Sprintf("### Damper cannot review commit %s\n\n    %.300s\n", short(pull.Head), fmt.Sprintf("%q", err))
		return b.Forge.Verdict(ctx, pull, text, forge.Status{State: forge.Failure, Description: "Not reviewed: " + err.Error()})
	case err != nil:
		return err
	}

	var remark string
	if live && !review.Live {
		remark = "\n\nThere is no live plan, since this change names a cloud or a stack that its base does not use."
	}
	status := forge.StatusOf(review.Failed(), report.Summary(review))
	if err := b.Forge.Verdict(ctx, pull, report.Markdown(review, b.Forge.CommentLimit()-len(remark))+remark, status); err != nil {
		return err
	}
	b.Log.Info("reviewed a pull request", "number", pull.Number, "head", short(pull.Head), "live", review.Live, "result", status.Description)
	if slices.ContainsFunc(review.Findings, func(f reconcile.Finding) bool { return f.Rule == reconcile.FailureRule }) {
		return errCloud
	}
	return nil
}

// examine leaves a trace while it runs, so that a commit which kills the daemon does so only once.
func (b *Bot) examine(ctx context.Context, base *reconcile.Checkout, pull forge.PullRequest, live bool) (*reconcile.Review, error) {
	trace := filepath.Join(b.Reconciler.Store.Dir(), underway, plumbing.NewHash(pull.Head).String())
	if _, err := os.Stat(trace); err == nil {
		return nil, errStopped
	}
	if err := os.MkdirAll(trace, 0o700); err != nil {
		return nil, err
	}
	review, err := b.merge(ctx, base, pull, live)
	return review, errors.Join(err, os.Remove(trace)) // not deferred, since a panic has to leave it
}

func (b *Bot) merge(ctx context.Context, base *reconcile.Checkout, pull forge.PullRequest, live bool) (*reconcile.Review, error) {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	merged, err := b.Git.Merge(ctx, base.Revision, pull.Ref, pull.Head)
	if err != nil {
		return nil, err
	}
	return b.Reconciler.ReviewProposal(ctx, base, merged, live)
}
