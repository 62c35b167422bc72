package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/heat"
	"github.com/damperhq/damper/internal/report"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers/openstack"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
	"github.com/spf13/cobra"
)

// heatImport is one run of `damper import heat`.
type heatImport struct {
	*app
	takeover
	dir, encrypted       string
	allowChanges, retire bool

	api *openstack.Heat
	out *report.Printer
}

func (a *app) importHeatCommand() *cobra.Command {
	h := &heatImport{app: a}
	cmd := &cobra.Command{
		Use:   "heat STACK",
		Short: "Take over a running Heat stack, and write its files for git",
		Long: `Import heat takes over the objects of a Heat stack and of those nested in it, and changes nothing about them but their marks.
Heat still holds the stack afterwards. With --retire, Heat forgets a stack that was imported, and deletes none of its objects.`,
		Example: "  damper import heat web --dry-run\n  damper import heat web --secrets /etc/damper/secrets\n  damper import heat web --retire",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(a.stacks) > 0 {
				return errors.New("--stack does not apply: the stack keeps the name that it has in Heat, which its templates may use")
			}
			h.out = a.commentary(cmd)
			if h.api, err = openstack.New(openstack.Options{Limits: a.limits(), Pace: a.pace}).Heat(cmd.Context(), a.cloud); err != nil {
				return err
			}
			if h.retire {
				return h.retireStack(cmd, args[0])
			}
			return h.importStack(cmd, args[0])
		},
	}
	h.guests.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&h.dir, "dir", "", "the folder for its files (default ./STACK)")
	flags.StringVarP(&h.encrypted, "environment", "e", "", "a SOPS environment file with the values of hidden parameters")
	flags.BoolVar(&h.allowChanges, "allow-changes", false, "import although the plan is not empty, with mode: manual")
	flags.BoolVar(&h.retire, "retire", false, "have Heat forget the stack, once it is imported")
	flags.BoolVarP(&h.yes, "yes", "y", false, "skip the question")
	flags.BoolVar(&h.dryRun, "dry-run", false, "show what would be done, and write nothing")
	for _, other := range []string{"dir", "environment", "allow-changes", "listen", "signal-url", "tls-cert"} {
		cmd.MarkFlagsMutuallyExclusive("retire", other)
	}
	return cmd
}

func (h *heatImport) importStack(cmd *cobra.Command, nameOrID string) error {
	stack, err := heat.Read(cmd.Context(), h.api, nameOrID)
	if err == nil {
		err = cmp.Or(stack.CheckBuilt(), source.CheckName(stack.Name))
	}
	if err != nil {
		return err
	}
	folder, err := h.export(cmd.Context(), stack)
	if err != nil {
		return err
	}
	h.dir = cmp.Or(h.dir, stack.Name)
	if err := folder.CheckRoom(h.dir); err != nil {
		return err
	}
	h.showFolder(folder)

	// With no origin, the stack goes to the first repository that declares it, and none prunes it until then.
	files := folder.Files.FS()
	h.workspace = &workspace{
		Checkout: &reconcile.Checkout{Repository: source.LoadWithin(files, "."), FS: files},
		only:     []string{stack.Name}, root: h.dir, loose: true, // so that findings name the files as they will be
	}
	heir, err := heat.NewHeir(cmd.Context(), h.api, stack, folder)
	if err != nil {
		return err
	}
	err = h.takeOver(cmd, h.takeover, func(ctx context.Context, r *reconcile.Reconciler, d *reconcile.Desired, preview bool) *reconcile.Adopted {
		if preview {
			return h.preview(ctx, r, d, heir)
		}
		return heir.TakeOver(ctx, r, d, h.dir)
	})
	if err == nil && !h.dryRun {
		h.advise(stack, folder)
	}
	return err
}

