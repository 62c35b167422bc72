package main

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/damperhq/damper/internal/report"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/reconcile"
	"github.com/spf13/cobra"
)

// part is something that works beside the loop, with flags of its own.
type part interface {
	register(*cobra.Command)
	// attach comes before anything runs, and an error stops the start.
	attach(*service) error
}

// service is what damper run has put together.
type service struct {
	cmd       *cobra.Command
	log       *slog.Logger
	store     *state.Store
	guests    *guestServer
	followers []*follower

	work    []func(context.Context)
	closers []func()
}

// follower is the loop of one repository.
type follower struct {
	*reconcile.Daemon
	repository *repository
}

// beside adds work that starts with the loops, and returns once its context has ended.
func (s *service) beside(work func(context.Context)) { s.work = append(s.work, work) }

// onClose adds what to undo once all work has ended, or the start has failed. The last goes first.
func (s *service) onClose(undo func()) { s.closers = append(s.closers, undo) }

func (s *service) run(ctx context.Context) {
	var running sync.WaitGroup
	for _, work := range s.work {
		running.Go(func() { work(ctx) })
	}
	running.Wait()
}

func (s *service) close() {
	for _, undo := range slices.Backward(s.closers) {
		undo()
	}
}

// join takes this daemon's place among those of a shared state.
func (s *service) join(repositories []*repository, guests guestFlags) error {
	url, err := guests.foreseenURL(s.cmd.Context(), s.store)
	if err != nil {
		return err
	}
	terms := map[string]string{"--signal-url": url}
	var origins []string
	for _, r := range repositories {
		origin := r.source.Origin()
		origins = append(origins, origin)
		terms["the branch of "+origin], terms["the tag of "+origin], terms["the default cloud of "+origin] = r.git.Branch, r.git.Tag, r.app.defaultCloud()
	}
	s.onClose(s.store.Subscribe(state.TroubleChanged, func(string) {
		if trouble := s.store.Trouble(); trouble != nil {
			s.log.Error("cannot renew the leases; without them this daemon changes nothing", "state", s.store.String(), "error", trouble)
		} else {
			s.log.Info("the leases can be renewed again")
		}
	}))
	return s.store.Join(s.cmd.Context(), origins, terms)
}

// follow gives each repository a loop and providers of its own, so that none has another's rights or waits for it.
func (s *service) follow(repositories []*repository) error {
	var origins, credentials []string
	for _, r := range repositories {
		origins, credentials = append(origins, r.source.Origin()), append(credentials, r.credentials...)
	}
	for _, r := range repositories {
		r.app.scripts.options.Private = credentials
		r.app.startScripts(s.cmd, s.store, true)
		log := s.log
		if len(repositories) > 1 {
			log = log.With("repo", r.source.Origin())
		}
		reconciler := r.app.reconciler(s.store, s.guests.hub)
		s.onClose(reconciler.Catalog.Close)
		reconciler.Deaf, reconciler.Events = s.guests.deaf, report.Log(log)
		f := &follower{&reconcile.Daemon{Reconciler: reconciler, Source: r.source, Interval: r.interval, Glance: r.glance, Log: log}, r}
		s.followers = append(s.followers, f)
		s.beside(f.Run)
	}
	return s.store.KeepSources(s.cmd.Context(), origins)
}

func (s *service) origins() string {
	origins := make([]string, len(s.followers))
	for i, f := range s.followers {
		origins[i] = f.Source.Origin()
	}
	return strings.Join(origins, " ")
}

// relaySignals passes on what guests tell this daemon, since another may tend their stacks.
func (s *service) relaySignals(ctx context.Context) {
	for {
		select {
		case <-s.guests.hub.Changed():
			s.store.Notify(ctx, state.PassWanted, "")
		case <-ctx.Done():
			return
		}
	}
}
