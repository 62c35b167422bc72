package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/server"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
	"github.com/spf13/cobra"
)

func (a *app) applyCommand() *cobra.Command {
	var one templateFlags
	var job job
	cmd := &cobra.Command{
		Use:     "apply [DIR]",
		Short:   "Converge once",
		Example: "  damper apply\n  damper apply -t cluster.yaml -e prod.yaml --stack cluster --yes",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) (err error) {
			if job.workspace, err = a.openDeclared(one, dirs); err != nil {
				return err
			}
			job.FS = source.Record(job.FS) // what is applied is what was shown, whatever is saved meanwhile
			store, err := a.openState(cmd.Context(), true)
			if err != nil {
				return err
			}
			defer store.Close()
			if err := a.guardNames(cmd.Context(), store, job.workspace); err != nil {
				return err
			}
			job.each = func(r *reconcile.Reconciler, only []string, do stackFunc) ([]*reconcile.Result, error) {
				return r.Each(cmd.Context(), job.Checkout, only, do)
			}
			return a.carryOut(cmd, store, job)
		},
	}
	one.register(cmd)
	job.register(cmd)
	return cmd
}

func (a *app) destroyCommand() *cobra.Command {
	job := job{workspace: &workspace{Checkout: &reconcile.Checkout{Repository: &source.Repository{}}}}
	cmd := &cobra.Command{
		Use:   "destroy --stack NAME",
		Short: "Remove a stack, from its record alone",
		Args:  cobra.NoArgs,
		RunE: a.withStack(func(cmd *cobra.Command, store *state.Store, stack *state.Stack) error {
			job.each = func(r *reconcile.Reconciler, _ []string, do stackFunc) ([]*reconcile.Result, error) {
				users, err := r.Dependants(cmd.Context(), stack.Name)
				if len(users) > 0 {
					return nil, fmt.Errorf("destroy %s first, which depends on %s", strings.Join(users, " and "), stack.Name)
				}
				removal, removalErr := r.Removal(cmd.Context(), stack.Name)
				if err := errors.Join(err, removalErr); err != nil {
					return nil, err
				}
				return []*reconcile.Result{do(removal)}, nil
			}
			if store.DaemonRunning() {
				a.printer(cmd.ErrOrStderr()).Say("A daemon runs on this state. It will build %s again if its repository still declares it.", stack.Name)
			}
			return a.carryOut(cmd, store, job)
		}),
	}
	job.register(cmd)
	return cmd
}

type stackFunc = func(*reconcile.Desired) *reconcile.Result

// job is what apply and destroy have in common: plan, show, ask, converge.
type job struct {
	*workspace
	guests guestFlags
	yes    bool
	each   func(r *reconcile.Reconciler, only []string, do stackFunc) ([]*reconcile.Result, error)
}

func (j *job) register(cmd *cobra.Command) {
	j.guests.register(cmd)
	cmd.Flags().BoolVarP(&j.yes, "yes", "y", false, "skip the question, and approve destructive steps")
}

func (a *app) carryOut(cmd *cobra.Command, store *state.Store, job job) error {
	ctx := cmd.Context()
	guests, err := job.guests.serve(ctx, store, true)
	if err != nil {
		return err
	}
	defer guests.close()
	scripts := a.startScripts(cmd, store, false)
	defer scripts.Close()
	reconciler := a.reconciler(store, guests.hub)
	reconciler.Deaf, reconciler.Wary = guests.deaf, true

	plans, err := job.each(reconciler, job.only, func(d *reconcile.Desired) *reconcile.Result { return reconciler.Plan(ctx, d) })
	if err != nil {
		return err
	}
	// One bad stack holds up only those that depend on it.
	var sound, unsound []*reconcile.Result
	for _, result := range plans {
		if result.Refused() || result.Plan == nil {
			unsound = append(unsound, result)
		} else {
			sound = append(sound, result)
		}
	}
	if len(sound) == 0 {
		return a.showUnsound(cmd, job.workspace, plans)
	}
	if err := a.confirm(cmd, job, sound, unsound); err != nil {
		return err
	}

	var names []string
	for _, result := range sound {
		names = append(names, result.Stack)
	}
	progress := a.diagnostics(cmd, job.workspace, plans).Progress()
	reconciler.Events = progress.Event
	results, err := job.each(reconciler, names, func(d *reconcile.Desired) *reconcile.Result {
		shown := sound[slices.Index(names, d.Name)]
		return reconciler.Apply(ctx, d, reconcile.Options{Actor: server.Me().Actor(), Approves: func(key string) bool { return job.yes || slices.Contains(shown.Request, key) }})
	})
	progress.Close()
	if err != nil {
		return err
	}
	return a.showOutcome(cmd, job.workspace, results, unsound)
}

