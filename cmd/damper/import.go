package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
	"github.com/spf13/cobra"
)

func (a *app) importCommand() *cobra.Command {
	var t takeover
	var one reconcile.Import
	var dir, valueFile string
	cmd := &cobra.Command{
		Use:   "import ADDRESS [ID]",
		Short: "Take over an existing object as a resource of a stack",
		Long: `Import records an existing OpenStack or libvirt object as a resource that the template already has, and marks it.
It changes nothing else, and shows what the next plan would. A resource such as a router interface needs no ID.`,
		Example: "  damper import --stack web net 0b7e3c4a-1f2d-4c5e-9a6b-7c8d9e0f1a2b\n  damper import --stack kvm 'nodes[0]/domain' node-0 --dry-run",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var dirs []string
			if dir != "" {
				dirs = append(dirs, dir)
			}
			if t.workspace, err = a.openDeclared(t.template, dirs); err == nil {
				err = t.chooseOne()
			}
			if err == nil && valueFile != "" {
				one.Value, err = readValue(valueFile)
			}
			if err != nil {
				return err
			}
			one.Address, one.ID = graph.Address(args[0]), strings.Join(args[1:], "")
			return a.takeOver(cmd, t, func(ctx context.Context, r *reconcile.Reconciler, d *reconcile.Desired, preview bool) *reconcile.Adopted {
				one.Preview = preview
				return r.Import(ctx, d, one)
			})
		},
	}
	t.register(cmd)
	cmd.Flags().StringVar(&dir, "dir", "", "the folder that declares the stack (default the working directory)")
	cmd.Flags().StringVar(&valueFile, "value", "", "a file with the value of a RandomString, or the private key of a key pair")
	cmd.Flags().BoolVar(&one.Seize, "seize", false, "take the object although it carries the mark of a stack that this state does not know")
	cmd.AddCommand(a.importHeatCommand())
	return cmd
}

// takeover is what the commands that adopt objects have in common: preview, show, ask, adopt.
type takeover struct {
	*workspace
	template    templateFlags
	guests      guestFlags
	yes, dryRun bool
}

func (t *takeover) register(cmd *cobra.Command) {
	t.template.register(cmd)
	t.guests.register(cmd)
	cmd.Flags().BoolVarP(&t.yes, "yes", "y", false, "skip the question")
	cmd.Flags().BoolVar(&t.dryRun, "dry-run", false, "show what would be taken over, and write nothing")
}

// chooseOne keeps to the one stack that is named or declared.
func (t *takeover) chooseOne() error {
	var names []string
	for _, stack := range t.Stacks {
		names = append(names, stack.Name)
	}
	if len(t.only) == 0 {
		t.only = names
	}
	if len(t.only) != 1 {
		return errors.Join(t.Err, fmt.Errorf("name one stack with --stack; there are: %s", strings.Join(names, ", ")))
	}
	return nil
}

type adoptFunc = func(ctx context.Context, r *reconcile.Reconciler, d *reconcile.Desired, preview bool) *reconcile.Adopted

func (a *app) takeOver(cmd *cobra.Command, t takeover, adopt adoptFunc) error {
	t.FS = source.Record(t.FS) // what is adopted is what was shown, whatever is saved meanwhile
	previews, err := a.previewAdoption(cmd, t, adopt)
	if err != nil {
		return err
	}
	shown := a.commentary(cmd)
	t.only = nil
	var refused []*reconcile.Adopted // each holds up only the stacks that depend on it
	for _, preview := range previews {
		switch {
		case !preview.Done:
			refused = append(refused, preview)
		case preview.Plan == nil:
			shown.Say("Stack %s has nothing to recover.", preview.Stack)
		default:
			shown.Adoption(preview)
			shown.Say("")
			t.only = append(t.only, preview.Stack)
		}
	}
	if t.dryRun || len(t.only) == 0 {
		return a.showAdoption(cmd, t.workspace, previews, false)
	}
	if !t.yes {
		for _, preview := range refused {
			shown.Say("Stack %s is left out: %s", preview.Stack, strings.Join(preview.Problems(), "; "))
		}
		if err := ask(cmd); err != nil {
			return err
		}
	}
	adopted, err := a.adopt(cmd, t, adopt)
	if cmd.Context().Err() != nil {
		return errors.New("interrupted; run the same command again, since nothing else touches the stack until then")
	} else if err != nil {
		return err
	}
	for _, stack := range adopted {
		if stack.Done {
			shown.Say("Stack %s has taken them over.", stack.Stack)
		}
	}
	return a.showAdoption(cmd, t.workspace, append(adopted, refused...), true)
}

