package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/damperhq/damper/source"
)

// maxProposedPack bounds what a stranger's pull request can put on the disk.
const maxProposedPack = 128 << 20

// Proposals reads the commits of pull requests. It has a clone of its own,
// so it never holds up a Source. It is not safe for concurrent use.
type Proposals struct {
	remote *remote
	branch plumbing.ReferenceName
}

// Unmergeable is why a pull request has no merge to review. Trying again would not help.
type Unmergeable string

func (u Unmergeable) Error() string { return string(u) }

// ErrMerged means that the base has a pull request's head already.
var ErrMerged = errors.New("it has been merged")

// OpenProposals checks the options, and makes no connection.
func OpenProposals(options Options) (*Proposals, error) {
	s, err := Open(options)
	if err != nil {
		return nil, err
	}
	r, ok := s.repository.(*remote)
	if !ok {
		return nil, errors.New("pull requests need the repository's https or ssh URL")
	}
	r.cache = strings.TrimSuffix(r.cache, ".git") + "-proposals.git"
	return &Proposals{remote: r}, nil
}

// Branch names the branch that is followed.
func (p *Proposals) Branch(ctx context.Context) (string, error) {
	if p.branch == "" {
		found, err := p.remote.findBranch(ctx)
		if err != nil {
			return "", p.remote.explain(err)
		}
		if !found.Name().IsBranch() {
			return "", errors.New("the repository does not name its default branch; choose one")
		}
		p.branch = found.Name()
	}
	return p.branch.Short(), nil
}

// Merge returns what merging head, which ref leads to, into base, a commit of the branch, would give.
// The revision has the ID of head.
func (p *Proposals) Merge(ctx context.Context, base, ref, head string) (*source.Revision, error) {
	clone, ours, err := p.onBranch(ctx, base)
	if err != nil {
		return nil, err
	}
	theirs, err := p.commit(ctx, clone, plumbing.ReferenceName(ref), head, maxProposedPack)
	if err != nil {
		return nil, err
	}
	files, err := merge(clone, ours, theirs)
	if err != nil {
		return nil, err
	}
	return &source.Revision{ID: head, FS: files}, nil
}

// Between lists the commits that the branch went through from old to latest, newest first and
// without those two. It lists none if old is not among the last few, as after a force-push.
func (p *Proposals) Between(ctx context.Context, old, latest string, limit int) ([]string, error) {
	_, commit, err := p.onBranch(ctx, latest)
	var between []string
	for err == nil && commit.NumParents() > 0 && len(between) <= limit {
		if commit.ParentHashes[0].String() == old {
			return between, nil
		}
		between = append(between, commit.ParentHashes[0].String())
		commit, err = commit.Parent(0)
	}
	return nil, err
}

func (p *Proposals) onBranch(ctx context.Context, id string) (*gogit.Repository, *object.Commit, error) {
	if _, err := p.Branch(ctx); err != nil {
		return nil, nil, err
	}
	dir := p.remote.cache
	packs, _ := filepath.Glob(filepath.Join(dir, "objects", "pack", "*.pack"))
	if clone, err := gogit.PlainOpen(dir); err == nil && len(packs) < maxPacks {
		if commit, err := p.commit(ctx, clone, p.branch, id, 0); err == nil {
			return clone, commit, nil
		}
	}
	// The clone is absent, overgrown, or perhaps damaged.
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
		return nil, nil, err
	}
	clone, err := gogit.PlainInit(dir, true)
	if err != nil {
		return nil, nil, err
	}
	commit, err := p.commit(ctx, clone, p.branch, id, 0)
	return clone, commit, err
}

// commit fetches ref if the clone lacks the commit. A limit of zero takes a pack of any size.
func (p *Proposals) commit(ctx context.Context, clone *gogit.Repository, ref plumbing.ReferenceName, id string, limit int) (*object.Commit, error) {
	if commit, err := clone.CommitObject(plumbing.NewHash(id)); err == nil {
		return commit, nil
	}
	auth, certificates, err := p.remote.credentials()
	if err != nil {
		return nil, err
	}
	storage := &boundedStorage{Storage: clone.Storer.(*filesystem.Storage), limit: limit}
	err = within(ctx, fetchTimeout, func(ctx context.Context) error {
		return gogit.NewRemote(storage, p.remote.config()).FetchContext(ctx, &gogit.FetchOptions{
			RefSpecs: []config.RefSpec{config.RefSpec("+" + ref + ":" + ref)}, Tags: gogit.NoTags, Auth: auth, CABundle: certificates,
		})
	})
	if errors.Is(err, errLargePack) {
		return nil, errLargePack
	}
	if err != nil && !errors.Is(err, gogit.NoErrAlreadyUpToDate) {
		return nil, fmt.Errorf("fetch %s: %w", ref, p.remote.explain(err))
	}
	commit, err := clone.CommitObject(plumbing.NewHash(id))
	if err != nil {
		return nil, fmt.Errorf("%s does not lead to commit %.12s: %w", ref, id, err)
	}
	return commit, nil
}

var errLargePack = Unmergeable(fmt.Sprintf("its commits are over the limit of %d MiB", maxProposedPack>>20))

type boundedStorage struct {
	*filesystem.Storage
	limit int
}

func (s *boundedStorage) PackfileWriter() (io.WriteCloser, error) {
	pack, err := s.Storage.PackfileWriter()
	if err != nil || s.limit == 0 {
		return pack, err
	}
	return &boundedPack{pack, s.limit}, nil
}

type boundedPack struct {
	io.WriteCloser
	room int
}

func (p *boundedPack) Write(data []byte) (int, error) {
	if p.room -= len(data); p.room < 0 {
		return 0, errLargePack
	}
	return p.WriteCloser.Write(data)
}
