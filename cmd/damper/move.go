package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source/folder"
	"github.com/damperhq/damper/source/git"
	"github.com/spf13/cobra"
)

func (a *app) moveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "move URL",
		Short:   "Move the state from its folder to an empty PostgreSQL database",
		Example: "  damper state move --state /var/lib/damper postgres://damper@db.example.org/damper",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := a.statePath()
			switch {
			case err != nil:
				return err
			case state.IsURL(a.chosenState()):
				return errors.New("--state names the folder to move from; from PostgreSQL, write a damper state backup and move that")
			case !state.Exists(dir):
				return fmt.Errorf("there is no state in %s; is --state right?", dir)
			}
			if err := a.pinSignalURL(cmd.Context()); err != nil && !errors.Is(err, state.ErrMoved) {
				return err
			}
			moved, err := state.Move(cmd.Context(), dir, a.stateKeyFile(), args[0])
			if err != nil {
				return err
			}
			out := a.printer(cmd.ErrOrStderr())
			out.Say("The state is now in %s, and the one in %s no longer opens.", moved.To, dir)
			out.Say("Pass that URL as --state, and give every host a copy of %s as --state-key.", moved.KeyFile)
			return nil
		},
	}
}

// pinSignalURL keeps a URL that follows from this host's name from becoming another on the next host, which would replace servers.
func (a *app) pinSignalURL(ctx context.Context) error {
	store, err := a.openState(ctx, false)
	if err != nil {
		return err
	}
	defer store.Close()
	guests, _, err := guestFlags{}.resolve(ctx, store)
	if err != nil || !guests.Derived || guests.Listen == "" {
		return err
	}
	if guests.URL, err = guests.baseURL(); err != nil {
		return err
	}
	guests.Derived = false
	return store.Remember(ctx, guestSetting, guests)
}

func (a *app) reassignCommand() *cobra.Command {
	var from, to string
	cmd := &cobra.Command{
		Use:   "reassign (--stack NAME | --from REPO) --to REPO",
		Short: "Give stacks to another repository, or follow a repository to a new URL",
		Long: `Reassign changes which repository a stack belongs to, and nothing in the cloud.
Until that repository declares the stack, it is repaired against its last good revision, and never pruned.`,
		Args: cobra.NoArgs,
		RunE: a.withState(func(cmd *cobra.Command, store *state.Store, _ []string) error {
			stacks, err := a.stacksFrom(cmd, store, from)
			origin, originErr := originOf(to)
			if err := errors.Join(err, originErr); err != nil {
				return err
			}
			out := a.printer(cmd.ErrOrStderr())
			r := &reconcile.Reconciler{Store: store, Events: func(e reconcile.Event) { out.Say("Waiting for the pass over %s to end.", e.Stack) }}
			for _, stack := range stacks {
				if err := r.Reassign(cmd.Context(), stack.Name, origin); err != nil {
					return err
				}
				out.Say("Stack %s now belongs to %s.", stack.Name, origin)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&from, "from", "", "take every stack of this repository")
	cmd.Flags().StringVar(&to, "to", "", "the repository, as the daemon's --repo names it")
	_ = cmd.MarkFlagRequired("to") // it fails only for a flag that does not exist
	return cmd
}

// stacksFrom returns the stacks that --stack names, or else all those of a repository.
func (a *app) stacksFrom(cmd *cobra.Command, store *state.Store, from string) ([]*state.Stack, error) {
	if (from == "") == (len(a.stacks) == 0) {
		return nil, errors.New("say which stacks, with either --stack or --from")
	}
	all, err := store.Stacks(cmd.Context())
	if err != nil {
		return nil, err
	}
	var names, origins []string
	for _, stack := range all {
		names, origins = append(names, stack.Name), append(origins, stack.Origin)
	}
	for _, name := range a.stacks {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("the state in %s has no stack %q%s", store, name, diag.Suggest(name, names))
		}
	}
	if from != "" && !slices.Contains(origins, from) { // as the state spells it, it need not exist any more
		if from, err = originOf(from); err != nil {
			return nil, err
		}
		if !slices.Contains(origins, from) {
			return nil, fmt.Errorf("no stack belongs to %s%s", from, diag.Suggest(from, origins))
		}
	}
	return slices.DeleteFunc(all, func(s *state.Stack) bool {
		return !slices.Contains(a.stacks, s.Name) && (from == "" || s.Origin != from)
	}), nil
}

// originOf returns the name by which a daemon would know a repository.
func originOf(repo string) (string, error) {
	if info, err := os.Stat(repo); err != nil || !info.IsDir() || git.IsRepository(repo) {
		return git.Origin(repo)
	}
	opened, err := folder.Open(repo)
	if err != nil {
		return "", err
	}
	return opened.Origin(), nil
}
