package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/damperhq/damper/reconcile"
	"github.com/spf13/cobra"
)

func (a *app) unmanagedCommand() *cobra.Command {
	var exitCode bool
	cmd := &cobra.Command{
		Use:   "unmanaged",
		Short: "List the objects that no stack owns",
		Long:  "Unmanaged looks in the cloud of --os-cloud, on the host of --libvirt-uri, and wherever the state has objects. It writes nothing.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(a.stacks) > 0 {
				return errors.New("unmanaged lists what no stack owns, so it takes no --stack")
			}
			r, err := a.onlooker(cmd.Context(), guestFlags{})
			if err != nil {
				return err
			}
			var defaults []string
			if cmp.Or(r.Cloud, os.Getenv("OS_AUTH_URL")) != "" {
				defaults = append(defaults, "openstack")
			}
			if a.libvirt.defaultURI() != "" {
				defaults = append(defaults, "libvirt")
			}
			if r.Store != nil {
				defer r.Store.Close()
			} else if len(defaults) == 0 {
				return errors.New("there is no state to say where to look; pass --os-cloud or --libvirt-uri")
			}
			orphans, err := r.Unmanaged(cmd.Context(), defaults...)
			if out := a.printer(cmd.OutOrStdout()); a.json() {
				err = errors.Join(out.JSON(map[string]any{"complete": err == nil, "objects": append([]reconcile.Orphan{}, orphans...)}), err)
			} else if err == nil || len(orphans) > 0 {
				out.Orphans(orphans)
			}
			if err == nil && exitCode && len(orphans) > 0 {
				return exitChanges
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with status 2 when there are any")
	return cmd
}
