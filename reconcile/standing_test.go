package reconcile_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/damperhq/damper/reconcile"
)

func TestStandings(t *testing.T) {
	scenario(t, "a revision stands only once every stack has had its pass, the removed ones too", func(s *site) {
		var mu sync.Mutex
		var settled []string
		d := &running{site: s}
		daemon := &reconcile.Daemon{Reconciler: s.Reconciler, Source: d, Interval: interval, Log: slog.New(slog.DiscardHandler)}
		daemon.Moved = func(standing reconcile.Standing) {
			mu.Lock()
			defer mu.Unlock()
			if text := fmt.Sprint(standing.Conditions); !strings.Contains(text, ": ") && !strings.Contains(text, ":]") {
				settled = append(settled, text)
			}
		}
		ctx, stop := context.WithCancel(s.t.Context())
		var done sync.WaitGroup
		done.Go(func() { daemon.Run(ctx) })
		synctest.Wait()

		d.threeStacks()
		d.push()
		d.wait(3 * interval)
		d.settings("")
		d.push("app Net")
		d.push("app Nett")
		stop()
		done.Wait()
		s.expect("standings", settled, "map[app:in-sync base:in-sync other:in-sync]", "map[app:in-sync]", "map[app:invalid]")
	})
}