// showUnsound ends an apply in which no stack can go ahead. It fails if anything stands in their way.
func (a *app) showUnsound(cmd *cobra.Command, w *workspace, results []*reconcile.Result) error {
	out, findings := a.printer(cmd.OutOrStdout()), a.findings(cmd, w, results)
	if a.json() {
		return errors.Join(out.PlansJSON(results, findings, true), a.verdict(findings))
	}
	if len(results) > 0 || w.Err == nil {
		out.Plans(results)
	}
	a.diagnostics(cmd, w, results).Findings(findings)
	return a.verdict(findings)
}

// confirm shows the plans, and asks whether to go on.
func (a *app) confirm(cmd *cobra.Command, job job, sound, unsound []*reconcile.Result) error {
	if hasChanges(sound) || len(unsound) == 0 {
		a.commentary(cmd).Plans(sound)
	}
	if job.yes || !hasChanges(sound) {
		return nil
	}
	plans := slices.Concat(sound, unsound)
	a.diagnostics(cmd, job.workspace, plans).Findings(a.findings(cmd, job.workspace, plans))
	return ask(cmd)
}

// ask fails unless the answer is yes.
func ask(cmd *cobra.Command) error {
	fmt.Fprint(cmd.ErrOrStderr(), "\nGo ahead? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-cmd.Context().Done():
	}
	fmt.Fprintln(cmd.ErrOrStderr())
	return errors.New("nothing was changed; answer yes, or pass --yes")
}

func (a *app) showOutcome(cmd *cobra.Command, w *workspace, results, unsound []*reconcile.Result) error {
	if cmd.Context().Err() != nil {
		return errors.New("interrupted; all that was done is recorded, and the same command carries on from there")
	}
	all := slices.Concat(results, unsound)
	out, log, findings := a.printer(cmd.OutOrStdout()), a.diagnostics(cmd, w, all), a.findings(cmd, w, all)
	err := a.verdict(findings)
	if a.json() {
		err = errors.Join(out.PlansJSON(all, findings, true), err)
	} else {
		log.Findings(findings)
		if slices.ContainsFunc(results, func(r *reconcile.Result) bool { return len(r.Made)+len(r.Pending) > 0 }) {
			out.Outcome(results)
		}
	}
	for _, result := range results {
		switch result.Condition {
		case state.AwaitsApproval:
			log.Say("Stack %s has come to need steps that the plan did not show. Apply again to see them.", result.Stack)
			err = exitFailure
		case state.OutOfSync:
			log.Say("Stack %s was left as it is, since its mode is observe.", result.Stack)
		}
	}
	return err
}

// guardNames keeps two projects that share the default state from taking over each other's stacks by a common name.
func (a *app) guardNames(ctx context.Context, store *state.Store, w *workspace) error {
	if a.chosenState() != "" || len(a.stacks) > 0 {
		return nil
	}
	for _, stack := range w.Stacks {
		if recorded, err := store.Stack(ctx, stack.Name); err == nil && recorded.Origin != "" && recorded.Origin != w.Origin {
			return fmt.Errorf("stack %s was applied from %s; pass --stack %[1]s if this is the same stack, or else give it another name or --state",
				stack.Name, recorded.Origin)
		}
	}
	return nil
}
