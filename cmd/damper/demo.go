package main

import (
	"time"

	"github.com/damperhq/damper/internal/demo"
	"github.com/spf13/cobra"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Show the whole loop on a built-in cloud, with nothing to set up",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			out, pause := a.printer(cmd.OutOrStdout()), time.Duration(0)
			if out.IsTerminal() {
				pause = 2 * time.Second // somebody is reading along
			}
			return demo.Run(cmd.Context(), out, pause)
		},
	}
}
