package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/damperhq/damper/internal/report"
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
		Example: "  damper check\n  damper check -t cluster.yaml -e prod.yaml --format json",
		RunE: func(cmd *cobra.Command, paths []string) error {
			workspaces, err := a.openForCheck(one, paths)
			if err != nil {
				return err
			}
			return a.check(cmd, workspaces)
		},
	}
	one.register(cmd)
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
		w, err := flags.open(dirs, a.stacks)
		if err == nil && w.loose && flags.template == "" {
			if err = w.findTemplates(); err == nil && len(w.Stacks) == 0 {
				err = fmt.Errorf("found no %s and no template in %s", manifestName, w.Origin)
			}
		}
		if err != nil {
			return nil, err
		}
		w.AllowUnset, w.loose = w.loose, w.loose || len(paths) > 1
		workspaces = append(workspaces, w)
	}
	return workspaces, nil
}

func (a *app) check(cmd *cobra.Command, workspaces []*workspace) error {
	ctx, out, reconciler := cmd.Context(), a.printer(cmd.OutOrStdout()), a.reconciler(nil, nil)
	findings, checked, noun := []policy.Finding{}, 0, "stack"
	for _, w := range workspaces {
		results, err := reconciler.Each(ctx, w.Checkout, w.only, func(d *reconcile.Desired) *reconcile.Result { return reconciler.Check(ctx, d) })
		if err != nil {
			return err
		}
		out.Path, checked = w.display, checked+len(results)
		findings = append(findings, out.Locate(report.Findings(results, w.Err, true))...)
		if out.NamesStacks = !w.AllowUnset; w.AllowUnset {
			noun = "template"
		}
	}
	if a.json() {
		if err := out.JSON(map[string]any{"findings": findings}); err != nil {
			return err
		}
	} else {
		out.Findings(findings)
		out.Verdict(findings, checked, noun)
	}
	return a.verdict(findings)
}

// verdict fails on any fault, and on a denial unless policy only audits.
func (a *app) verdict(findings []policy.Finding) error {
	if slices.ContainsFunc(findings, func(f policy.Finding) bool {
		return f.Severity == policy.Deny && (report.IsFault(f) || a.policy != "audit")
	}) {
		return exitFailure
	}
	return nil
}
