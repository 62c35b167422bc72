package main

import (
	"fmt"

	"github.com/damperhq/damper/internal/state"
	"github.com/spf13/cobra"
)

func (a *app) stateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "state", Short: "Back up or move the state, change its key, or reassign stacks", RunE: runSubcommand}
	cmd.AddCommand(&cobra.Command{
		Use:   "backup FILE",
		Short: "Write a copy of the database, even while the daemon runs",
		Args:  cobra.ExactArgs(1),
		RunE: a.withState(func(cmd *cobra.Command, store *state.Store, args []string) error {
			if err := store.Backup(cmd.Context(), args[0]); err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s. It opens only with the key in %s; keep a copy of that apart from it.\n", args[0], store.KeyFile())
			return nil
		}),
	}, &cobra.Command{
		Use:   "rotate-key",
		Short: "Encrypt the state with a new key",
		Args:  cobra.NoArgs,
		RunE: a.withState(func(cmd *cobra.Command, store *state.Store, _ []string) error {
			if err := store.RotateKey(cmd.Context()); err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "The new key is in %s. Earlier backups open only with the old one.\n", store.KeyFile())
			if store.Shared() {
				fmt.Fprintln(cmd.ErrOrStderr(), "Copy it to every other host before you start the daemons.")
			}
			return nil
		}),
	}, a.moveCommand(), a.reassignCommand())
	return cmd
}

// withState runs a command on a state that exists.
func (a *app) withState(run func(*cobra.Command, *state.Store, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		store, err := a.openState(cmd.Context(), false)
		if err != nil {
			return err
		}
		defer store.Close()
		return run(cmd, store, args)
	}
}
