package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/supervise"
	"github.com/damperhq/damper/reconcile"
	"github.com/spf13/cobra"
)

// checkedPart is a part that can find the faults of its settings without starting.
type checkedPart interface{ check() error }

func (a *app) runCommand() *cobra.Command {
	cmd, f := a.daemonCommand()
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		hangups := make(chan os.Signal, 1)
		signal.Notify(hangups, syscall.SIGHUP)
		defer signal.Stop(hangups)
		var refusal atomic.Pointer[error]
		supervisor := &supervise.Supervisor{Hangups: hangups, Log: a.logger(cmd), Reloaded: func(err error) { refusal.Store(&err) }}
		supervisor.Load = func() (supervise.Daemon, error) { return a.reload(os.Args[1:], &refusal) }
		return supervisor.Run(cmd.Context(), a.daemon(cmd, f, &refusal))
	}
	return cmd
}

// daemon takes the outcome of the latest reload, for the status line.
func (a *app) daemon(cmd *cobra.Command, f *runFlags, refusal *atomic.Pointer[error]) supervise.Daemon {
	return func(ctx context.Context, ready func()) error {
		cmd.SetContext(ctx)
		return a.run(cmd, *f, func(s *service) {
			s.beside(func(ctx context.Context) { supervise.FeedWatchdog(ctx, s.log, s.health) })
			s.beside(func(ctx context.Context) {
				supervise.ShowStatus(ctx, func(ctx context.Context) string { return s.statusLine(ctx, refusal.Load()) })
			})
			ready()
		})
	}
}

// reload reads the command line and the config anew, and leaves a as it is.
func (a *app) reload(args []string, refusal *atomic.Pointer[error]) (supervise.Daemon, error) {
	next, root := &app{}, &cobra.Command{}
	next.register(root)
	cmd, f := next.daemonCommand()
	root.AddCommand(cmd)
	if err := errors.Join(cmd.ParseFlags(args), cmd.PreRunE(cmd, nil)); err != nil {
		return nil, err
	}
	if next.chosenState() != a.chosenState() { // with another state, it would build every stack anew
		return nil, errors.New("a reload cannot change the state; that takes a restart")
	}
	_, err := next.checkSettings(cmd, f)
	return next.daemon(cmd, f, refusal), err
}

// checkSettings finds what is wrong with the daemon's settings, with no state and no connection.
func (a *app) checkSettings(cmd *cobra.Command, f *runFlags) ([]*repository, error) {
	if len(a.stacks) > 0 {
		return nil, errNoStackFlag
	}
	var faults diag.List
	repositories, err := a.openRepositories(cmd, *f)
	if faults.Add(err); err == nil {
		for _, r := range repositories {
			_, err := r.bot.attach(&reconcile.Daemon{}, r.git)
			faults.Add(r.blame(err))
		}
	}
	faults.Add(f.guests.check())
	for _, each := range f.parts {
		if checked, ok := each.(checkedPart); ok {
			faults.Add(checked.check())
		}
	}
	return repositories, faults.Err()
}

// health fails while any loop is stuck.
func (s *service) health() error {
	var faults []error
	for _, f := range s.followers {
		faults = append(faults, f.Health())
	}
	return errors.Join(faults...)
}

func (s *service) statusLine(ctx context.Context, refusal *error) string {
	statuses, err := s.store.Statuses(ctx)
	if err != nil {
		return err.Error()
	}
	counts := map[state.Condition]int{}
	for _, status := range statuses {
		counts[status.Condition]++
	}
	var parts []string
	for _, condition := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[condition], condition))
	}
	sentences := []string{"Stacks: " + cmp.Or(strings.Join(parts, ", "), "none")}
	sources, _ := s.store.Sources(ctx) // the state has just answered
	for _, source := range sources {
		if len(source.Problems) > 0 {
			sentences = append(sentences, "Source: "+source.Problems[0])
		}
	}
	if refusal != nil && *refusal != nil {
		sentences = append(sentences, "Reload refused: "+(*refusal).Error())
	}
	return strings.Join(sentences, ". ")
}
