package main

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/damperhq/damper/internal/demo"
	"github.com/spf13/cobra"
)

func (a *app) demoCommand() *cobra.Command {
	var serve bool
	var port uint16
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Show the whole loop on a built-in cloud, with nothing to set up",
		Example: "  damper demo\n  damper demo --serve",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			out, pause := a.printer(cmd.OutOrStdout()), time.Duration(0)
			switch {
			case serve:
				listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
				if err != nil {
					return err
				}
				defer listener.Close()
				return demo.Serve(cmd.Context(), out, listener, version())
			case cmd.Flags().Changed("port"):
				return errors.New("--port goes with --serve")
			case out.IsTerminal():
				pause = 2 * time.Second // somebody is reading along
			}
			return demo.Run(cmd.Context(), out, pause)
		},
	}
	cmd.Flags().BoolVar(&serve, "serve", false, "keep running with a dozen stacks, and serve the web page on loopback")
	cmd.Flags().Uint16Var(&port, "port", 0, "port of --serve (default: a free one)")
	return cmd
}
