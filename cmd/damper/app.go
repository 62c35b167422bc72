package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/report"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/local"
	"github.com/damperhq/damper/providers/openstack"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
	"github.com/spf13/cobra"
)

// app holds the flags that commands share, and wires the parts together from them.
type app struct {
	stateKey string
	stateDir string
	sharing  sharingFlags
	stacks   []string
	cloud    string
	pace     openstack.Pace
	format   string
	policy   string
	mandate  mandateFlag
	allow    limitFlags
	secrets  secretFlags
	timeout  time.Duration
	verbose  bool
	review   reviewFlags
	libvirt  libvirtFlags
	scripts  scriptFlags
}

func (a *app) register(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.stateDir, "state", "", "folder of the state, or a postgres:// URL (default $DAMPER_STATE, or ~/.local/state/damper)")
	flags.StringVar(&a.stateKey, "state-key", "", "file with the state's key (default $DAMPER_STATE_KEY, or state.key in the state's folder)")
	a.sharing.register(flags)
	flags.StringSliceVar(&a.stacks, "stack", nil, "the stack to work on; may be repeated")
	flags.StringVar(&a.cloud, "os-cloud", "", "entry of clouds.yaml for stacks that name none (default $OS_CLOUD)")
	flags.Var(atLeastOne(&a.pace.InFlight, openstack.DefaultInFlight), "os-concurrency", "most requests at a time to each service of a cloud")
	flags.Var(atLeastOne(&a.pace.PerSecond, 200), "os-rate", "most requests a second to each service of a cloud")
	a.allow.register(flags)
	a.secrets.register(flags)
	flags.Var(positive(&a.timeout, time.Hour), "timeout", "longest wait for one object")
	a.libvirt.register(flags)
	a.scripts.register(flags)
	flags.Var(&a.mandate, "mandatory-policy", "folder of rules that no repository can waive or switch off")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "show everything")
	addChoice(root, &a.format, "format", "form of the output", "text", "json")
	addChoice(root, &a.policy, "policy", "whether a denial stops a change, or is only reported", "enforce", "audit")
	_ = root.MarkPersistentFlagDirname("state") // these fail only for a flag that does not exist
	_ = root.MarkPersistentFlagDirname("secrets")
	_ = root.RegisterFlagCompletionFunc("stack", a.completeStacks)
}

func (a *app) json() bool { return a.format == "json" }

func (a *app) printer(out io.Writer) *report.Printer {
	printer := report.New(out)
	printer.Verbose = a.verbose
	return printer
}

// commentary is the printer of what people read along the way. It keeps off stdout where JSON goes there.
func (a *app) commentary(cmd *cobra.Command) *report.Printer {
	if a.json() {
		return a.printer(cmd.ErrOrStderr())
	}
	return a.printer(cmd.OutOrStdout())
}

// reconciler takes a nil store and a nil hub where there is no state.
func (a *app) reconciler(store *state.Store, hub *guest.Hub) *reconcile.Reconciler {
	if hub != nil {
		hub.JobTimeout = a.timeout
	}
	limits := a.limits()
	return &reconcile.Reconciler{
		Catalog: catalog(openstack.Options{Guests: hub, Limits: limits, Pace: a.pace}, a.scripts.provider(store), a.libvirt.provider(limits)),
		Store:   store, Cloud: a.defaultCloud(), Limits: limits,
		Audit: a.policy == "audit", Mandate: a.mandate.Mandate, Fetch: source.Fetcher(limits.Downloads), Timeout: a.timeout,
		Secret: a.secrets.reader(), Decrypt: a.secrets.keys().Open,
	}
}

func catalog(clouds openstack.Options, others ...providers.Provider) *providers.Catalog {
	return providers.NewCatalog(append(others, local.New(clouds.Guests), openstack.New(clouds))...)
}

// oneStack returns the recorded stack that --stack names.
func (a *app) oneStack(ctx context.Context, store *state.Store) (*state.Stack, error) {
	names, err := stackNames(ctx, store)
	switch {
	case err != nil:
		return nil, err
	case len(a.stacks) != 1:
		return nil, fmt.Errorf("name one stack with --stack; the state has: %s", cmp.Or(strings.Join(names, ", "), "none"))
	case !slices.Contains(names, a.stacks[0]):
		return nil, fmt.Errorf("the state in %s has no stack %q%s", store, a.stacks[0], diag.Suggest(a.stacks[0], names))
	}
	return store.Stack(ctx, a.stacks[0])
}

func stackNames(ctx context.Context, store *state.Store) ([]string, error) {
	stacks, err := store.Stacks(ctx)
	names := make([]string, len(stacks))
	for i, stack := range stacks {
		names[i] = stack.Name
	}
	return names, err
}

func (a *app) completeStacks(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if store, err := a.openState(cmd.Context(), false); err == nil {
		defer store.Close()
		names, _ = stackNames(cmd.Context(), store)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// withStack runs a command on the recorded stack that --stack names.
func (a *app) withStack(run func(*cobra.Command, *state.Store, *state.Stack) error) func(*cobra.Command, []string) error {
	return a.withState(func(cmd *cobra.Command, store *state.Store, _ []string) error {
		stack, err := a.oneStack(cmd.Context(), store)
		if err != nil {
			return err
		}
		return run(cmd, store, stack)
	})
}
