package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/storage/memory"
	"github.com/gofrs/flock"

	"github.com/damperhq/damper/source/internal/tree"
)

const (
	listTimeout  = 30 * time.Second
	fetchTimeout = 10 * time.Minute
	lockInterval = 100 * time.Millisecond
	// maxPacks bounds the cache. Each fetch adds a pack, and go-git does not compact them.
	maxPacks = 200
	// followed is the one branch in a cache.
	followed plumbing.ReferenceName = "refs/heads/followed"
)

// remote is a repository across the network, with a bare clone of one branch as its cache.
type remote struct {
	access
	cache string
}

func newRemote(endpoint *transport.Endpoint, options Options) (*remote, error) {
	if options.CacheDir == "" {
		return nil, errors.New("a remote repository needs a folder for its cache")
	}
	access, err := newAccess(endpoint, options)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%.8x.git", sha256.Sum256([]byte(access.origin+" "+options.Branch+options.Tag)))
	return &remote{access: access, cache: filepath.Join(options.CacheDir, name)}, nil
}

func (r *remote) watch(context.Context, func()) error { return nil }

func (r *remote) tip(ctx context.Context, last *checkout) (*checkout, error) {
	if err := os.MkdirAll(filepath.Dir(r.cache), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(r.cache + ".lock")
	if _, err := lock.TryLockContext(ctx, lockInterval); err != nil {
		return nil, fmt.Errorf("lock the cache: %w", err)
	}
	defer lock.Close()

	tip, err := r.update(ctx, last)
	if err == nil {
		return tip, nil
	}
	if last == nil {
		last, _ = readClone(r.cache, nil) // with no usable cache there is only the error
	}
	return last, r.explain(err)
}

func (r *remote) update(ctx context.Context, last *checkout) (*checkout, error) {
	branch, err := r.findBranch(ctx)
	if err != nil {
		return nil, err
	}
	if last.is(branch.Hash()) {
		return last, nil
	}
	if packs, _ := filepath.Glob(filepath.Join(r.cache, "objects", "pack", "*.pack")); len(packs) > 0 && len(packs) < maxPacks {
		tip, err := r.fetchInto(ctx, r.cache, branch, last)
		if err == nil || errors.Is(err, tree.ErrOverBudget) {
			return tip, err
		}
	}

	// The cache is absent, overgrown, or perhaps damaged. It is given up only for a clone that works.
	fresh := r.cache + ".new"
	if err := os.RemoveAll(fresh); err != nil {
		return nil, err
	}
	if _, err := gogit.PlainInit(fresh, true); err != nil {
		return nil, err
	}
	tip, err := r.fetchInto(ctx, fresh, branch, last)
	if err != nil && !errors.Is(err, tree.ErrOverBudget) {
		return nil, err
	}
	return tip, errors.Join(err, os.RemoveAll(r.cache), os.Rename(fresh, r.cache))
}

func (r *remote) findBranch(ctx context.Context) (*plumbing.Reference, error) {
	auth, certificates, err := r.credentials()
	if err != nil {
		return nil, err
	}
	var references []*plumbing.Reference
	err = within(ctx, listTimeout, func(ctx context.Context) (err error) {
		references, err = gogit.NewRemote(memory.NewStorage(), r.config()).ListContext(ctx, &gogit.ListOptions{Auth: auth, CABundle: certificates, PeelingOption: gogit.AppendPeeled})
		return err
	})
	if err != nil {
		return nil, err
	}
	return r.options.pick(references)
}

func (r *remote) fetchInto(ctx context.Context, dir string, branch *plumbing.Reference, last *checkout) (*checkout, error) {
	auth, certificates, err := r.credentials()
	if err != nil {
		return nil, err
	}
	clone, err := gogit.PlainOpen(dir)
	if err != nil {
		return nil, err
	}
	err = within(ctx, fetchTimeout, func(ctx context.Context) error {
		return gogit.NewRemote(clone.Storer, r.config()).FetchContext(ctx, &gogit.FetchOptions{
			RefSpecs: []config.RefSpec{config.RefSpec("+" + branch.Name() + ":" + followed)}, // + follows a force-push
			Tags:     gogit.NoTags, Auth: auth, CABundle: certificates,
		})
	})
	if err != nil && !errors.Is(err, gogit.NoErrAlreadyUpToDate) {
		return nil, err
	}
	return readClone(dir, last)
}

func (r *remote) config() *config.RemoteConfig {
	return &config.RemoteConfig{Name: gogit.DefaultRemoteName, URLs: []string{r.origin}}
}

func readClone(dir string, last *checkout) (*checkout, error) {
	clone, err := gogit.PlainOpen(dir)
	if err != nil {
		return nil, err
	}
	branch, err := clone.Reference(followed, false)
	if err != nil {
		return nil, err
	}
	return checkOut(clone, peel(clone, branch.Hash()), last)
}

// within stops waiting for call when its time is up, since go-git's SSH handshake heeds no context.
func within(ctx context.Context, limit time.Duration, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer within %s", limit))
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- call(ctx) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
