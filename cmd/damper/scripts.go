package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/report"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers/script"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// scriptFlags say whether and how the scripts of blueprints run.
type scriptFlags struct {
	options script.Options
	started *script.Provider
}

func (f *scriptFlags) register(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.options.KnownHosts, "script-known-hosts", nil, "host keys of the machines that scripts run on (default: OpenSSH's files)")
	flags.BoolVar(&f.options.Unconfined, "unconfined-scripts", false, "let scripts on the ops host reach all that Damper can, its credentials too")
}

// provider can run nothing unless the command has called startScripts.
func (f *scriptFlags) provider(store *state.Store) *script.Provider {
	if f.started == nil {
		return script.New(script.Options{Store: store, Preview: true})
	}
	return f.started
}

// startScripts comes before the reconciler of a command that applies. Close the result before the store.
func (a *app) startScripts(cmd *cobra.Command, store *state.Store, unattended bool) *script.Provider {
	options := a.scripts.options
	options.Store, options.Timeout, options.Unattended, options.Limits = store, a.timeout, unattended, a.limits()
	options.Private = slices.Concat(options.Private, credentialFiles(cmd.Flags()), []string{store.Dir(), store.KeyFile()})
	a.scripts.started = script.New(options)
	return a.scripts.started
}

// credentialFiles returns the files and folders with secrets that the operator has named. It goes
// by the form of a flag's name, so that one which is added later is kept from scripts too.
func credentialFiles(flags *pflag.FlagSet) []string {
	files := []string{os.Getenv("SOPS_AGE_KEY_FILE"), os.Getenv("PGPASSFILE")}
	flags.VisitAll(func(flag *pflag.Flag) {
		if whole, ok := flag.Value.(*section); ok {
			files = append(files, whole.secretFiles()...)
		}
		named := func(ending string) bool { return strings.HasSuffix(flag.Name, ending) }
		if !slices.ContainsFunc([]string{"config", "secrets", "-key", "key-file", "token-file", "secret-file"}, named) {
			return
		}
		if several, ok := flag.Value.(pflag.SliceValue); ok {
			files = append(files, several.GetSlice()...)
		} else {
			files = append(files, flag.Value.String())
		}
	})
	return slices.DeleteFunc(files, func(file string) bool { return file == "" })
}

func (a *app) logsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "logs --stack NAME [RESOURCE]",
		Short:   "Show what the scripts of a blueprint have logged",
		Example: "  damper logs --stack cluster\n  damper logs --stack cluster 'vm_scale[0]/disk_clone'",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.withOperations(func(cmd *cobra.Command, store *state.Store, _ string, operations []*state.Operation) error {
			journals := []report.Journal{}
			for _, operation := range operations {
				lines, err := store.Log(cmd.Context(), operation.ID)
				if err != nil {
					return err
				}
				if len(lines) > 0 || operation.Stage != state.Armed {
					journals = append(journals, report.NewJournal(operation, lines, store.CutOff(operation)))
				}
			}
			out := a.printer(cmd.OutOrStdout())
			if a.json() {
				return out.JSON(map[string]any{"operations": journals})
			}
			out.Journals(journals)
			return nil
		}),
	}
}

func (a *app) retryCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "retry --stack NAME [RESOURCE]",
		Short: "Let the daemon run the scripts that have failed again",
		Args:  cobra.MaximumNArgs(1),
		RunE:  a.editFailed("will run again", func(operation *state.Operation) { operation.Retry = true }),
	}
}

func (a *app) skipCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "skip --stack NAME RESOURCE",
		Short: "Count a script that has failed as done",
		Args:  cobra.ExactArgs(1),
		RunE:  a.editFailed("counts as done", func(operation *state.Operation) { operation.Stage = state.Skipped }),
	}
}

// editFailed returns a command that changes the journals of failed operations, for the next pass to find.
func (a *app) editFailed(effect string, edit func(*state.Operation)) func(*cobra.Command, []string) error {
	return a.withOperations(func(cmd *cobra.Command, store *state.Store, stack string, operations []*state.Operation) error {
		out, edited := a.printer(cmd.OutOrStdout()), []graph.Address{}
		for _, operation := range operations {
			switch failed, err := store.ChangeFailedOperation(cmd.Context(), operation.ID, edit); {
			case err != nil:
				return err
			case failed:
				edited = append(edited, operation.Address)
			}
		}
		if len(edited) == 0 {
			return fmt.Errorf("no such script of stack %s has failed", stack)
		}
		if a.json() {
			return out.JSON(map[string]any{"stack": stack, "resources": edited})
		}
		for _, address := range edited {
			out.Say("%s %s", address, effect)
		}
		return nil
	})
}

// withOperations runs a command on the operations of a stack, or on those within the address that it is given.
func (a *app) withOperations(run func(*cobra.Command, *state.Store, string, []*state.Operation) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return a.withStack(func(cmd *cobra.Command, store *state.Store, stack *state.Stack) error {
			operations, err := operationsWithin(cmd.Context(), store, stack.Name, args)
			if err != nil {
				return err
			}
			return run(cmd, store, stack.Name, operations)
		})(cmd, args)
	}
}

func operationsWithin(ctx context.Context, store *state.Store, stack string, within []string) ([]*state.Operation, error) {
	operations, err := store.Operations(ctx, stack)
	slices.SortFunc(operations, func(a, b *state.Operation) int {
		return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Address, b.Address))
	})
	if err != nil || len(within) == 0 {
		return operations, err
	}
	var addresses []string
	operations = slices.DeleteFunc(operations, func(operation *state.Operation) bool {
		addresses = append(addresses, string(operation.Address))
		return !operation.Address.Within(graph.Address(within[0]))
	})
	if len(operations) == 0 {
		return nil, fmt.Errorf("stack %s has run no script at %q%s", stack, within[0], diag.Suggest(within[0], addresses))
	}
	return operations, nil
}
