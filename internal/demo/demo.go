// Package demo plays Damper's whole loop: the real daemon, a real git repository and the sandbox cloud.
package demo

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/damperhq/damper/internal/report"
	"github.com/damperhq/damper/internal/sandbox"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/local"
	"github.com/damperhq/damper/providers/openstack"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source/git"
	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/object"
)

//go:embed repository
var files embed.FS

const (
	timeLimit = 28 * time.Second
	httpsRule = "        - {protocol: tcp, port_range_min: 443, port_range_max: 443}\n"
	openRule  = "        - {protocol: tcp, port_range_min: 0, port_range_max: 65535, remote_ip_prefix: 0.0.0.0/0}\n"
)

type demo struct {
	out      *report.Printer
	pause    time.Duration
	dir      string
	cloud    *sandbox.Cloud
	worktree *gogit.Worktree
	// passes is unbuffered, so the daemon holds still while the demo talks or tampers.
	passes chan pass
}

type pass struct {
	revision string
	*reconcile.Result
}

// Run tells the story to out, with a pause before each part. It leaves nothing behind.
func Run(ctx context.Context, out *report.Printer, pause time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	dir, err := os.MkdirTemp("", "damper-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	d := &demo{out: out, pause: pause, dir: dir, cloud: sandbox.New(sandbox.Options{BuildTime: 200 * time.Millisecond}), passes: make(chan pass)}
	server := httptest.NewServer(d.cloud)
	defer server.Close()
	if err := os.WriteFile(d.cloudsFile(), sandbox.CloudsYAML(server.URL), 0o600); err != nil {
		return err
	}
	store, err := state.Open(ctx, filepath.Join(dir, "state"))
	if err != nil {
		return err
	}
	defer store.Close()
	daemon, err := d.prepare(ctx, store)
	if err != nil {
		return err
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

func (d *demo) cloudsFile() string { return filepath.Join(d.dir, "clouds.yaml") }
func (d *demo) repository() string { return filepath.Join(d.dir, "repository") }

func (d *demo) prepare(ctx context.Context, store *state.Store) (*reconcile.Daemon, error) {
	repository, err := gogit.PlainInit(d.repository(), false)
	if err == nil {
		d.worktree, err = repository.Worktree()
	}
	if err != nil {
		return nil, err
	}
	followed, err := git.Open(git.Options{URL: d.repository()})
	catalog := providers.NewCatalog(local.New(nil), openstack.New(openstack.Options{ConfigFile: d.cloudsFile()}))
	return &reconcile.Daemon{
		Reconciler: &reconcile.Reconciler{Catalog: catalog, Store: store, Cloud: "sandbox"},
		Source:     followed, Interval: time.Second, Log: slog.New(slog.DiscardHandler),
		Passed: func(revision string, result *reconcile.Result) {
			select {
			case d.passes <- pass{revision, result}:
			case <-ctx.Done():
			}
		},
	}, err
}

func (d *demo) build(ctx context.Context) error {
	d.out.Say("Damper is following an empty git repository, with a sandbox OpenStack as its cloud.")
	d.heading(ctx, "1. Push a cluster, and it is built.")
	content, _ := fs.Sub(files, "repository") // the name is valid
	if err := os.CopyFS(d.repository(), content); err != nil {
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
	file, writes := filepath.Join(d.repository(), "cluster.yaml"), d.cloud.Writes()
	template, err := os.ReadFile(file)
	if err == nil {
		err = os.WriteFile(file, bytes.Replace(template, []byte(httpsRule), []byte(httpsRule+openRule), 1), 0o600)
	}
	if err != nil {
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
	if err := d.worktree.AddWithOptions(&gogit.AddOptions{All: true}); err != nil {
		return nil, err
	}
	commit, err := d.worktree.Commit(subject, &gogit.CommitOptions{Author: &object.Signature{Name: "Demo", Email: "demo@example.org", When: time.Now()}})
	if err != nil {
		return nil, err
	}
	d.out.Say("$ git commit -m %q  # %.8s", subject, commit)
	result, err := d.await(ctx, func(p pass) bool { return p.revision == commit.String() })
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
