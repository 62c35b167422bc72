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
	lull = 25 * time.Second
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
	for round := 0; ; round++ {
		// A stack that the visitor has suspended may not have been repaired since the last time.
		if err := e.tamper(ctx, round); err != nil && ctx.Err() == nil {
			e.out.Say("Nothing to tamper with: %v", err)
		}
		if err := errors.Join(sleep(ctx, lull), e.scaleRunners(), sleep(ctx, lull)); err != nil {
			return err
		}
	}
}

// tamper takes each object in its turn, since drift that keeps coming back to one would be a fight.
func (e *estate) tamper(ctx context.Context, round int) error {
	const turns = 24
	firewalls := []string{"dns", "mail", "registry", "vault"}
	if turn, pace := round%turns, turns/len(firewalls); turn%pace == 0 {
		return e.openPort(ctx, firewalls[turn/pace], 3306)
	}
	return e.deleteServer(ctx, fmt.Sprintf("compute-%d", round%turns))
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
		{"Ken", "Open all ports of reports, just for debugging", "damper.yaml", "[443, 443]", "[1, 65535]"},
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

func (e *estate) scaleRunners() error {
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
