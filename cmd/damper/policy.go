package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/reconcile"
	"github.com/spf13/cobra"
)

// mandateFlag loads the operator's rules as it is set, so that a fault in them stops Damper at its start.
type mandateFlag struct {
	reconcile.Mandate
	dir string
}

func (m *mandateFlag) String() string { return m.dir }
func (m *mandateFlag) Type() string   { return "string" }

func (m *mandateFlag) Set(dir string) (err error) {
	if m.dir != "" {
		return errors.New("give one folder; it may have folders in it")
	}
	dirs, err := realPaths(dir)
	if err != nil {
		return err
	}
	m.dir = dirs[0]
	m.Mandate, err = reconcile.LoadMandate(context.Background(), os.DirFS("/"), filepath.ToSlash(m.dir))
	return err
}

func (a *app) policyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "policy", Short: "List and explain rules, test your own, and see what they see", RunE: runSubcommand}
	cmd.AddCommand(&cobra.Command{
		Use:   "list [DIR]",
		Short: "List the built-in rules, and those of a repository",
		Args:  cobra.MaximumNArgs(1),
		RunE:  a.listRules,
	}, &cobra.Command{
		Use:     "explain RULE [DIR]",
		Short:   "Say why a rule matters, and how to fix what it finds",
		Example: "  damper policy explain open-all-ports",
		Args:    cobra.RangeArgs(1, 2),
		RunE:    a.explainRule,
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return ruleNames(policy.Rules()), cobra.ShellCompDirectiveNoFileComp
		},
	}, &cobra.Command{
		Use:   "test [DIR]",
		Short: "Run the *_test.rego files of a repository, or of a folder of rules",
		Args:  cobra.MaximumNArgs(1),
		RunE:  a.testRules,
	}, a.policyInputCommand(), &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON schema of what rules see",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(policy.Schema())
			return err
		},
	})
	return cmd
}

// openRules finds the rules that govern a folder. One that has Rego files of its own is taken as it is.
func openRules(dirs []string) (*workspace, string, error) {
	w, err := openFolder(cmp.Or(append(dirs, ".")...), request{})
	if err != nil {
		return nil, "", err
	}
	given, err := realPaths(cmp.Or(append(dirs, ".")...))
	if err != nil {
		return nil, "", err
	}
	dir := path.Join(w.name(w.Origin), "policy")
	if own, _ := fs.Glob(w.FS, path.Join(w.name(given[0]), "*.rego")); len(own) > 0 {
		dir = w.name(given[0])
	} else if w.PolicyDir != "" {
		dir = w.PolicyDir
	} else if _, err := fs.Stat(w.FS, dir); err != nil && len(w.Stacks) > 0 {
		dir = w.Stacks[0].PolicyDir
	}
	return w, dir, nil
}

func (a *app) allRules(ctx context.Context, dirs []string) ([]policy.Description, error) {
	w, dir, err := openRules(dirs)
	if err != nil {
		return nil, err
	}
	engine, err := policy.Load(ctx, w.FS, dir)
	return slices.Concat(policy.Rules(), engine.Rules(), a.mandate.Rules()), err
}

func ruleNames(rules []policy.Description) (names []string) {
	for _, rule := range rules {
		names = append(names, rule.Name)
	}
	return names
}

func (a *app) listRules(cmd *cobra.Command, dirs []string) error {
	rules, err := a.allRules(cmd.Context(), dirs)
	if err != nil {
		return err
	}
	out := a.printer(cmd.OutOrStdout())
	if a.json() {
		return out.JSON(map[string]any{"rules": rules})
	}
	out.Rules(rules)
	return nil
}

func (a *app) explainRule(cmd *cobra.Command, args []string) error {
	rule, builtIn := policy.Explain(args[0])
	if !builtIn {
		rules, err := a.allRules(cmd.Context(), args[1:])
		if err != nil {
			return err
		}
		i := slices.Index(ruleNames(rules), args[0])
		if i < 0 {
			return fmt.Errorf("there is no rule %q%s", args[0], cmp.Or(diag.Suggest(args[0], ruleNames(rules)), "; see damper policy list"))
		}
		rule = rules[i]
	}
	out := a.printer(cmd.OutOrStdout())
	if a.json() {
		return out.JSON(rule)
	}
	out.Rule(rule)
	return nil
}

func (a *app) testRules(cmd *cobra.Command, dirs []string) error {
	w, dir, err := openRules(dirs)
	if err != nil {
		return err
	}
	results, err := policy.Test(cmd.Context(), w.FS, dir)
	if err == nil && len(results) == 0 {
		err = fmt.Errorf("found no test in %s; a test is a rule named test_* in a file named *_test.rego", w.display(dir))
	}
	if err != nil {
		return err
	}
	for i := range results {
		results[i].File = w.display(results[i].File)
	}
	if out := a.printer(cmd.OutOrStdout()); a.json() {
		err = out.JSON(map[string]any{"tests": results})
	} else {
		out.RuleTests(results)
	}
	if err == nil && slices.ContainsFunc(results, func(r policy.TestResult) bool { return r.Failure != "" }) {
		return exitFailure
	}
	return err
}

func (a *app) policyInputCommand() *cobra.Command {
	var one templateFlags
	var live bool
	cmd := &cobra.Command{
		Use:     "input [PATH]",
		Short:   "Print what rules see of a stack, as JSON",
		Long:    "Input prints one JSON document for each stack, as your own rules see it in check, or with --plan in a plan.",
		Example: "  damper policy input --stack web\n  damper policy input -t cluster.yaml | jq .firewall_rules",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			workspaces, err := a.openForCheck(one, paths)
			if err != nil {
				return err
			}
			ctx, w, reconciler := cmd.Context(), workspaces[0], a.checker()
			look := reconciler.Check
			if live {
				if reconciler, err = a.onlooker(ctx, guestFlags{}); err != nil {
					return err
				}
				if look, w.AllowUnset = reconciler.Plan, false; reconciler.Store != nil {
					defer reconciler.Store.Close()
				}
			}
			results, err := reconciler.Each(ctx, w.Checkout, w.only, func(d *reconcile.Desired) *reconcile.Result { return look(ctx, d) })
			return errors.Join(err, w.Err, a.printInputs(cmd, results))
		},
	}
	one.register(cmd)
	cmd.Flags().BoolVar(&live, "plan", false, "ask the cloud and the state, so that the input has changes")
	return cmd
}

func (a *app) printInputs(cmd *cobra.Command, results []*reconcile.Result) error {
	var faults diag.List
	for _, result := range results {
		if faults.Add(result.Err); result.PolicyInput == nil {
			continue
		}
		document, err := result.PolicyInput()
		faults.Add(errors.Join(err, a.printer(cmd.OutOrStdout()).JSON(document)))
	}
	return faults.Err()
}
