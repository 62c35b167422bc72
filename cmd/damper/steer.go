package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/server"
	"github.com/damperhq/damper/internal/state"
	"github.com/spf13/cobra"
)

// onOneStack makes cmd one that works through the API, on the stack that --stack names.
func (a *app) onOneStack(cmd *cobra.Command, run func(*cobra.Command, *api.Client, *state.Board) error) *cobra.Command {
	cmd.Args = cobra.NoArgs
	return a.overAPI(cmd, func(cmd *cobra.Command, client *api.Client) error {
		report, err := a.readStatus(cmd, client)
		if err != nil {
			return err
		}
		if len(a.stacks) == 1 {
			return run(cmd, client, report.Stacks[0])
		}
		var names []string
		for _, board := range report.Stacks {
			names = append(names, board.Stack)
		}
		return fmt.Errorf("name one stack with --stack; the state has: %s", cmp.Or(strings.Join(names, ", "), "none"))
	})
}

// tell prints a document, or else a line.
func (a *app) tell(cmd *cobra.Command, document any, format string, args ...any) error {
	out := a.printer(cmd.OutOrStdout())
	if a.json() {
		return out.JSON(document)
	}
	out.Say(format, args...)
	return nil
}

func (a *app) approveCommand() *cobra.Command {
	var plan string
	cmd := &cobra.Command{
		Use:   "approve --stack NAME [--plan ID]",
		Short: "Let the daemon make the changes that a stack is waiting with",
		Long: `Approve allows the plan that "damper status" shows as pending. If the plan changes, the approval lapses.
With --plan it fails unless the plan that waits is still the one that you read.`,
	}
	cmd.Flags().StringVar(&plan, "plan", "", "ID of the plan to approve, as status shows it (default: whichever waits)")
	return a.onOneStack(cmd, func(cmd *cobra.Command, client *api.Client, board *state.Board) error {
		if cmd.Flags().Changed("plan") && plan == "" {
			return errors.New(`--plan is empty; give it the ID that "damper status" shows`)
		}
		if board.Request == nil {
			return fmt.Errorf("stack %s is %s, and %w", board.Stack, board.Condition, state.ErrNothingToApprove)
		}
		plan = cmp.Or(plan, board.Request.Plan)
		if err := client.Post(cmd.Context(), api.StackPath(board.Stack)+"/approve", api.ApproveRequest{PlanID: plan}, &api.Summary{}); err != nil {
			return err
		}
		out := a.printer(cmd.OutOrStdout())
		if a.json() {
			return out.JSON(map[string]any{"stack": board.Stack, "plan": plan, "approved": board.Pending})
		}
		for _, change := range board.Pending {
			out.Say("approved: %s", change)
		}
		return nil
	})
}

func (a *app) suspendCommand() *cobra.Command {
	var reason, until string
	cmd := &cobra.Command{
		Use:     "suspend --stack NAME --reason TEXT [--until WHEN]",
		Short:   "Keep the daemon from changing a stack",
		Long:    "Suspend holds back commits and repairs. The daemon still plans, and reports drift. Calls that are under way finish.",
		Example: "  damper suspend --stack db --reason 'restoring a backup' --until 2h",
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why, for whoever finds the stack suspended")
	cmd.Flags().StringVar(&until, "until", "", "when to resume: a time from now such as 2h, or 2027-01-04T08:00:00+01:00 (default: never)")
	return a.onOneStack(cmd, func(cmd *cobra.Command, client *api.Client, board *state.Board) (err error) {
		request := api.SuspendRequest{Reason: reason}
		if cmd.Flags().Changed("until") {
			if request.Until, err = readUntil(until); err != nil {
				return err
			}
		}
		var summary api.Summary
		if err := client.Post(cmd.Context(), api.StackPath(board.Stack)+"/suspend", request, &summary); err != nil {
			return err
		}
		if summary.Suspension == nil {
			return a.tell(cmd, summary, "the suspension of stack %s has run out already", board.Stack)
		}
		return a.tell(cmd, summary, "stack %s is %s", board.Stack, summary.Suspension)
	})
}

// readUntil reads --until, a time that is yet to come.
func readUntil(text string) (time.Time, error) {
	at, err := time.Parse(time.RFC3339, text)
	if long, notLong := time.ParseDuration(text); notLong == nil {
		at, err = time.Now().Add(long), nil
	}
	if err != nil {
		return at, errors.New("--until takes a time from now, such as 90m or 48h, or one with its zone, such as 2027-01-04T08:00:00+01:00")
	}
	if !at.After(time.Now()) {
		return at, fmt.Errorf("--until %s is in the past", text)
	}
	return at, nil
}

func (a *app) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resume --stack NAME", Short: "End a stack's suspension"}
	return a.onOneStack(cmd, func(cmd *cobra.Command, client *api.Client, board *state.Board) error {
		var summary api.Summary
		if err := client.Post(cmd.Context(), api.StackPath(board.Stack)+"/resume", struct{}{}, &summary); err != nil {
			return err
		}
		return a.tell(cmd, summary, "stack %s is resumed", board.Stack)
	})
}

