package main

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"
)

var errNoStackFlag = errors.New("the daemon follows every stack of its repositories, and takes no --stack")

type runFlags struct {
	config       string
	repository   repositoryFlags // the short form
	repositories section
	guests       guestFlags
	parts        []part
}

// daemonCommand returns the command run with its flags, which doctor and a reload read too.
func (a *app) daemonCommand() (*cobra.Command, *runFlags) {
	var f runFlags
	f.parts = []part{ // attached in this order
		forgeBots{},
		&calendar{},
		&notifiers{},
		&apiFlags{},
	}
	cmd := &cobra.Command{
		Use:     "run",
		Short:   "Follow repositories, apply what is pushed and repair drift",
		Example: "  damper run --repo git@git.example.org:ops/cloud.git --branch main\n  damper run --config /etc/damper/config.yaml",
		Args:    cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return readConfig(f.config, cmd.Flags()) },
	}
	cmd.Flags().StringVar(&f.config, "config", "", "YAML file whose keys are the names of these flags")
	f.repository.register(cmd, cadence{interval: time.Minute, glance: 10 * time.Second})
	f.repositories.register(cmd.Flags(), "repositories")
	f.guests.register(cmd)
	for _, part := range f.parts {
		part.register(cmd)
	}
	return cmd, &f
}

// run calls started once all is in place, just before the work begins.
func (a *app) run(cmd *cobra.Command, f runFlags, started func(*service)) error {
	if len(a.stacks) > 0 {
		return errNoStackFlag
	}
	repositories, err := a.openRepositories(cmd, f)
	if err != nil {
		return err
	}
	ctx := cmd.Context()
	s := &service{cmd: cmd, log: a.logger(cmd)}
	defer s.close()
	if s.store, err = a.openState(ctx, true); err != nil {
		return err
	}
	s.onClose(func() { _ = s.store.Close() })
	claim, err := s.store.ClaimDaemon(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", s.store.Dir(), err)
	}
	s.onClose(func() { _ = claim.Close() })
	if err := s.join(repositories, f.guests); err != nil {
		return err
	}
	if s.guests, err = f.guests.serve(ctx, s.store, false); err != nil {
		return err
	}
	s.onClose(s.guests.close)
	s.beside(s.relaySignals)
	if err := s.follow(repositories); err != nil {
		return err
	}
	for _, part := range f.parts {
		if err := part.attach(s); err != nil {
			return err
		}
	}

	s.log.Info("started", "version", version(), "source", s.origins(), "state", s.store.String(), "interval", f.repository.interval.String(), "guests", s.guests.url)
	started(s)
	s.run(ctx)
	s.log.Info("stopped")
	return nil
}

func (a *app) logger(cmd *cobra.Command) *slog.Logger {
	options := &slog.HandlerOptions{}
	if a.verbose {
		options.Level = slog.LevelDebug
	}
	if a.json() {
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options))
	}
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options))
}
