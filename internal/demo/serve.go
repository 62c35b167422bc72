package demo

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/metrics"
	"github.com/damperhq/damper/internal/report"
	"github.com/damperhq/damper/internal/server"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/web"
	"github.com/damperhq/damper/source"
)

const (
	slowBuild = 2 * time.Second // long enough to be seen on the page
	interval  = 5 * time.Second
	// lull is the time between two things that happen by themselves.
	lull = 20 * time.Second
)

// estate is a dozen stacks, and the people who work on them.
type estate struct {
	*site
	out     *report.Printer
	runners int
}

// unplaced keeps the temporary folder out of the page.
type unplaced struct{ source.Source }

func (unplaced) Origin() string { return "demo repository" }

// Serve runs a daemon and its page until ctx ends, and keeps things happening. It leaves nothing behind.
func Serve(ctx context.Context, out *report.Printer, listener net.Listener, version string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	site, err := openSite(ctx, slowBuild)
	if err != nil {
		return err
	}
	defer site.close()
	claim, err := site.store.ClaimDaemon(ctx)
	if err != nil {
		return err
	}
	defer claim.Close()
	token, err := site.store.CreateToken(ctx, "you", api.Operator)
	if err != nil {
		return err
	}
	e := &estate{site: site, out: out, runners: 2}
	if err := e.fill("estate"); err != nil {
		return err
	}
	if _, err := e.commit("Ada", "Bring the estate under Damper"); err != nil {
		return err
	}

	guests := httptest.NewUnstartedServer(nil)
	hub := guest.New(site.store, "http://"+guests.Listener.Addr().String())
	guests.Config.Handler = hub.Handler()
	guests.Start()
	defer guests.Close()

	site.source = unplaced{site.source}
	daemon, meter := site.daemon(hub, interval), metrics.New(site.store, version)
	meter.Watch(daemon)
	defer server.Serve(listener, server.New(server.Options{Store: site.store, Page: web.Handler(), Metrics: meter.Handler()}).Handler())()
	var running sync.WaitGroup
	running.Go(func() { daemon.Run(ctx) })
	defer running.Wait()
	defer cancel()

	out.Heading(fmt.Sprintf("Open http://%s/#token=%s", listener.Addr(), token))
	out.Say("Damper is building a dozen stacks on a sandbox OpenStack. Interrupt it to stop.")
	if err := e.play(ctx, hub); ctx.Err() == nil {
		return err
	}
	return nil
}

// play returns when ctx ends, or if the scene cannot be set.
func (e *estate) play(ctx context.Context, hub *guest.Hub) error {
	if err := await(ctx, func() (bool, error) { return e.answerDeployment(ctx, hub) }); err != nil {
		return err
	}
	if err := e.setScene(ctx); err != nil {
		return err
	}
	e.out.Say("The stack shop waits for your approval.")
	mishaps := []func(context.Context) error{
		func(ctx context.Context) error { return e.openPort(ctx, "dns", 3306) },
		e.scaleRunners,
		func(ctx context.Context) error { return e.deleteServer(ctx, "compute-7") },
	}
	for i := 0; sleep(ctx, lull) == nil; i++ {
		// A stack that the visitor has suspended may not have been repaired since the last time.
		if err := mishaps[i%len(mishaps)](ctx); err != nil && ctx.Err() == nil {
			e.out.Say("Nothing to tamper with: %v", err)
		}
	}
	return nil
}

// setScene leaves a stack in each condition.
func (e *estate) setScene(ctx context.Context) error {
	if err := e.awaitStacks(ctx, func(s *state.Status) bool { return s.Applied != "" }); err != nil {
		return err
	}
	var head string
	for _, c := range []struct{ author, subject, file, old, replacement string }{
		{"Grace", "Only watch the wiki while it moves", "damper.yaml", "mode: sync", "mode: observe"},
		{"Linus", "Give the ledger a second member", "damper.yaml", "{size: 1}", "{size: 2}"},
		{"Ken", "Let the auditors reach the reports database", "damper.yaml", "reports, port: 443", "reports, port: 5432"},
		{"Ada", "Upgrade PostgreSQL", "shop.yaml", `postgres: "13"`, `postgres: "15"`},
		{"Ada", "Move the shop's database to Debian", "damper.yaml", "centos-7", "debian-12"},
	} {
		err := e.edit(c.file, c.old, c.replacement)
		if err == nil {
			head, err = e.commit(c.author, c.subject)
		}
		if err != nil {
			return err
		}
	}
	if err := e.awaitStacks(ctx, func(s *state.Status) bool { return s.Revision == head }); err != nil {
		return err
	}
	return errors.Join(
		e.openPort(ctx, "wiki", 8080),
		e.store.Suspend(ctx, "analytics", api.Suspension{By: "grace", Reason: "Restoring last night's backup by hand", Since: time.Now()}),
	)
}

func (e *estate) scaleRunners(context.Context) error {
	old, runners := e.runners, 8-e.runners
	if err := e.edit("damper.yaml", fmt.Sprintf("{size: %d}} # runners", old), fmt.Sprintf("{size: %d}} # runners", runners)); err != nil {
		return err
	}
	e.runners = runners
	_, err := e.commit("Scheduler", fmt.Sprintf("Scale the runners to %d", runners))
	return err
}

// awaitStacks waits until something holds of every stack that the visitor has not suspended.
func (e *estate) awaitStacks(ctx context.Context, holds func(*state.Status) bool) error {
	return await(ctx, func() (bool, error) {
		statuses, err := e.store.Statuses(ctx)
		return !slices.ContainsFunc(statuses, func(s *state.Status) bool { return !holds(s) && s.Condition != state.Suspended }), err
	})
}

func await(ctx context.Context, done func() (bool, error)) error {
	for {
		if err := sleep(ctx, time.Second); err != nil {
			return err
		}
		if ok, err := done(); ok || err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
