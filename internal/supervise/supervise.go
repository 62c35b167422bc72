// Package supervise runs a daemon under a service manager: it reloads it on request, and tells systemd how it does.
package supervise

import (
	"context"
	"log/slog"
	"os"

	"github.com/coreos/go-systemd/v22/daemon"
)

// Daemon runs with one set of settings until ctx ends, and leaves nothing open. It calls ready once it serves.
type Daemon func(ctx context.Context, ready func()) error

// Supervisor replaces a daemon with one that has new settings.
type Supervisor struct {
	// Load reads and checks the settings anew, while the present daemon runs.
	Load    func() (Daemon, error)
	Hangups <-chan os.Signal
	Log     *slog.Logger
	// Reloaded hears how each reload went.
	Reloaded func(error)
}

// life is one run of a daemon.
type life struct {
	Daemon
	stop  context.CancelFunc
	ended chan error
}

// Run returns once ctx has ended, or the daemon has failed with settings that were good.
func (s *Supervisor) Run(ctx context.Context, first Daemon) error {
	defer context.AfterFunc(ctx, func() { tell(daemon.SdNotifyStopping) })()
	current, err := start(ctx, first)
	for err == nil && current != nil {
		tell(daemon.SdNotifyReady)
		select {
		case err = <-current.ended:
			current.stop()
			return err
		case <-s.Hangups:
			tell(daemon.SdNotifyReloading)
			current, err = s.reload(ctx, current)
		}
	}
	return err
}

// reload goes back to the old settings if the new ones prove bad only at the start, as a port in use does.
func (s *Supervisor) reload(ctx context.Context, old *life) (*life, error) {
	next, err := s.Load()
	if err != nil {
		s.report(err)
		return old, nil
	}
	s.Log.Info("reloading")
	old.stop()
	if err := <-old.ended; err != nil || ctx.Err() != nil {
		return nil, err
	}
	current, err := start(ctx, next)
	if s.report(err); err != nil {
		return start(ctx, old.Daemon)
	}
	return current, nil
}

func (s *Supervisor) report(err error) {
	if err != nil {
		s.Log.Error("cannot reload; the old settings stay", "error", err)
	}
	s.Reloaded(err)
}

// start returns once the daemon is ready, or else with no life.
func start(ctx context.Context, d Daemon) (*life, error) {
	own, stop := context.WithCancel(ctx)
	l, ready := &life{Daemon: d, stop: stop, ended: make(chan error, 1)}, make(chan struct{})
	go func() { l.ended <- d(own, func() { close(ready) }) }()
	select {
	case <-ready:
		return l, nil
	case err := <-l.ended:
		if stop(); ctx.Err() != nil {
			return nil, nil //nolint:nilerr // it was told to stop while it started
		}
		return nil, err
	}
}

func tell(state string) {
	_, _ = daemon.SdNotify(false, state) // outside systemd there is nobody to tell
}
