package reconcile_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/damperhq/damper/reconcile"
)

func TestHealthFollowsTheLoop(t *testing.T) {
	scenario(t, "a loop that idles is healthy, and one that is stuck is not", func(s *site) {
		d, stuck := &running{site: s}, make(chan struct{})
		daemon := &reconcile.Daemon{Reconciler: s.Reconciler, Source: d, Interval: time.Hour, Log: slog.New(slog.DiscardHandler)}
		daemon.Moved = func(reconcile.Standing) { <-stuck }
		ctx, stop := context.WithCancel(s.t.Context())
		ended := make(chan struct{})
		go func() { defer close(ended); daemon.Run(ctx) }()
		defer func() { stop(); <-ended }()

		time.Sleep(5 * time.Minute)
		if err := daemon.Health(); err != nil {
			s.t.Errorf("with the source out of reach: %v", err)
		}
		d.push("a Net")
		time.Sleep(2 * time.Minute)
		if err := daemon.Health(); err == nil || !strings.Contains(err.Error(), "stuck") {
			s.t.Errorf("a stuck loop gave %v", err)
		}
		close(stuck)
		synctest.Wait()
		if err := daemon.Health(); err != nil {
			s.t.Errorf("once it has come round again: %v", err)
		}
	})
}
