package main

import (
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/state"
	"github.com/spf13/cobra"
)

// tokenCommand works on the state itself, so that no token can make another.
func (a *app) tokenCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "token", Short: "Create, list and revoke the tokens of the API and the page", RunE: runSubcommand}
	cmd.AddCommand(a.createTokenCommand(), &cobra.Command{
		Use:   "list",
		Short: "List the tokens that are valid",
		Args:  cobra.NoArgs,
		RunE:  a.withState(a.listTokens),
	}, &cobra.Command{
		Use:   "revoke NAME",
		Short: "End a token, and the sessions that were opened with it",
		Args:  cobra.ExactArgs(1),
		RunE: a.withState(func(cmd *cobra.Command, store *state.Store, args []string) error {
			return store.RevokeToken(cmd.Context(), args[0])
		}),
	})
	return cmd
}

func (a *app) createTokenCommand() *cobra.Command {
	var role, until string
	cmd := &cobra.Command{
		Use:     "create NAME",
		Short:   "Make a token, and print it for the only time",
		Example: "  damper token create wall\n  damper token create ci --role operator --until 2160h",
		Args:    cobra.ExactArgs(1),
		RunE: a.withState(func(cmd *cobra.Command, store *state.Store, args []string) (err error) {
			var expires time.Time
			if cmd.Flags().Changed("until") {
				if expires, err = readUntil(until); err != nil {
					return err
				}
			}
			token, err := store.CreateTokenUntil(cmd.Context(), args[0], api.Role(role), expires)
			if err != nil {
				return err
			}
			return a.tell(cmd, map[string]string{"name": args[0], "role": role, "token": token}, "%s", token)
		}),
	}
	addChoice(cmd, &role, "role", "a viewer reads; an operator also approves, suspends, resumes and syncs", string(api.Viewer), string(api.Operator))
	cmd.Flags().StringVar(&until, "until", "", "when it expires: a time from now such as 720h, or 2027-01-04T08:00:00+01:00 (default: never)")
	return cmd
}

func (a *app) listTokens(cmd *cobra.Command, store *state.Store, _ []string) error {
	tokens, err := store.Tokens(cmd.Context())
	if err != nil {
		return err
	}
	if a.json() {
		return a.printer(cmd.OutOrStdout()).JSON(map[string]any{"tokens": append([]*state.Credential{}, tokens...)})
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tROLE\tCREATED\tEXPIRES")
	for _, token := range tokens {
		expires := "never"
		if !token.Expires.IsZero() {
			expires = token.Expires.Local().Format(time.DateTime)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", token.Name, token.Role, token.Created.Local().Format(time.DateTime), expires)
	}
	return table.Flush()
}