func (a *app) previewAdoption(cmd *cobra.Command, t takeover, adopt adoptFunc) ([]*reconcile.Adopted, error) {
	ctx := cmd.Context()
	r, err := a.onlooker(ctx, t.guests)
	if err != nil {
		return nil, err
	}
	listening := t.guests
	if r.Store != nil {
		defer r.Store.Close()
		listening, _, err = t.guests.resolve(ctx, r.Store)
		if err = errors.Join(err, a.guardNames(ctx, r.Store, t.workspace)); err != nil {
			return nil, err
		}
	}
	r.Deaf = listening.Listen == ""
	return t.each(ctx, r, func(d *reconcile.Desired) *reconcile.Adopted { return adopt(ctx, r, d, true) })
}

func (a *app) adopt(cmd *cobra.Command, t takeover, adopt adoptFunc) ([]*reconcile.Adopted, error) {
	ctx := cmd.Context()
	store, err := a.openState(ctx, true)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	guests, err := t.guests.serve(ctx, store, true)
	if err != nil {
		return nil, err
	}
	defer guests.close()
	r := a.reconciler(store, guests.hub)
	return t.each(ctx, r, func(d *reconcile.Desired) *reconcile.Adopted { return adopt(ctx, r, d, false) })
}

// each adopts for the declared stacks, those first that others depend on.
func (t takeover) each(ctx context.Context, r *reconcile.Reconciler, adopt func(*reconcile.Desired) *reconcile.Adopted) ([]*reconcile.Adopted, error) {
	only := t.only
	for _, stack := range t.Stacks {
		if len(t.only) == 0 {
			only = append(only, stack.Name)
		}
	}
	var byResult sync.Map
	results, err := r.Each(ctx, t.Checkout, only, func(d *reconcile.Desired) *reconcile.Result {
		adopted := adopt(d)
		byResult.Store(adopted.Result, adopted)
		return adopted.Result
	})
	var all []*reconcile.Adopted
	for _, result := range results {
		adopted, _ := byResult.Load(result)
		all = append(all, adopted.(*reconcile.Adopted))
	}
	return all, err
}

func allDone(all []*reconcile.Adopted) bool {
	return !slices.ContainsFunc(all, func(adopted *reconcile.Adopted) bool { return !adopted.Done })
}

// showAdoption fails only if something could not be adopted. What policy makes of the stack is for the next pass to enforce.
func (a *app) showAdoption(cmd *cobra.Command, w *workspace, all []*reconcile.Adopted, written bool) (err error) {
	var results []*reconcile.Result
	for _, adopted := range all {
		results = append(results, adopted.Result)
	}
	if findings := a.findings(cmd, w, results); a.json() {
		err = a.printer(cmd.OutOrStdout()).AdoptionsJSON(all, findings, written && allDone(all))
	} else {
		a.diagnostics(cmd, w, results).Findings(findings)
	}
	if err == nil && (!allDone(all) || w.Err != nil) {
		return exitFailure
	}
	return err
}

// readValue reads a secret as an editor may have saved it. Only text of several lines, such as a key, keeps its last line break.
func readValue(file string) (value.Value, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return value.Null, err
	}
	text := strings.ReplaceAll(strings.TrimPrefix(string(content), "\ufeff"), "\r\n", "\n")
	if line := strings.TrimRight(text, "\n"); line == "" {
		return value.Null, fmt.Errorf("%s is empty", file)
	} else if !strings.Contains(line, "\n") {
		text = line
	}
	return value.String(text).Secret(), nil
}
