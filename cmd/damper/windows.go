package main

import (
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/window"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// calendar holds changes back outside sync windows, and during freezes.
type calendar struct {
	windows, freezes section
	window.Calendar
}

func (c *calendar) register(cmd *cobra.Command) {
	c.windows.register(cmd.Flags(), "windows")
	c.freezes.register(cmd.Flags(), "freezes")
}

func (c *calendar) check() error {
	var faults diag.List
	var err error
	c.Windows, err = readEntries(c.windows, periodFlags)
	faults.Add(err)
	c.Freezes, err = readEntries(c.freezes, periodFlags)
	faults.Add(err)
	return faults.Err()
}

func periodFlags(flags *pflag.FlagSet) func() (*window.Period, error) {
	var spec window.Spec
	flags.StringSliceVar(&spec.Stacks, "stacks", nil, "")
	flags.StringSliceVar(&spec.Days, "days", nil, "")
	flags.StringVar(&spec.Hours, "hours", "", "")
	flags.StringVar(&spec.From, "from", "", "")
	flags.StringVar(&spec.Until, "until", "", "")
	flags.StringVar(&spec.Zone, "zone", "", "")
	flags.StringVar(&spec.Reason, "reason", "", "")
	flags.BoolVar(&spec.Repair, "repair", false, "")
	return func() (*window.Period, error) { return spec.Period() } //nolint:gocritic // spec.Period would copy spec before it is set
}

func (c *calendar) attach(s *service) error {
	for _, f := range s.followers {
		f.Hold = c.hold
	}
	return c.check()
}

func (c *calendar) hold(stack string, repair bool) (reason string, until time.Time) {
	if wait := c.Wait(stack, repair, time.Now()); wait != nil {
		return wait.String(), wait.Until
	}
	return "", time.Time{}
}