func (h *heatImport) export(ctx context.Context, stack *heat.Stack) (_ *heat.Folder, err error) {
	options := heat.Options{Secret: h.secrets.reader(), Decrypt: h.secrets.keys().Open}
	if h.cloud != "" {
		options.Settings = options.Settings.With("cloud", value.String(h.cloud))
	}
	if h.allowChanges {
		options.Settings = options.Settings.With("mode", value.String(string(source.Manual)))
	}
	if h.encrypted != "" {
		if options.Encrypted, err = os.ReadFile(h.encrypted); err != nil {
			return nil, err
		}
	}
	return stack.Export(ctx, h.api, options)
}

func (h *heatImport) showFolder(folder *heat.Folder) {
	h.out.Heading("Files")
	for _, name := range folder.Names() {
		h.out.Say("  %s", filepath.Join(h.dir, name))
	}
	for _, note := range folder.Notes {
		h.out.Say("  note: %s", note)
	}
	h.out.Say("")
}

func (h *heatImport) preview(ctx context.Context, r *reconcile.Reconciler, d *reconcile.Desired, heir *heat.Heir) *reconcile.Adopted {
	adopted := heir.Preview(ctx, r, d)
	if adopted.Done && len(adopted.Pending) > 0 && !h.allowChanges {
		h.out.Plan(adopted.Stack, adopted.Plan)
		return heat.Refuse(adopted, errors.New("the objects are not as Heat's template says, so Damper would change them; "+
			"update the stack in Heat, or pass --allow-changes and settle the plan in git"))
	}
	if trusted := heir.Unconfirmed(); adopted.Done && len(adopted.Objects) > 0 && len(trusted) > 0 {
		h.out.Say("Nothing in Heat confirms the values of these hidden parameters, so check them: %s", strings.Join(trusted, ", "))
	}
	return adopted
}

func (h *heatImport) advise(stack *heat.Stack, folder *heat.Folder) {
	h.out.Say("")
	h.out.Heading("Next")
	h.out.Say("Read the files in %s, then commit and push them.", h.dir)
	if len(folder.Secrets) > 0 {
		h.out.Say("The daemon needs these secrets, and --allow-secret for them: %s", strings.Join(folder.Secrets, ", "))
	}
	h.out.Say("Do not update or delete %s in Heat, which still takes the objects for its own.", stack.Name)
	h.out.Say("To have Heat forget the stack and delete nothing, run this with the same state and cloud:")
	h.out.Say("  damper import heat %s --retire", stack.Name)
}

func (h *heatImport) retireStack(cmd *cobra.Command, nameOrID string) error {
	ctx := cmd.Context()
	imported, err := h.importedStacks(ctx)
	if err != nil {
		return err
	}
	stack, err := heat.Read(ctx, h.api, nameOrID)
	if errors.Is(err, heat.ErrNoStack) && slices.ContainsFunc(imported, func(s *state.Stack) bool { return s.Name == nameOrID || s.ID == nameOrID }) {
		h.out.Say("%v, so there is nothing to retire.", err)
		return nil
	} else if err != nil {
		return err
	}
	if !slices.ContainsFunc(imported, func(s *state.Stack) bool { return s.Identity == stack.Identity }) {
		return fmt.Errorf("stack %s has not been imported into this state, and its objects would have no owner", stack.Name)
	}
	retirement := heat.Retirement{API: h.api, Stack: stack, Timeout: h.timeout, Say: h.out.Say}
	if err := retirement.Check(ctx); err != nil {
		return err
	}
	h.out.Say("Heat will be told to retain every object of %s, and then to delete the stack. This cannot be undone.", stack.Name)
	if h.dryRun {
		return nil
	}
	if !h.yes {
		if err := ask(cmd); err != nil {
			return err
		}
	}
	if err := retirement.Run(ctx); err != nil {
		return err
	}
	h.out.Say("Heat has forgotten %s. Its objects are Damper's alone.", stack.Name)
	return nil
}

// importedStacks returns the stacks of the state that have all their objects.
func (h *heatImport) importedStacks(ctx context.Context) ([]*state.Stack, error) {
	store, err := h.openState(ctx, false)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	stacks, err := store.Stacks(ctx)
	return slices.DeleteFunc(stacks, func(s *state.Stack) bool { return s.Adopting }), err
}
