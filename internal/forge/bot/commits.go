package bot

import (
	"context"
	"fmt"
	"slices"

	"github.com/damperhq/damper/internal/forge"
)

const (
	ledgerSetting = "forge"
	applyTopic    = "apply"
	// maxOvertaken bounds the earlier commits that get the outcome of a later one.
	maxOvertaken = 20
)

// ledger is what the forge has been told. It is kept in the state, so that a restart repeats nothing.
type ledger struct {
	Revision string  `json:"revision"`
	Outcome  outcome `json:"outcome"`
	// Overtaken are the commits that the branch left behind before they had a final outcome, newest first.
	Overtaken []string `json:"overtaken,omitempty"`
}

// markCommits tells the forge of the newest revision's outcome, if that is news.
func (b *Bot) markCommits(ctx context.Context) error {
	standing := b.standing.Load()
	setting := ledgerSetting + " " + standing.Checkout.Origin
	if b.ledger == nil {
		var stored ledger
		if err := b.Reconciler.Store.Setting(ctx, setting, &stored); err != nil {
			return err
		}
		b.ledger = &stored
	}
	was, now := *b.ledger, ledger{standing.Checkout.Revision, outcomeOf(standing), b.ledger.Overtaken}
	if now.Revision == was.Revision && !was.Outcome.yieldsTo(now.Outcome) {
		return nil
	}
	branch, err := b.Git.Branch(ctx)
	if err != nil {
		return err
	}
	if now.Revision != was.Revision && was.Revision != "" {
		if now.Overtaken, err = b.overtaken(ctx, was, now.Revision); err != nil {
			return err
		}
	}
	if now.Outcome.final() {
		// The oldest goes first, since several commits may belong to one pull request.
		for _, commit := range slices.Backward(now.Overtaken) {
			if err := b.tell(ctx, branch, commit, now); err != nil && !forge.IsRefusal(err) { // it may be gone
				return err
			}
		}
		now.Overtaken = nil
	}
	if err := b.tell(ctx, branch, now.Revision, now); err != nil {
		return err
	}
	b.ledger = &now
	b.Log.Info("marked the commit", "revision", short(now.Revision), "status", now.Outcome.String())
	return b.Reconciler.Store.Remember(ctx, setting, now)
}

func (b *Bot) overtaken(ctx context.Context, was ledger, latest string) ([]string, error) {
	commits, err := b.Git.Between(ctx, was.Revision, latest, maxOvertaken)
	if !was.Outcome.final() {
		commits = append(commits, was.Revision)
	}
	commits = append(commits, was.Overtaken...)
	return commits[:min(len(commits), maxOvertaken)], err
}

// tell gives a commit, and the pull requests that brought it, the outcome of a revision that includes it.
func (b *Bot) tell(ctx context.Context, branch, commit string, of ledger) error {
	status := forge.Status{State: of.Outcome.State, Description: of.Outcome.String()}
	if commit != of.Revision {
		status.Description = "Overtaken by " + short(of.Revision) + ". " + status.Description
	}
	if err := b.Forge.SetStatus(ctx, forge.Commit{ID: commit, Ref: branch}, applyTopic, status); err != nil {
		return err
	}
	pulls, err := b.Forge.MergedBy(ctx, commit, branch)
	for i := 0; err == nil && i < len(pulls); i++ {
		err = b.Forge.Note(ctx, pulls[i].Number, fmt.Sprintf("> **Merged. %s** (commit %s). The review below is from before the merge.", of.Outcome.Words, short(of.Revision)))
	}
	if forge.IsRefusal(err) { // such as by a conversation that is locked
		b.Log.Warn("cannot add the outcome to the pull request's comment", "revision", short(commit), "error", err)
		return nil
	}
	return err
}
