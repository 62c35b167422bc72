package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/sandbox"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/local"
	"github.com/damperhq/damper/providers/openstack"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/git"
	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/object"
)

//go:embed repository estate
var files embed.FS

// site is a cloud, a state and an empty git repository, all of which go when it is closed.
type site struct {
	dir      string
	cloud    *sandbox.Cloud
	server   *httptest.Server
	store    *state.Store
	worktree *gogit.Worktree
	source   source.Source
}

func openSite(ctx context.Context, buildTime time.Duration) (*site, error) {
	dir, err := os.MkdirTemp("", "damper-demo")
	if err != nil {
		return nil, err
	}
	s := &site{dir: dir, cloud: sandbox.New(sandbox.Options{BuildTime: buildTime})}
	s.server = httptest.NewServer(s.cloud)
	if err := s.furnish(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *site) furnish(ctx context.Context) error {
	if err := os.WriteFile(s.cloudsFile(), sandbox.CloudsYAML(s.server.URL), 0o600); err != nil {
		return err
	}
	repository, err := gogit.PlainInit(s.repository(), false)
	if err != nil {
		return err
	}
	if s.worktree, err = repository.Worktree(); err != nil {
		return err
	}
	if s.source, err = git.Open(git.Options{URL: s.repository()}); err != nil {
		return err
	}
	s.store, err = state.Open(ctx, filepath.Join(s.dir, "state"))
	return err
}

func (s *site) close() {
	if s.store != nil {
		_ = s.store.Close()
	}
	s.server.Close()
	_ = os.RemoveAll(s.dir)
}

func (s *site) cloudsFile() string { return filepath.Join(s.dir, "clouds.yaml") }
func (s *site) repository() string { return filepath.Join(s.dir, "repository") }

// daemon takes a nil hub where no guest calls back.
func (s *site) daemon(hub *guest.Hub, interval time.Duration) *reconcile.Daemon {
	catalog := providers.NewCatalog(local.New(hub), openstack.New(openstack.Options{ConfigFile: s.cloudsFile(), Guests: hub}))
	return &reconcile.Daemon{
		Reconciler: &reconcile.Reconciler{Catalog: catalog, Store: s.store, Cloud: "sandbox"},
		Source:     s.source, Interval: interval, Log: slog.New(slog.DiscardHandler),
	}
}

// fill copies one of the embedded folders into the work tree.
func (s *site) fill(folder string) error {
	content, err := fs.Sub(files, folder)
	if err != nil {
		return err
	}
	return os.CopyFS(s.repository(), content)
}

// edit replaces some text in a file of the work tree.
func (s *site) edit(name, old, replacement string) error {
	file := filepath.Join(s.repository(), name)
	content, err := os.ReadFile(file)
	before, after, found := strings.Cut(string(content), old)
	if !found {
		return errors.Join(err, fmt.Errorf("%s lacks %q", name, old))
	}
	return os.WriteFile(file, []byte(before+replacement+after), 0o600)
}

// commit takes in the whole work tree, and returns the revision.
func (s *site) commit(author, subject string) (string, error) {
	if err := s.worktree.AddWithOptions(&gogit.AddOptions{All: true}); err != nil {
		return "", err
	}
	signature := &object.Signature{Name: author, Email: strings.ToLower(author) + "@example.org", When: time.Now()}
	commit, err := s.worktree.Commit(subject, &gogit.CommitOptions{Author: signature})
	return commit.String(), err
}
