package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/damperhq/damper/internal/report"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/folder"
	"github.com/damperhq/damper/source/git"
	"github.com/spf13/cobra"
)

type runFlags struct {
	git       git.Options
	tokenFile string
	interval  time.Duration
	config    string
	guests    guestFlags
	bot       botFlags
}

func (a *app) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:     "run",
		Short:   "Follow a repository, apply what is pushed and repair drift",
		Example: "  damper run --repo git@git.example.org:ops/cloud.git --branch main\n  damper run --config /etc/damper/config.yaml",
		Args:    cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return readConfig(f.config, cmd.Flags()) },
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.run(cmd, f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.git.URL, "repo", "", "URL of a git repository, or a local repository or folder")
	flags.StringVar(&f.git.Branch, "branch", "", "branch to follow (default: the repository's own)")
	flags.Var(positive(&f.interval, time.Minute), "interval", "time between polls of git, and between looks for drift")
	flags.StringVar(&f.config, "config", "", "YAML file whose keys are the names of these flags")
	flags.StringVar(&f.tokenFile, "git-token-file", "", "file with a token for https (default $DAMPER_GIT_TOKEN)")
	flags.StringVar(&f.git.Username, "git-username", "", "user name that goes with the token")
	flags.StringVar(&f.git.CAFile, "git-ca-file", "", "certificates to trust for https, besides the system's")
	flags.StringVar(&f.git.SSHKeyFile, "ssh-key", "", "private key for ssh (default: ssh-agent)")
	flags.StringVar(&f.git.KnownHostsFile, "known-hosts", "", "host keys for ssh (default: OpenSSH's files)")
	flags.StringSliceVar(&f.git.SignerFiles, "signers", nil, "file of GPG or SSH public keys, one of which must have signed the newest commit; may be repeated")
	f.guests.register(cmd)
	f.bot.register(cmd)
	return cmd
}

func (a *app) run(cmd *cobra.Command, f runFlags) error {
	switch {
	case f.git.URL == "":
		return errors.New("say what to follow with --repo, or with repo in the --config file")
	case len(a.stacks) > 0:
		return errors.New("the daemon follows every stack of its repository, and takes no --stack")
	}
	ctx := cmd.Context()
	stateDir, err := a.statePath()
	if err != nil {
		return err
	}
	followed, err := f.open(stateDir)
	if err != nil {
		return err
	}
	store, err := a.openState(ctx, true)
	if err != nil {
		return err
	}
	defer store.Close()
	claim, err := store.ClaimDaemon(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", store.Dir(), err)
	}
	defer claim.Close()
	guests, err := f.guests.serve(ctx, store, false)
	if err != nil {
		return err
	}
	defer guests.close()
	scripts, err := a.startScripts(cmd, store, true)
	if err != nil {
		return err
	}
	defer scripts.Close()

	log, reconciler := a.logger(cmd), a.reconciler(store, guests.hub)
	reconciler.Deaf, reconciler.Events = guests.deaf, report.Log(log)
	follower := &reconcile.Daemon{Reconciler: reconciler, Source: followed, Interval: f.interval, Log: log, Wake: guests.hub.Changed()}
	runBot, err := f.bot.attach(follower, f.git)
	if err != nil {
		return err
	}
	log.Info("started", "version", version(), "source", followed.Origin(), "state", store.Dir(), "interval", f.interval.String(), "guests", guests.url)
	_, _ = daemon.SdNotify(false, daemon.SdNotifyReady) // outside systemd there is nobody to tell
	var beside sync.WaitGroup
	beside.Go(func() { runBot(ctx) })
	follower.Run(ctx)
	beside.Wait()
	log.Info("stopped")
	return nil
}

func (f *runFlags) open(stateDir string) (source.Source, error) {
	if info, err := os.Stat(f.git.URL); err == nil && info.IsDir() && !git.IsRepository(f.git.URL) {
		if f.git.Branch != "" {
			return nil, fmt.Errorf("%s is not a git repository, so it has no branch %s", f.git.URL, f.git.Branch)
		}
		if len(f.git.SignerFiles) > 0 {
			return nil, fmt.Errorf("%s is not a git repository, so it has no signatures to check", f.git.URL)
		}
		return folder.Open(f.git.URL, stateDir)
	}
	f.git.CacheDir, f.git.Token = filepath.Join(stateDir, "git"), os.Getenv("DAMPER_GIT_TOKEN")
	if f.tokenFile != "" {
		token, err := os.ReadFile(f.tokenFile)
		if err != nil {
			return nil, err
		}
		f.git.Token = strings.TrimSpace(string(token))
	}
	return git.Open(f.git)
}

func (a *app) logger(cmd *cobra.Command) *slog.Logger {
	options := &slog.HandlerOptions{}
	if a.verbose {
		options.Level = slog.LevelDebug
	}
	if a.json() {
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options))
	}
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options))
}
