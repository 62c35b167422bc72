package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/server"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/spf13/cobra"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show how each stack is doing", Args: cobra.NoArgs}
	return a.overAPI(cmd, func(cmd *cobra.Command, client *api.Client) error {
		report, err := a.readStatus(cmd, client)
		if err != nil {
			return err
		}
		err = a.showStatus(cmd, report)
		if !report.DaemonRunning && !a.json() {
			a.printer(cmd.ErrOrStderr()).Say("No daemon runs on this state, so this is how the last passes ended.")
		}
		if len(report.Daemons) > 0 && !a.json() {
			a.printer(cmd.ErrOrStderr()).Say("Daemons: %s.", strings.Join(report.Daemons, ", "))
		}
		return err
	})
}

// readStatus returns the status of the stacks that --stack names, or of all.
func (a *app) readStatus(cmd *cobra.Command, client *api.Client) (report server.Report, err error) {
	if err := client.Get(cmd.Context(), "/status", &report); err != nil {
		return report, err
	}
	var names []string
	for _, board := range report.Stacks {
		names = append(names, board.Stack)
	}
	for _, name := range a.stacks {
		if !slices.Contains(names, name) {
			return report, fmt.Errorf("the state has no stack %q%s", name, diag.Suggest(name, names))
		}
	}
	return a.narrowed(report), nil
}

func (a *app) narrowed(report server.Report) server.Report {
	report.Stacks = slices.DeleteFunc(report.Stacks, func(board *state.Board) bool {
		return len(a.stacks) > 0 && !slices.Contains(a.stacks, board.Stack)
	})
	return report
}

func (a *app) showStatus(cmd *cobra.Command, report server.Report) error {
	out := a.printer(cmd.OutOrStdout())
	if a.json() {
		return out.JSON(report)
	}
	out.Statuses(report.Stacks, time.Now())
	for _, source := range report.Sources {
		out.Source(source)
	}
	return nil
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