func (a *app) syncCommand() *cobra.Command {
	var wait bool
	cmd := &cobra.Command{
		Use:   "sync [--stack NAME] [--wait]",
		Short: "Have the daemon fetch, look for drift and try what has failed, now",
		Long: `Sync does at once what the daemon would do at its next interval. It overrides no suspension and approves nothing.
With --wait it shows the status once the stacks have come to rest, and fails unless they are all in sync.`,
		Example: "  git push && damper sync --wait --timeout 20m",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the outcome, for as long as --timeout")
	return a.overAPI(cmd, func(cmd *cobra.Command, client *api.Client) error {
		report, err := a.readStatus(cmd, client)
		if err != nil {
			return err
		}
		if !report.DaemonRunning {
			return fmt.Errorf("%w; damper apply works without one", api.ErrNoDaemon)
		}
		for _, board := range report.Stacks {
			if len(a.stacks) > 0 && !slices.ContainsFunc(report.Sources, func(s *api.Source) bool { return s.Origin == board.Origin }) {
				return fmt.Errorf("stack %s is from %s, which no daemon follows", board.Stack, board.Origin)
			}
		}
		if wait {
			return a.awaitSync(cmd, client)
		}
		var ticket api.Ticket
		if err := client.Post(cmd.Context(), "/sync", api.SyncRequest{Stacks: a.stacks}, &ticket); err != nil {
			return err
		}
		return a.tell(cmd, ticket, "The daemon has been asked to sync.")
	})
}

func (a *app) awaitSync(cmd *cobra.Command, client *api.Client) error {
	ctx, cancel := context.WithTimeout(cmd.Context(), a.timeout)
	defer cancel()
	outcome, err := client.Sync(ctx, a.stacks)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && err != nil {
		return fmt.Errorf("the stacks have not come to rest after %s; the daemon goes on", a.timeout)
	}
	if err != nil {
		return err
	}
	var faults []error
	for _, source := range outcome.Sources {
		if len(source.Problems) > 0 {
			faults = append(faults, fmt.Errorf("source %s has a problem", source.Origin))
		}
	}
	for _, stack := range outcome.Stacks {
		if stack.Condition != string(state.InSync) {
			faults = append(faults, fmt.Errorf("stack %s is %s", stack.Name, stack.Condition))
		}
	}
	var report server.Report
	if err = client.Get(cmd.Context(), "/status", &report); err == nil {
		err = a.showStatus(cmd, a.narrowed(report)) // a stack that the sync has removed is no fault
	}
	return errors.Join(append(faults, err)...)
}

func (a *app) historyCommand() *cobra.Command {
	var limit, before int
	cmd := &cobra.Command{
		Use:     "history [--stack NAME]",
		Short:   "Show who changed what, when and by which commit, and what has drifted",
		Example: "  damper history --stack web --verbose",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().IntVar(&limit, "limit", 30, "how many events to show, up to 500")
	cmd.Flags().IntVar(&before, "before", 0, "show the events before the one with this ID (default: the latest)")
	return a.overAPI(cmd, func(cmd *cobra.Command, client *api.Client) error {
		if len(a.stacks) > 1 {
			return errors.New("the history is of one stack, or of all")
		}
		query := url.Values{"stack": a.stacks, "limit": {strconv.Itoa(limit)}, "before": {strconv.Itoa(before)}}
		var history api.History
		if err := client.Get(cmd.Context(), "/history?"+query.Encode(), &history); err != nil {
			return err
		}
		if len(history.Events) == 0 && before == 0 { // the name may be a slip
			if _, err := a.readStatus(cmd, client); err != nil {
				return err
			}
		}
		out := a.printer(cmd.OutOrStdout())
		if a.json() {
			return out.JSON(history)
		}
		if history.More {
			a.printer(cmd.ErrOrStderr()).Say("For earlier events: --before %d", history.Events[len(history.Events)-1].ID)
		}
		out.History(history.Events)
		return nil
	})
}
