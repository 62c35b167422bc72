// Damper keeps OpenStack and KVM hosts in line with the templates in a git repository.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/report"
	"github.com/spf13/cobra"
)

// exitStatus ends a command that has already said why.
type exitStatus int

const (
	exitFailure exitStatus = 1
	exitChanges exitStatus = 2
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	// The first signal asks for a clean stop; a second one is the usual, abrupt kind.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)

	err := newRoot().ExecuteContext(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	for _, fault := range diag.Split(err) {
		fmt.Fprintln(os.Stderr, "damper:", report.Printable(fault.Error()))
	}
	if err != nil {
		os.Exit(int(exitFailure))
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "damper",
		Short: "Keep OpenStack and KVM hosts in line with the templates in a git repository",
		Long: `Damper checks Heat templates and Cloudify blueprints against policy, applies them to OpenStack and libvirt, and repairs drift.
It needs no Heat service and no Cloudify manager. To see the whole loop with nothing to set up, run: damper demo`,
		Version:            version(),
		SilenceErrors:      true,
		SilenceUsage:       true,
		DisableSuggestions: true,
		Args:               cobra.ArbitraryArgs,
		RunE:               runSubcommand,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	app := &app{}
	app.register(root)
	root.AddCommand(
		app.checkCommand(), app.planCommand(), app.applyCommand(), app.destroyCommand(), app.outputCommand(),
		app.runCommand(), app.statusCommand(), app.approveCommand(), app.logsCommand(), app.retryCommand(), app.skipCommand(), app.stateCommand(), app.policyCommand(),
		app.historyCommand(), app.suspendCommand(), app.resumeCommand(), app.syncCommand(), app.tokenCommand(),
		app.importCommand(), app.recoverCommand(), app.unmanagedCommand(),
		app.demoCommand(), sandboxCommand(), app.versionCommand(),
	)
	root.AddCommand(app.initCommand(), app.doctorCommand(), manualCommand())
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = runSubcommand // or an unknown shell would get the help, as its script
	}
	return root
}

// runSubcommand is for a command that only groups others.
func runSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return cmd.Help()
	}
	var names []string
	for _, command := range cmd.Commands() {
		if !command.Hidden {
			names = append(names, command.Name())
		}
	}
	return fmt.Errorf("unknown command %q%s", args[0], diag.Suggest(args[0], names))
}
