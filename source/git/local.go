package git

import (
	"context"
	"strings"
	"time"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/damperhq/damper/source/internal/watch"
)

// debounce is short, because git moves a branch in one rename, after its objects are in place.
const debounce = 20 * time.Millisecond

// local is a repository on this machine, which is read in place. Its work tree plays no part.
type local struct{ dir, branch, tag string }

func (l local) tip(_ context.Context, last *checkout) (*checkout, error) {
	// Opened anew each time, since go-git does not notice packs that others add or remove.
	repository, err := openLocal(l.dir)
	if err != nil {
		return nil, err
	}
	name := plumbing.HEAD
	if l.branch != "" {
		name = plumbing.NewBranchReferenceName(l.branch)
	}
	// Listing is the last resort: go-git fails at it while a push holds a lock on any reference.
	branch, err := repository.Reference(name, true)
	if err != nil || l.tag != "" {
		branch, err = l.search(repository)
	}
	if err != nil {
		return nil, err
	}
	return checkOut(repository, peel(repository, branch.Hash()), last)
}

func (l local) search(repository *gogit.Repository) (*plumbing.Reference, error) {
	iterator, err := repository.References()
	if err != nil {
		return nil, err
	}
	var references []*plumbing.Reference
	if err := iterator.ForEach(func(reference *plumbing.Reference) error {
		references = append(references, reference)
		return nil
	}); err != nil {
		return nil, err
	}
	return Options{Branch: l.branch, Tag: l.tag}.pick(references)
}

func (l local) watch(ctx context.Context, changed func()) error {
	repository, err := openLocal(l.dir)
	if err != nil {
		return err
	}
	gitDir := commonDir(repository.Storer.(*filesystem.Storage).Filesystem().Root())
	return watch.Tree{Root: gitDir, Matters: l.holdsReferences, Debounce: debounce}.Run(ctx, changed)
}

func (l local) holdsReferences(name string) bool {
	folder := "refs/heads"
	if l.tag != "" {
		folder = "refs/tags"
	}
	switch name {
	case "HEAD", "packed-refs", "refs", folder:
		return true
	}
	return strings.HasPrefix(name, folder+"/") && !strings.HasSuffix(name, ".lock")
}
