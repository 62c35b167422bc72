package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/folder"
	"github.com/damperhq/damper/source/git"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// daemonWide are the flags of all commands that cannot differ from one repository to the next.
var daemonWide = []string{"state", "state-key", "local-dir", "lease", "stack", "format", "verbose", "timeout"}

// repositoryFlags say where a repository is, and how to reach it.
type repositoryFlags struct {
	git       git.Options
	tokenFile string
	cadence
	bot botFlags
}

// cadence may be set for all repositories, and for each.
type cadence struct{ interval, glance time.Duration }

func (f *repositoryFlags) register(cmd *cobra.Command, initial cadence) {
	flags := cmd.Flags()
	flags.StringVar(&f.git.URL, "repo", "", "URL of a git repository, or a local repository or folder")
	flags.StringVar(&f.git.Branch, "branch", "", "branch to follow (default: the repository's own)")
	flags.StringVar(&f.git.Tag, "tag", "", "in place of a branch, follow the highest version among the tags that match, such as 'v1.*'")
	flags.Var(positive(&f.interval, initial.interval), "interval", "time between polls of git, and between passes over a stack")
	flags.Var(positive(&f.glance, initial.glance), "drift-interval", "time between looks at OpenStack's listings for drift")
	flags.StringVar(&f.tokenFile, "git-token-file", "", "file with a token for https (default $DAMPER_GIT_TOKEN)")
	flags.StringVar(&f.git.Username, "git-username", "", "user name that goes with the token")
	flags.StringVar(&f.git.CAFile, "git-ca-file", "", "certificates to trust for https, besides the system's")
	flags.StringVar(&f.git.SSHKeyFile, "ssh-key", "", "private key for ssh (default: ssh-agent)")
	flags.StringVar(&f.git.KnownHostsFile, "known-hosts", "", "host keys for ssh (default: OpenSSH's files)")
	flags.StringSliceVar(&f.git.SignerFiles, "signers", nil, "file of GPG or SSH public keys, one of which must have signed the newest commit; may be repeated")
	f.bot.register(cmd)
}

// repository is one that the daemon follows.
type repository struct {
	repositoryFlags
	app         *app     // the daemon's settings, with the repository's own over them
	pos         diag.Pos // of its entry, or zero for the short form
	credentials []string // the files with secrets that its entry names
	source      source.Source
}

func (r *repository) blame(err error) error {
	var faults diag.List
	faults.AddAt(r.pos, "", err)
	return faults.Err()
}

// openRepositories checks the settings of each repository, and makes no connection.
func (a *app) openRepositories(cmd *cobra.Command, f runFlags) ([]*repository, error) {
	a.allow.closed = true
	repositories, err := a.readRepositories(cmd, f)
	if err != nil {
		return nil, err
	}
	dir, err := a.statePath()
	if err != nil {
		return nil, err
	}
	var faults diag.List
	private := append(credentialFiles(cmd.Flags()), a.private()...)
	for _, r := range repositories {
		private = append(private, r.credentials...)
	}
	seen := map[string]*repository{}
	for _, r := range repositories {
		if r.source, err = r.open(dir, private); err != nil {
			faults.Add(r.blame(err))
		} else if first := seen[r.source.Origin()]; first != nil {
			faults.Addf(r.pos, "%s is listed at line %d too; a repository is followed once", r.source.Origin(), first.pos.Line)
		} else {
			seen[r.source.Origin()] = r
		}
	}
	return repositories, faults.Err()
}

func (a *app) readRepositories(cmd *cobra.Command, f runFlags) ([]*repository, error) {
	list := f.repositories.Entry
	switch {
	case list.Value.IsNull() && f.repository.git.URL == "":
		return nil, errors.New("say what to follow with --repo, or with repo or repositories in the --config file")
	case list.Value.IsNull():
		f.repository.git.Token = os.Getenv("DAMPER_GIT_TOKEN")
		return []*repository{{repositoryFlags: f.repository, app: a}}, nil
	case len(list.Value.Items()) == 0:
		return nil, diag.Errorf(list.Pos, "repositories: expected a list with an entry for each, such as {repo: URL}")
	}

	// One repository's token must not go to another's host.
	var faults diag.List
	own := &cobra.Command{}
	new(repositoryFlags).register(own, cadence{})
	own.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if !strings.HasSuffix(flag.Name, "interval") && cmd.Flag(flag.Name).Value.String() != flag.DefValue {
			faults.Addf(list.Pos, "with repositories, %s belongs in the entry of the one that it is for", configKey(flag.Name))
		}
	})
	var repositories []*repository
	for _, entry := range list.Value.Items() {
		r, err := a.readRepository(entry, f.repository.cadence)
		repositories = append(repositories, r)
		faults.Add(err)
	}
	return repositories, faults.Err()
}

func (a *app) readRepository(entry value.Value, initial cadence) (*repository, error) {
	r := &repository{app: &app{}, pos: entry.Pos()}
	if entry.Kind() != value.KindMap {
		return r, diag.Errorf(r.pos, "expected a repository's settings, such as {repo: URL}, found %s", entry.Kind())
	}
	cmd := &cobra.Command{}
	r.register(cmd, initial)
	r.app.register(cmd)
	*r.app, r.bot.listed = *a, true
	var faults diag.List
	for _, setting := range entry.Entries() {
		switch name := strings.ReplaceAll(setting.Key, "_", "-"); {
		case slices.Contains(daemonWide, name):
			return r, diag.Errorf(setting.Pos, "%s is the same for all repositories; put it at the top of the file", setting.Key)
		case name == "mandatory-policy" && !setting.Value.IsNull():
			r.app.mandate = mandateFlag{}
		}
	}
	if faults.Add(setFlags(entry, cmd.LocalFlags(), daemonWide...)); r.git.URL == "" {
		faults.Addf(r.pos, "say where this repository is, with repo")
	}
	r.credentials = credentialFiles(cmd.LocalFlags())
	return r, faults.Err()
}

func (f *repositoryFlags) open(stateDir string, private []string) (source.Source, error) {
	if info, err := os.Stat(f.git.URL); err == nil && info.IsDir() && !git.IsRepository(f.git.URL) {
		if f.git.Branch != "" {
			return nil, fmt.Errorf("%s is not a git repository, so it has no branch %s", f.git.URL, f.git.Branch)
		}
		if f.git.Tag != "" {
			return nil, fmt.Errorf("%s is not a git repository, so it has no tags", f.git.URL)
		}
		if len(f.git.SignerFiles) > 0 {
			return nil, fmt.Errorf("%s is not a git repository, so it has no signatures to check", f.git.URL)
		}
		return folder.Open(f.git.URL, private...)
	}
	if f.git.Tag != "" && f.bot.kind != noForge {
		return nil, errors.New("--forge reviews pull requests against the branch that is followed, so it cannot go with --tag")
	}
	f.git.CacheDir = filepath.Join(stateDir, "git")
	if f.tokenFile != "" {
		token, err := os.ReadFile(f.tokenFile)
		if err != nil {
			return nil, err
		}
		f.git.Token = trimSecret(token)
	}
	return git.Open(f.git)
}
