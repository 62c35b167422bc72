package git

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/internal/tree"
)

var (
	lfsPointer = []byte("version https://git-lfs.github.com/spec/v1\n")
	errLFS     = errors.New("the file is kept in Git LFS, which Damper does not fetch")
)

// checkout is one commit in memory, where no later fetch, repack or damage to the disk can reach it.
type checkout struct {
	revision source.Revision
	commit   *object.Commit
	blobs    map[plumbing.Hash][]byte
}

// checkOut reads a commit, taking from last, which may be nil, the files that it shares.
func checkOut(repository *gogit.Repository, hash plumbing.Hash, last *checkout) (*checkout, error) {
	if last.is(hash) {
		return last, nil
	}
	reader := commitReader{repository: repository, files: tree.New(), blobs: map[plumbing.Hash][]byte{}}
	if last != nil {
		reader.earlier = last.blobs
	}
	commit, err := repository.CommitObject(hash)
	if err == nil {
		err = reader.readFolder(".", commit.TreeHash)
	}
	if err != nil {
		return nil, fmt.Errorf("read commit %.12s: %w", hash, err)
	}
	subject, _, _ := strings.Cut(strings.TrimSpace(commit.Message), "\n")
	revision := source.Revision{ID: hash.String(), Subject: strings.TrimSpace(subject), Author: commit.Author.String(), FS: reader.files}
	return &checkout{revision: revision, commit: commit, blobs: reader.blobs}, nil
}

func (c *checkout) is(hash plumbing.Hash) bool { return c != nil && c.revision.ID == hash.String() }

type commitReader struct {
	repository     *gogit.Repository
	files          *tree.Tree
	blobs, earlier map[plumbing.Hash][]byte
	budget         tree.Budget
}

func (r *commitReader) readFolder(dir string, hash plumbing.Hash) error {
	folder, err := r.repository.TreeObject(hash)
	if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	for _, entry := range folder.Entries {
		if !canBeNamed(entry.Name) {
			continue
		}
		if err := r.readEntry(path.Join(dir, entry.Name), entry); err != nil {
			return err
		}
	}
	return nil
}

// canBeNamed reports whether a path in a template could lead to an entry of a folder.
func canBeNamed(entry string) bool {
	return fs.ValidPath(entry) && entry != "." && !strings.Contains(entry, "/")
}

func (r *commitReader) readEntry(name string, entry object.TreeEntry) error {
	switch entry.Mode {
	case filemode.Dir:
		if err := r.budget.Spend(0); err != nil {
			return err
		}
		return r.readFolder(name, entry.Hash)
	case filemode.Submodule:
		r.files.AddAbsentFolder(name, fmt.Errorf("%s is a git submodule, which Damper does not fetch", name))
		return r.budget.Spend(0)
	}
	data, err := r.readBlob(entry.Hash)
	switch {
	case errors.Is(err, tree.ErrTooLarge):
		r.files.AddUnreadable(name, err)
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case entry.Mode == filemode.Symlink:
		r.files.AddLink(name, string(data))
	case bytes.HasPrefix(data, lfsPointer):
		r.files.AddUnreadable(name, errLFS)
	default:
		r.files.AddFile(name, data)
	}
	return r.budget.Spend(int64(len(data)))
}

func (r *commitReader) readBlob(hash plumbing.Hash) ([]byte, error) {
	if data, ok := r.earlier[hash]; ok {
		r.blobs[hash] = data
	}
	if data, ok := r.blobs[hash]; ok {
		return data, nil
	}
	size, err := r.repository.Storer.EncodedObjectSize(hash)
	if err != nil {
		return nil, err
	}
	if size > tree.MaxFileSize {
		return nil, tree.ErrTooLarge
	}
	blob, err := r.repository.BlobObject(hash)
	if err != nil {
		return nil, err
	}
	content, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	data, err := io.ReadAll(content)
	if err != nil {
		return nil, err
	}
	if plumbing.ComputeHash(plumbing.BlobObject, data) != hash {
		return nil, errors.New("the object is corrupt")
	}
	r.blobs[hash] = data
	return data, nil
}
