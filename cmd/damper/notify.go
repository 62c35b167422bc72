package main

import (
	"cmp"
	"fmt"

	"github.com/damperhq/damper/internal/notify"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// notifiers tell webhooks and chats of events.
type notifiers struct {
	list    section
	targets []*notify.Target
}

func (n *notifiers) register(cmd *cobra.Command) { n.list.register(cmd.Flags(), "notify") }

func (n *notifiers) check() (err error) {
	named := map[string]bool{}
	n.targets, err = readEntries(n.list, func(flags *pflag.FlagSet) func() (*notify.Target, error) {
		t := &notify.Target{}
		flags.StringVar(&t.Name, "name", "", "")
		flags.StringVar(&t.Kind, "kind", "", "")
		flags.StringSliceVar(&t.Events, "events", nil, "")
		flags.StringSliceVar(&t.Stacks, "stacks", nil, "")
		urlFile, secretFile := flags.String("url-file", "", ""), flags.String("secret-file", "", "")
		return func() (_ *notify.Target, err error) {
			if t.URL, err = readSecretFile("url_file", *urlFile); err == nil && *secretFile != "" {
				t.Secret, err = readSecretFile("secret_file", *secretFile)
			}
			if t.Name = cmp.Or(t.Name, t.Kind); named[t.Name] {
				return nil, fmt.Errorf("another target is called %q; give each a name", t.Name)
			}
			named[t.Name] = true
			return t, cmp.Or(err, t.Check())
		}
	})
	return err
}

func (n *notifiers) attach(s *service) error {
	if err := n.check(); err != nil {
		return err
	}
	for _, target := range n.targets {
		// A new target starts here, ahead of the first pass.
		if _, err := s.store.Told(s.cmd.Context(), target.Name); err != nil {
			return err
		}
		s.beside((&notify.Courier{Target: target, Ledger: s.store, Log: s.log}).Run)
	}
	return nil
}
