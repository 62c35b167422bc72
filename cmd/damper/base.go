package main

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/git"
)

// history opens the git repository that a workspace lies in.
func (w *workspace) history() (*git.History, error) {
	if !git.IsRepository(w.root) {
		return nil, fmt.Errorf("--base and --head need a git repository, and %s is not in one", w.Origin)
	}
	return git.OpenHistory(w.root)
}

// at returns the same part of the repository as it is in a revision.
func (w *workspace) at(revision *source.Revision) (*workspace, error) {
	other := &workspace{Checkout: &reconcile.Checkout{FS: revision.FS, Origin: w.Origin, Revision: revision.ID}, root: w.root, request: w.request}
	return other, other.load()
}

// compare reviews what has changed since the head left the base. The rules are those of the base's
// newest commit, so that branching off before a rule was made is no way around it.
func (a *app) compare(ctx context.Context, reconciler *reconcile.Reconciler, head *workspace, live bool) (*reconcile.Review, error) {
	history, err := head.history()
	if err != nil {
		return nil, err
	}
	fork, err := history.MergeBase(a.review.base, cmp.Or(a.review.head, "HEAD"))
	if err != nil {
		return nil, fmt.Errorf("--base: %w", err)
	}
	tip, err := history.Revision(a.review.base)
	if err != nil {
		return nil, err
	}
	base, err := head.at(fork)
	if err != nil {
		return nil, err
	}
	base.widenTo(head)
	law := &reconcile.Checkout{Repository: source.Load(tip.FS), FS: tip.FS}
	if _, err := fs.Stat(tip.FS, base.PolicyDir); err == nil {
		law.PolicyDir = base.PolicyDir
	}
	if base.isEmpty() && head.isEmpty() {
		return nil, head.errEmpty()
	}
	if live {
		if err := cmp.Or(head.standInForSource(ctx, reconciler.Store), base.standInForSource(ctx, reconciler.Store)); err != nil {
			return nil, err
		}
		if base.Origin != base.root && !base.loose { // the base may be all that tells whose clone this is
			head.Origin = base.Origin
		}
		base.Origin = head.Origin
	}
	return reconciler.Review(ctx, base.Checkout, head.Checkout, reconcile.ReviewOptions{Live: live, Only: scope(base, head), Law: law})
}

// widenTo takes in the whole repository if the head has a stack that was declared elsewhere in it.
// Otherwise moving a damper.yaml would make its stacks look new, and hide what they lose.
func (w *workspace) widenTo(head *workspace) {
	if head.loose {
		return
	}
	names := func(stacks []*source.Stack) (all []string) {
		for _, stack := range stacks {
			all = append(all, stack.Name)
		}
		return all
	}
	var had []string
	if !w.loose {
		had = names(w.Stacks)
	}
	whole, has := source.Load(w.FS), names(head.Stacks)
	if !slices.ContainsFunc(whole.Stacks, func(s *source.Stack) bool { return slices.Contains(has, s.Name) && !slices.Contains(had, s.Name) }) {
		return
	}
	if len(w.only) == 0 {
		w.only = had
	}
	if len(head.only) == 0 {
		head.only = has
	}
	w.Repository, w.AllowUnset, w.loose = whole, false, false
	if len(w.only) == 0 {
		w.only = head.only
	}
}

// scope names the stacks that either revision keeps to, or none if neither does.
func scope(base, head *workspace) (names []string) {
	if len(head.request.stacks) > 0 || len(base.only)+len(head.only) == 0 {
		return head.only
	}
	for _, w := range []*workspace{base, head} {
		for _, stack := range w.Stacks {
			if len(w.only) == 0 || slices.Contains(w.only, stack.Name) {
				names = append(names, stack.Name)
			}
		}
	}
	return names
}
