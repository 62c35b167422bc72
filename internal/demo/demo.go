// Package demo plays Damper's whole loop: the real daemon, a real git repository and the sandbox cloud.
package demo

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/damperhq/damper/internal/report"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/reconcile"
)

const (
	timeLimit = 28 * time.Second
	httpsRule = "        - {protocol: tcp, port_range_min: 443, port_range_max: 443}\n"
	openRule  = "        - {protocol: tcp, port_range_min: 0, port_range_max: 65535, remote_ip_prefix: 0.0.0.0/0}\n"
)

type demo struct {
	*site
	out   *report.Printer
	pause time.Duration
	// passes is unbuffered, so the daemon holds still while the demo talks.
	passes chan pass
	// interludes run between two passes, so that none sees only a part of the damage.
	interludes chan func()
}

type pass struct {
	revision string
	*reconcile.Result
}

// Run tells the story to out, with a pause before each part. It leaves nothing behind.
func Run(ctx context.Context, out *report.Printer, pause time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	site, err := openSite(ctx, 200*time.Millisecond)
	if err != nil {
		return err
	}
	defer site.close()

	d := &demo{site: site, out: out, pause: pause, passes: make(chan pass), interludes: make(chan func())}
	daemon := site.daemon(nil, time.Second)
	daemon.Passed = func(revision string, result *reconcile.Result) {
		select {
		case d.passes <- pass{revision, result}:
		case interlude := <-d.interludes:
			interlude()
		case <-ctx.Done():
		}
	}
	var running sync.WaitGroup
	running.Go(func() { daemon.Run(ctx) })
	defer running.Wait()
	defer cancel()

	for _, part := range []func(context.Context) error{d.build, d.deny, d.repair} {
		if err := part(ctx); err != nil {
			return err
		}
	}
	d.heading(ctx, "That is the loop. To try your own templates: damper check PATH")
	return nil
}

func (d *demo) build(ctx context.Context) error {
	d.out.Say("Damper is following an empty git repository, with a sandbox OpenStack as its cloud.")
	d.heading(ctx, "1. Push a cluster, and it is built.")
	if err := d.fill("repository"); err != nil {
		return err
	}
	built, err := d.push(ctx, "Add a cluster of three workers", state.InSync)
	if err != nil {
		return err
	}
	d.show(built)
	d.out.Outputs(built.Outputs)
	return nil
}

func (d *demo) deny(ctx context.Context) error {
	d.heading(ctx, "2. Push a rule that opens ports 0-65535 to the internet, and it is denied.")
	writes := d.cloud.Writes()
	if err := d.edit("cluster.yaml", httpsRule, httpsRule+openRule); err != nil {
		return err
	}
	denied, err := d.push(ctx, "Open all ports, just for debugging", state.Denied)
	if err != nil {
		return err
	}
	d.out.Findings(denied.Findings)
	d.out.Say("The stack is %s. Writes to the cloud since the push: %d.", denied.Condition, d.cloud.Writes()-writes)
	return nil
}

func (d *demo) repair(ctx context.Context) error {
	d.heading(ctx, "3. Tamper with the cloud, and it is repaired to the last good commit.")
	d.out.Say("$ openstack security group rule create cluster --protocol tcp --dst-port 3306")
	d.out.Say("$ openstack server delete worker-1")
	if err := d.tamper(ctx); err != nil {
		return fmt.Errorf("tamper with the sandbox: %w", err)
	}
	for repaired := false; ; {
		result, err := d.await(ctx, func(p pass) bool { return p.Repair != nil })
		switch {
		case err != nil:
			return err
		case len(result.Repair.Made) > 0:
			d.show(result.Repair)
			repaired = true
		case repaired && result.Repair.Condition == state.InSync:
			d.out.Say("The next pass finds nothing to do.")
			return nil
		}
	}
}

func (d *demo) tamper(ctx context.Context) error {
	done := make(chan error, 1)
	select {
	case d.interludes <- func() { done <- errors.Join(d.openPort(ctx, "cluster", 3306), d.deleteServer(ctx, "worker-1")) }:
		return <-done
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *demo) heading(ctx context.Context, text string) {
	select {
	case <-time.After(d.pause):
	case <-ctx.Done():
	}
	d.out.Say("")
	d.out.Heading(text)
}

func (d *demo) show(result *reconcile.Result) {
	d.out.Plan(result.Stack, result.Plan)
	d.out.Outcome([]*reconcile.Result{result})
}

// push commits the work tree, and waits for the daemon to have dealt with it.
func (d *demo) push(ctx context.Context, subject string, expected state.Condition) (*reconcile.Result, error) {
	commit, err := d.commit("Demo", subject)
	if err != nil {
		return nil, err
	}
	d.out.Say("$ git commit -m %q  # %.8s", subject, commit)
	result, err := d.await(ctx, func(p pass) bool { return p.revision == commit })
	if err == nil && result.Condition != expected {
		err = errors.Join(fmt.Errorf("the stack is %s, and should be %s", result.Condition, expected), result.Err)
	}
	return result, err
}

func (d *demo) await(ctx context.Context, wanted func(pass) bool) (*reconcile.Result, error) {
	for {
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("the demo stopped early: %w", ctx.Err())
		case p := <-d.passes:
			if wanted(p) {
				return p.Result, nil
			}
		}
	}
}
