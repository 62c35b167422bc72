package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/reconcile"
	"github.com/spf13/cobra"
)

func (a *app) checkCommand() *cobra.Command {
	var one templateFlags
	cmd := &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Validate templates and run policy, offline",
		Long: `Check validates the stacks that damper.yaml files declare, and judges them against policy.
Where there is no damper.yaml it finds every template, and takes unset parameters as unknown.`,
		Example: "  damper check\n  damper check --base origin/main --format markdown\n  damper check -t cluster.yaml -e prod.yaml --format json",
		RunE: func(cmd *cobra.Command, paths []string) error {
			workspaces, err := a.openForCheck(one, paths)
			if err != nil {
				return err
			}
			return a.check(cmd, workspaces)
		},
	}
	one.register(cmd)
	a.registerReview(cmd)
	return cmd
}

func (a *app) openForCheck(one templateFlags, paths []string) ([]*workspace, error) {
	if one.template != "" && len(paths) > 0 {
		return nil, fmt.Errorf("give --template or %s, not both", paths[0])
	}
	if len(paths) == 0 {
		paths = []string{one.template}
	}
	var workspaces []*workspace
	for _, path := range paths {
		flags, dirs := one, []string{path}
		if info, err := os.Stat(path); one.template != "" || err == nil && !info.IsDir() && filepath.Base(path) != manifestName {
			flags.template, dirs = path, nil
		}
		w, err := flags.open(dirs, request{stacks: a.stacks, revision: a.review.head, checking: true, private: a.private()})
		if err == nil && w.isEmpty() && a.review.base == "" {
			err = w.errEmpty()
		}
		if err != nil {
			return nil, err
		}
		w.loose = w.loose || len(paths) > 1
		workspaces = append(workspaces, w)
	}
	return workspaces, nil
}

// checker returns a reconciler that reads no state and no secret.
func (a *app) checker() *reconcile.Reconciler {
	reconciler := a.reconciler(nil, nil)
	reconciler.Secret, reconciler.Decrypt = nil, nil
	return reconciler
}

func (a *app) check(cmd *cobra.Command, workspaces []*workspace) error {
	// A check is short and makes much garbage, so it trades some memory for a third of its time.
	debug.SetGCPercent(300)
	debug.SetMemoryLimit(768 << 20)
	var o outcome
	reconciler := a.checker()
	for _, w := range workspaces {
		review, err := a.examine(cmd, reconciler, w, false)
		if err != nil {
			return err
		}
		o.add(w, review)
	}
	return a.conclude(cmd, o)
}

// verdict fails on any fault, and on a denial unless policy only audits.
func (a *app) verdict(findings []policy.Finding) error {
	if slices.ContainsFunc(findings, func(f policy.Finding) bool {
		return f.Severity == policy.Deny && (reconcile.IsFault(f) || a.policy != "audit")
	}) {
		return exitFailure
	}
	return nil
}
