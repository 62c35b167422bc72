package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
	"github.com/google/uuid"
	"github.com/spf13/cobra"
)

func (a *app) recoverCommand() *cobra.Command {
	var t takeover
	var hints recoveryFlags
	var anew bool
	cmd := &cobra.Command{
		Use:   "recover [DIR]",
		Short: "Rebuild a lost state from the repository and the ownership marks",
		Long: `Recover finds the objects that carry each stack's mark, records them, and says what it could not get back.
It builds and deletes nothing. Run it at the commit that was last applied.`,
		Example: "  damper recover --dry-run\n  damper recover --stack db --value password=password.txt",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if anew {
				return a.allowNamesakes(cmd)
			}
			recovery, err := hints.parse()
			if err == nil {
				t.workspace, err = a.openDeclared(t.template, dirs)
			}
			if err == nil && recovery.StackID+strings.Join(hints.objects, "")+strings.Join(hints.values, "") != "" {
				err = t.chooseOne()
			}
			if err != nil {
				return err
			}
			recovery.Vouched = len(a.stacks) > 0 || len(hints.values) > 0
			return a.takeOver(cmd, t, func(ctx context.Context, r *reconcile.Reconciler, d *reconcile.Desired, preview bool) *reconcile.Adopted {
				recovery := recovery
				recovery.Preview = preview
				return r.Recover(ctx, d, recovery)
			})
		},
	}
	t.register(cmd)
	cmd.Flags().StringVar(&hints.stackID, "stack-id", "", "which of several stacks of one name is meant")
	cmd.Flags().StringArrayVar(&hints.objects, "object", nil, "ADDRESS=ID, or ADDRESS=none, where the marks do not tell; may be repeated")
	cmd.Flags().StringArrayVar(&hints.values, "value", nil, "ADDRESS=FILE with a generated password or private key; may be repeated")
	cmd.Flags().BoolVar(&anew, "anew", false, "recover nothing, and let --stack be built beside the objects that carry its name")
	for _, other := range []string{"stack-id", "object", "value", "dry-run"} {
		cmd.MarkFlagsMutuallyExclusive("anew", other)
	}
	return cmd
}

type recoveryFlags struct {
	stackID         string
	objects, values []string
}

func (f recoveryFlags) parse() (recovery reconcile.Recovery, err error) {
	recovery.Objects, recovery.Values = map[graph.Address]string{}, map[graph.Address]value.Value{}
	if f.stackID != "" {
		id, err := uuid.Parse(f.stackID)
		if err != nil {
			return recovery, errors.New("--stack-id takes a UUID")
		}
		recovery.StackID = id.String()
	}
	for _, pair := range f.objects {
		address, id, _ := strings.Cut(pair, "=")
		if address == "" || id == "" {
			return recovery, errors.New("--object takes ADDRESS=ID")
		}
		recovery.Objects[graph.Address(address)] = id
	}
	for _, pair := range f.values {
		address, file, _ := strings.Cut(pair, "=")
		if address == "" || file == "" {
			return recovery, errors.New("--value takes ADDRESS=FILE")
		}
		if recovery.Values[graph.Address(address)], err = readValue(file); err != nil {
			// It is not named, since it may be the secret itself, given by mistake.
			return recovery, fmt.Errorf("--value %s: the file is empty or cannot be read", address)
		}
	}
	return recovery, nil
}

func (a *app) allowNamesakes(cmd *cobra.Command) error {
	if len(a.stacks) == 0 {
		return errors.New("--anew needs the name of a stack in --stack")
	}
	store, err := a.openState(cmd.Context(), true)
	if err != nil {
		return err
	}
	defer store.Close()
	for _, name := range a.stacks {
		if err := source.CheckName(name); err != nil {
			return err
		}
		if err := a.reconciler(store, nil).AllowNamesakes(cmd.Context(), name); err != nil {
			return err
		}
		a.printer(cmd.ErrOrStderr()).Say("Stack %s may be built anew. The objects that carry its name now stay as they are.", name)
	}
	return nil
}
