package main

import (
	"context"
	"errors"
	"slices"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/report"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
	"github.com/spf13/cobra"
)

func (a *app) planCommand() *cobra.Command {
	var one templateFlags
	var guests guestFlags
	var exitCode bool
	cmd := &cobra.Command{
		Use:     "plan [DIR]",
		Short:   "Show what would change; write nothing",
		Example: "  damper plan\n  damper plan -t cluster.yaml --parameter size=5 --stack cluster",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			w, err := a.openDeclared(one, dirs)
			if err != nil {
				return err
			}
			reconciler, err := a.onlooker(cmd.Context(), guests)
			if err != nil {
				return err
			}
			if reconciler.Store != nil {
				defer reconciler.Store.Close()
			}
			review, err := a.examine(cmd, reconciler, w, true)
			if err != nil {
				return err
			}
			var o outcome
			o.add(w, review)
			if err = a.conclude(cmd, o); err == nil && exitCode && slices.ContainsFunc(review.Stacks, func(s *reconcile.StackReview) bool { return len(s.Changes) > 0 }) {
				return exitChanges
			}
			return err
		},
	}
	one.register(cmd)
	a.registerReview(cmd)
	guests.register(cmd)
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with status 2 when there are changes")
	return cmd
}

// openDeclared opens a workspace that has to say what its stacks are.
func (a *app) openDeclared(one templateFlags, dirs []string) (*workspace, error) {
	w, err := one.open(dirs, request{stacks: a.stacks, revision: a.review.head, private: a.private()})
	if err == nil && w.isEmpty() && a.review.base == "" {
		return nil, w.errEmpty()
	}
	return w, err
}

// onlooker returns a reconciler that can plan, and makes no state where there is none.
func (a *app) onlooker(ctx context.Context, guests guestFlags) (*reconcile.Reconciler, error) {
	store, err := a.openState(ctx, false)
	if errors.Is(err, errNoState) {
		return a.reconciler(nil, nil), nil
	}
	if err != nil {
		return nil, err
	}
	url, err := guests.foreseenURL(ctx, store)
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return a.reconciler(store, guest.New(store, url)), nil
}

// standInForSource lets the plan of a clone show the stacks that the daemon would prune if it were pushed.
// A clone is known by a stack that the daemon has from the same damper.yaml.
func (w *workspace) standInForSource(ctx context.Context, store *state.Store) error {
	if store == nil || w.Origin != w.root { // a part of a repository says nothing about the rest
		return nil
	}
	followed, err := store.Sources(ctx)
	if len(followed) == 0 {
		return err
	}
	recorded, err := store.Stacks(ctx)
	for _, stack := range recorded {
		same := func(declared *source.Stack) bool {
			return declared.Name == stack.Name && declared.Pos.File == stack.Manifest
		}
		from := func(s *state.SourceStatus) bool { return s.Origin == stack.Origin }
		if slices.ContainsFunc(followed, from) && slices.ContainsFunc(w.Stacks, same) {
			w.Origin = stack.Origin
		}
	}
	return err
}

func (a *app) findings(cmd *cobra.Command, w *workspace, results []*reconcile.Result) []policy.Finding {
	return a.diagnostics(cmd, w, results).Locate(reconcile.Findings(results, w.Err, false))
}

func (a *app) diagnostics(cmd *cobra.Command, w *workspace, results []*reconcile.Result) *report.Printer {
	printer := a.printer(cmd.ErrOrStderr())
	printer.Path, printer.NamesStacks = w.display, len(results) > 1
	return printer
}

func hasChanges(results []*reconcile.Result) bool {
	return slices.ContainsFunc(results, func(r *reconcile.Result) bool { return len(r.Pending) > 0 })
}
