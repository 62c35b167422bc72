package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/reconcile"
	"github.com/spf13/cobra"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show how each stack is doing",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			store, err := a.openState(cmd.Context(), false)
			if err != nil {
				return err
			}
			defer store.Close()
			statuses, err := a.statuses(cmd, store)
			if err != nil {
				return err
			}
			followed, err := reconcile.Followed(cmd.Context(), store)
			if err != nil {
				return err
			}
			out := a.printer(cmd.OutOrStdout())
			if a.json() {
				return out.JSON(map[string]any{"daemon_running": store.DaemonRunning(), "sources": followed, "stacks": statuses})
			}
			out.Statuses(statuses, time.Now())
			for _, source := range followed {
				out.Source(source)
			}
			if !store.DaemonRunning() {
				a.printer(cmd.ErrOrStderr()).Say("No daemon runs on this state, so this is how the last passes ended.")
			}
			return nil
		},
	}
}

func (a *app) statuses(cmd *cobra.Command, store *state.Store) ([]*state.Status, error) {
	all, err := store.Statuses(cmd.Context())
	chosen, names := []*state.Status{}, []string{}
	for _, status := range all {
		if names = append(names, status.Stack); len(a.stacks) == 0 || slices.Contains(a.stacks, status.Stack) {
			status.Problems, status.Pending = append([]string{}, status.Problems...), append([]string{}, status.Pending...) // lists, never null
			chosen = append(chosen, status)
		}
	}
	for _, name := range a.stacks {
		if err == nil && !slices.Contains(names, name) {
			err = fmt.Errorf("the state in %s has no stack %q%s", store, name, diag.Suggest(name, names))
		}
	}
	return chosen, err
}

func (a *app) approveCommand() *cobra.Command {
	var plan string
	cmd := &cobra.Command{
		Use:   "approve --stack NAME [--plan ID]",
		Short: "Let the daemon make the changes that a stack is waiting with",
		Long: `Approve allows the plan that "damper status" shows as pending. If the plan changes, the approval lapses.
With --plan it fails unless the plan that waits is still the one that you read.`,
		Args: cobra.NoArgs,
		RunE: a.withStack(func(cmd *cobra.Command, store *state.Store, stack *state.Stack) error {
			if cmd.Flags().Changed("plan") && plan == "" {
				return errors.New(`--plan is empty; give it the ID that "damper status" shows`)
			}
			status, err := store.ApprovePlan(cmd.Context(), stack.Name, plan, "")
			if err != nil {
				return err
			}
			out := a.printer(cmd.OutOrStdout())
			if a.json() {
				return out.JSON(map[string]any{"stack": stack.Name, "plan": status.Request.Plan, "approved": status.Pending})
			}
			for _, change := range status.Pending {
				out.Say("approved: %s", change)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&plan, "plan", "", "ID of the plan to approve, as status shows it (default: whichever waits)")
	return cmd
}

func (a *app) outputCommand() *cobra.Command {
	var showSecrets bool
	cmd := &cobra.Command{
		Use:   "output --stack NAME",
		Short: "Show the outputs of a stack",
		Args:  cobra.NoArgs,
		RunE: a.withStack(func(cmd *cobra.Command, _ *state.Store, stack *state.Stack) error {
			outputs := value.Value(stack.Outputs)
			if outputs.IsNull() {
				return fmt.Errorf("stack %s has no outputs until it has been built in full", stack.Name)
			}
			if showSecrets {
				outputs = outputs.Reveal()
			}
			out := a.printer(cmd.OutOrStdout())
			if a.json() {
				return out.JSON(outputs)
			}
			out.Outputs(outputs)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&showSecrets, "show-secrets", false, "show secret values in the clear")
	return cmd
}
