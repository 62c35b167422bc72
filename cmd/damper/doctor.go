package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/notify"
	"github.com/damperhq/damper/internal/report"
	"github.com/damperhq/damper/internal/state"
	"github.com/spf13/cobra"
)

// probeTimeout bounds one request of doctor's own.
const probeTimeout = 10 * time.Second

// doctor tries what the daemon would, and changes nothing.
type doctor struct {
	*app
	flags             *runFlags
	offline, notifies bool

	out      *report.Printer
	checkups []report.Checkup
	// awaitsGuests holds the stacks that need a signal address.
	awaitsGuests []string
}

func (a *app) doctorCommand() *cobra.Command {
	cmd, f := a.daemonCommand()
	d := &doctor{app: a, flags: f}
	cmd.Use, cmd.Short = "doctor", "Check all that the daemon needs, and say how to fix what fails"
	cmd.Long = `Doctor takes the settings of "damper run", and tries the config, the state, git, each cloud, each libvirt host
and the signal address. With no settings it checks the packaged service, as the service's user if root runs it.`
	cmd.Example = "  sudo damper doctor\n  damper doctor --repo . --os-cloud prod"
	prepare := cmd.PreRunE
	cmd.PreRunE, cmd.RunE = nil, func(cmd *cobra.Command, _ []string) error {
		if f.config == "" && f.repository.git.URL == "" && exists(serviceConfig) {
			f.config = serviceConfig
		}
		if f.config == serviceConfig && os.Geteuid() == 0 && os.Getenv("CREDENTIALS_DIRECTORY") == "" {
			return runAsService(cmd)
		}
		return d.run(cmd, prepare(cmd, nil))
	}
	cmd.Flags().BoolVar(&d.offline, "offline", false, "check only the settings")
	cmd.Flags().BoolVar(&d.notifies, "test-notify", false, "send a test to each target of notifications")
	cmd.MarkFlagsMutuallyExclusive("offline", "test-notify")
	return cmd
}

func (d *doctor) run(cmd *cobra.Command, unread error) error {
	d.out = d.printer(cmd.OutOrStdout())
	var repositories []*repository
	if unread == nil {
		repositories, unread = d.checkSettings(cmd, d.flags)
	}
	if d.judge("config", cmp.Or(d.flags.config, "the flags"), unread, `correct the settings; "damper run --help" lists them`) && !d.offline {
		d.examine(cmd.Context(), repositories)
	}
	if d.json() {
		if err := d.out.JSON(map[string]any{"checks": d.checkups}); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(d.checkups, func(c report.Checkup) bool { return c.Result == report.Broken }) {
		return exitFailure
	}
	return nil
}

func (d *doctor) examine(ctx context.Context, repositories []*repository) {
	store := d.checkState(ctx)
	if store != nil {
		defer store.Close()
	}
	for _, r := range repositories {
		d.checkRepository(ctx, r)
	}
	d.checkSignals(ctx, store)
	for _, each := range d.flags.parts {
		if n, ok := each.(*notifiers); ok && d.notifies {
			d.testTargets(ctx, n.targets)
		}
	}
}

func (d *doctor) note(c report.Checkup) {
	if d.checkups = append(d.checkups, c); !d.json() {
		d.out.Checkup(c)
	}
}

// judge notes a success with its detail, or a failure with its fix, and reports which.
func (d *doctor) judge(subject, detail string, err error, fix string) bool {
	c := report.Checkup{Subject: subject, Result: report.Sound, Details: []string{detail}}
	if err != nil {
		c = report.Checkup{Subject: subject, Result: report.Broken, Fix: fix}
	}
	for _, fault := range diag.Split(err) {
		c.Details = append(c.Details, fault.Error())
	}
	d.note(c)
	return err == nil
}

func (d *doctor) warn(subject, fix string, details ...string) {
	d.note(report.Checkup{Subject: subject, Result: report.Doubtful, Details: details, Fix: fix})
}

// checkState returns the state, if there is one that opens.
func (d *doctor) checkState(ctx context.Context) *state.Store {
	const fix = "check the state's place, its owner and its key; docs/operating.md says how to restore a backup"
	store, err := d.openState(ctx, false)
	if errors.Is(err, errNoState) {
		dir, _ := d.statePath() // openState has asked already
		d.judge("state", "there is none yet; the daemon will make it", checkWritable(dir), "give the daemon's user a folder of its own, and name it with state")
		return nil
	}
	if err != nil {
		d.judge("state", "", err, fix)
		return nil
	}
	stacks, err := store.Stacks(ctx)
	daemon := "no daemon runs on it"
	if store.DaemonRunning() {
		daemon = "a daemon runs on it"
	}
	d.judge("state", fmt.Sprintf("%s has %s, and %s", store, report.Count(len(stacks), "stack"), daemon), cmp.Or(err, checkWritable(store.Dir())), fix)
	return store
}

// checkWritable tries a folder, or else the one in which it would be made.
func checkWritable(dir string) error {
	for !exists(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	probe, err := os.MkdirTemp(dir, ".doctor")
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", dir, cmp.Or(errors.Unwrap(err), err))
	}
	return os.Remove(probe)
}

func (d *doctor) testTargets(ctx context.Context, targets []*notify.Target) {
	if len(targets) == 0 {
		d.warn("notify", "add notify to the config", "there is no target to test")
	}
	for _, target := range targets {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		err := target.Send(ctx, api.Event{At: time.Now(), Kind: notify.Test, Message: "This is a test by damper doctor."})
		cancel()
		d.judge("notify "+target.Name, "it took a test", err, "check the URL in its url_file, and that this host may reach it")
	}
}
