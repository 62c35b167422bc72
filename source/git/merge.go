package git

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/damperhq/damper/source/internal/tree"
)

// Limits on what a pull request changes, which are tighter than those on a revision: anyone may open one.
const (
	maxProposedEntries = 10_000
	maxProposedSize    = 64 << 20
	maxProposedPath    = 4096
)

var errLargeChange = Unmergeable(fmt.Sprintf("it is over the limit of %d changed files and folders, of %d MiB in them, or of %d bytes in a path",
	maxProposedEntries, maxProposedSize>>20, maxProposedPath))

// versions is one name in the common ancestor and on both sides. An entry is zero where the name is absent.
type versions struct{ ancestor, ours, theirs object.TreeEntry }

type merger struct {
	commitReader
	entries, size int
}

// merge is a three-way merge in memory. Unlike git's, it does not follow renames.
func merge(repository *gogit.Repository, ours, theirs *object.Commit) (fs.FS, error) {
	ancestors, err := ours.MergeBase(theirs)
	if err != nil {
		return nil, err
	}
	if len(ancestors) == 0 {
		return nil, Unmergeable("it shares no history with its base")
	}
	if ancestors[0].Hash == theirs.Hash {
		return nil, ErrMerged
	}
	root := func(c *object.Commit) object.TreeEntry { return object.TreeEntry{Mode: filemode.Dir, Hash: c.TreeHash} }
	m := merger{commitReader: commitReader{repository: repository, files: tree.New(), blobs: map[plumbing.Hash][]byte{}}}
	err = m.merge(".", versions{root(ancestors[0]), root(ours), root(theirs)})
	if errors.Is(err, tree.ErrOverBudget) {
		err = Unmergeable(err.Error())
	}
	return m.files, err
}

func (m *merger) merge(name string, v versions) error {
	if v.theirs == v.ancestor || v.theirs == v.ours {
		return m.take(name, v.ours)
	}
	if m.entries++; m.entries > maxProposedEntries || len(name) > maxProposedPath {
		return errLargeChange
	}
	untouched := v.ours == v.ancestor
	switch {
	case untouched && v.theirs.Mode == filemode.Dir:
		if !folderOrAbsent(v.ours) {
			v = versions{theirs: v.theirs}
		}
		return m.mergeFolder(name, v)
	case untouched:
		err := m.take(name, v.theirs)
		return errors.Join(err, m.spend(v.theirs))
	case folderOrAbsent(v.ancestor) && folderOrAbsent(v.ours) && folderOrAbsent(v.theirs):
		return m.mergeFolder(name, v)
	case isFile(v.ancestor) && isFile(v.ours) && isFile(v.theirs):
		return m.mergeFile(name, v)
	}
	return conflict(name)
}

func conflict(name string) error { return Unmergeable("it conflicts with its base in " + name) }

func folderOrAbsent(e object.TreeEntry) bool { return e.Mode == filemode.Dir || e.Hash.IsZero() }
func isFile(e object.TreeEntry) bool         { return e.Mode.IsFile() && e.Mode != filemode.Symlink }

func (m *merger) take(name string, entry object.TreeEntry) error {
	if entry.Hash.IsZero() {
		return nil
	}
	return m.readEntry(name, entry)
}

// spend counts a file that has been read.
func (m *merger) spend(entry object.TreeEntry) error {
	if m.size += len(m.blobs[entry.Hash]); m.size > maxProposedSize {
		return errLargeChange
	}
	return nil
}

func (m *merger) mergeFolder(dir string, v versions) error {
	children := map[string][3]object.TreeEntry{}
	for side, folder := range []object.TreeEntry{v.ancestor, v.ours, v.theirs} {
		if folder.Hash.IsZero() {
			continue
		}
		listed, err := m.repository.TreeObject(folder.Hash)
		if err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
		for _, entry := range listed.Entries {
			child := children[entry.Name]
			child[side] = entry
			children[entry.Name] = child
		}
	}
	for _, name := range slices.Sorted(maps.Keys(children)) {
		if !canBeNamed(name) {
			continue
		}
		child := children[name]
		if err := m.merge(path.Join(dir, name), versions{child[0], child[1], child[2]}); err != nil {
			return err
		}
	}
	return nil
}

func (m *merger) mergeFile(name string, v versions) error {
	var texts [3]string
	for side, entry := range []object.TreeEntry{v.ancestor, v.ours, v.theirs} {
		data, err := m.readBlob(entry.Hash)
		if errors.Is(err, tree.ErrTooLarge) {
			m.files.AddUnreadable(name, err)
			return nil
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		texts[side] = string(data)
	}
	merged, ok := mergeLines(texts[0], texts[1], texts[2])
	if !ok {
		return conflict(name)
	}
	m.files.AddFile(name, []byte(merged))
	return m.spend(v.theirs)
}
