package main

import (
	"fmt"
	"net"
	"time"

	"github.com/damperhq/damper/internal/sandbox"
	"github.com/spf13/cobra"
)

func sandboxCommand() *cobra.Command {
	var address string
	var options sandbox.Options
	cmd := &cobra.Command{
		Use:     "sandbox",
		Short:   "Serve a make-believe OpenStack, and print its clouds.yaml",
		Long:    "Sandbox serves an OpenStack that lives in memory until it is interrupted. Its servers run no guest.",
		Example: "  damper sandbox > clouds.yaml &\n  damper apply --os-cloud sandbox",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return err
			}
			defer serveHTTP(listener, sandbox.New(options))()
			url := "http://" + listener.Addr().String()
			fmt.Fprintf(cmd.OutOrStdout(), "%s", sandbox.CloudsYAML(url))
			fmt.Fprintf(cmd.ErrOrStderr(), "Cloud \"sandbox\" is at %s until you interrupt it.\n", url)
			<-cmd.Context().Done()
			return nil
		},
	}
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:0", "HOST:PORT to serve at")
	cmd.Flags().DurationVar(&options.BuildTime, "build-time", 300*time.Millisecond, "how long servers and volumes take to build")
	cmd.Flags().DurationVar(&options.Latency, "latency", 0, "delay of every request")
	return cmd
}
