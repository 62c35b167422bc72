package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/damperhq/damper/internal/forge"
	"github.com/damperhq/damper/internal/forge/bot"
	"github.com/damperhq/damper/internal/report"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source/git"
	"github.com/spf13/cobra"
)

const forgeTokenVariable = "DAMPER_FORGE_TOKEN"

// voiceFlags say who speaks on a forge.
type voiceFlags struct {
	options   forge.Options
	tokenFile string
	listed    bool // among several repositories, which share no token
}

func (f *voiceFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.tokenFile, "forge-token-file", "", "file with the token for the forge's API (default $"+forgeTokenVariable+")")
	flags.StringVar(&f.options.Context, "forge-context", forge.DefaultContext, "name of the comment and the statuses, for several Dampers on one repository")
	flags.StringVar(&f.options.User, "forge-user", "", "the account that the token comments as (default: ask the forge)")
	flags.StringVar(&f.options.CAFile, "forge-ca-file", "", "certificates to trust for the forge's API, besides the system's")
}

// client takes fallback where the operator gives no token.
func (f voiceFlags) client(place forge.Place, fallback string) (*forge.Client, error) {
	if f.listed && f.tokenFile == "" {
		return nil, errors.New("the forge needs a forge_token_file")
	}
	f.options.Place, f.options.Token = place, func() (token string, err error) {
		content := []byte(cmp.Or(os.Getenv(forgeTokenVariable), fallback))
		if f.tokenFile != "" {
			content, err = os.ReadFile(f.tokenFile)
		}
		if token = trimSecret(content); token == "" && err == nil {
			err = errors.New("the forge needs a token, in $" + forgeTokenVariable + " or in the --forge-token-file")
		}
		return token, err
	}
	if _, err := f.options.Token(); err != nil {
		return nil, err
	}
	return forge.New(f.options)
}

// commentFlags let a job of CI post its review.
type commentFlags struct {
	voiceFlags
	wanted bool
}

func (f *commentFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.wanted, "comment", false, "in CI, post the result to the pull request, as a comment and a status")
	f.voiceFlags.register(cmd)
}

func (f commentFlags) post(cmd *cobra.Command, review *reconcile.Review) error {
	if !f.wanted {
		return nil
	}
	job, err := forge.FindJob(os.Getenv)
	if err == nil {
		err = f.postFor(cmd.Context(), job, review)
	}
	// The jobs of forks get no token that can write, and their exit status has to stay the verdict.
	if errors.Is(err, forge.ErrNoPullRequest) || err != nil && job.Pull.Fork {
		fmt.Fprintf(cmd.ErrOrStderr(), "No comment is posted: %v\n", err)
		return nil
	}
	if err != nil {
		return fmt.Errorf("--comment: %w", err)
	}
	return nil
}

func (f commentFlags) postFor(ctx context.Context, job forge.Job, review *reconcile.Review) error {
	client, err := f.client(job.Place, job.Token)
	if err != nil {
		return err
	}
	status := forge.StatusOf(review.Failed(), report.Summary(review))
	status.URL = job.URL
	return client.Verdict(ctx, job.Pull, report.Markdown(review, client.CommentLimit()), status)
}

// botFlags let the daemon review pull requests.
type botFlags struct {
	voiceFlags
	kind, url, forks string
}

const noForge = "none"

func (f *botFlags) register(cmd *cobra.Command) {
	addChoice(cmd, &f.kind, "forge", "review pull requests and mark commits on this kind of forge", noForge, "github", "gitlab", "gitea", "forgejo")
	cmd.Flags().StringVar(&f.url, "forge-url", "", "the forge's own address (default: from --repo)")
	addChoice(cmd, &f.forks, "forge-forks", "the review of pull requests from forks", string(bot.Offline), string(bot.Live), string(bot.Skip))
	f.voiceFlags.register(cmd)
}

// forgeBots gives a bot to each repository that has a forge.
type forgeBots struct{}

func (forgeBots) register(*cobra.Command) {} // the flags are the repository's

func (forgeBots) attach(s *service) error {
	for _, f := range s.followers {
		run, err := f.repository.bot.attach(f.Daemon, f.repository.git)
		if err != nil {
			return f.repository.blame(err)
		}
		s.beside(run)
	}
	return nil
}

// attach returns the work to run beside the daemon.
func (f botFlags) attach(daemon *reconcile.Daemon, repository git.Options) (func(context.Context), error) {
	if f.kind == noForge {
		if f.url != "" || f.tokenFile != "" {
			return nil, errors.New("say which kind of forge it is, with --forge")
		}
		return func(context.Context) {}, nil
	}
	place, err := forge.Locate(forge.Kind(strings.Replace(f.kind, "forgejo", "gitea", 1)), f.url, repository.URL)
	if err != nil {
		return nil, err
	}
	f.options.CAFile = cmp.Or(f.options.CAFile, repository.CAFile)
	client, err := f.client(place, "")
	if err != nil {
		return nil, err
	}
	proposals, err := git.OpenProposals(repository)
	if err != nil {
		return nil, err
	}
	b := bot.New(bot.Options{Forge: client, Git: proposals, Reconciler: daemon.Reconciler, Forks: bot.Forks(f.forks), Interval: daemon.Interval, Log: daemon.Log})
	b.OnDuty = func() bool { return daemon.Tends(".forge") }
	daemon.Moved = b.Hear
	return b.Run, nil
}
