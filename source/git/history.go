package git

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/helper/mount"
	"github.com/go-git/go-billy/v5/helper/polyfill"
	"github.com/go-git/go-billy/v5/memfs"
	"github.com/go-git/go-billy/v5/osfs"
	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/source"
)

// History is the commits of a repository on this machine.
type History struct {
	repository *gogit.Repository
	gitDir     string
	last       *checkout
}

// OpenHistory opens the repository whose top is dir, bare or not. Like git, it also finds objects
// in the repository's alternates, and in the folder where a push waits for its pre-receive hook.
func OpenHistory(dir string) (*History, error) {
	repository, err := openLocal(dir)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", dir, err)
	}
	h := &History{gitDir: repository.Storer.(*filesystem.Storage).Filesystem().Root()}
	objects := filepath.Join(commonDir(h.gitDir), "objects")
	alternates, _ := os.ReadFile(filepath.Join(objects, "info", "alternates")) // most have none
	stores := layered{Storer: repository.Storer}
	for folder := range strings.Lines(string(alternates) + "\n" + os.Getenv("GIT_QUARANTINE_PATH")) {
		if folder = strings.TrimSpace(folder); folder != "" && folder[0] != '#' {
			if !filepath.IsAbs(folder) {
				folder = filepath.Join(objects, folder)
			}
			files := polyfill.New(mount.New(memfs.New(), "objects", osfs.New(folder)))
			stores.others = append(stores.others, filesystem.NewStorage(files, cache.NewObjectLRUDefault()))
		}
	}
	repository.Storer, h.repository = stores, repository
	return h, nil
}

// commonDir returns where a linked work tree's branches and objects are kept.
func commonDir(gitDir string) string {
	common, _ := os.ReadFile(filepath.Join(gitDir, "commondir")) // only a linked work tree has it
	if dir := strings.TrimSpace(string(common)); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(gitDir, strings.TrimSpace(string(common)))
}

// layered is a repository with further folders of objects.
type layered struct {
	storage.Storer
	others []storage.Storer
}

func (l layered) holder(hash plumbing.Hash) storage.Storer {
	if i := slices.IndexFunc(l.others, func(s storage.Storer) bool { return s.HasEncodedObject(hash) == nil }); i >= 0 {
		return l.others[i]
	}
	return l.Storer
}

func (l layered) EncodedObject(kind plumbing.ObjectType, hash plumbing.Hash) (plumbing.EncodedObject, error) {
	return l.holder(hash).EncodedObject(kind, hash)
}

func (l layered) EncodedObjectSize(hash plumbing.Hash) (int64, error) {
	return l.holder(hash).EncodedObjectSize(hash)
}

// Revision returns the commit that a name stands for.
func (h *History) Revision(name string) (*source.Revision, error) {
	commit, err := h.resolve(name)
	if err != nil {
		return nil, err
	}
	return h.read(commit)
}

func (h *History) read(commit *object.Commit) (*source.Revision, error) {
	read, err := checkOut(h.repository, commit.Hash, h.last)
	if err != nil {
		return nil, err
	}
	h.last = read
	return &read.revision, nil
}

// Hash returns the hash of the commit that a name stands for.
func (h *History) Hash(name string) (string, error) {
	commit, err := h.resolve(name)
	if err != nil {
		return "", err
	}
	return commit.Hash.String(), nil
}

// MergeBase returns the newest commit that base and head share, which is what a pull request is compared with.
func (h *History) MergeBase(base, head string) (*source.Revision, error) {
	theirs, err := h.resolve(base)
	if err != nil {
		return nil, err
	}
	ours, err := h.resolve(head)
	if err != nil {
		return nil, err
	}
	if shared := h.newestShared(theirs, ours); shared != nil {
		return h.read(shared)
	}
	return nil, fmt.Errorf("%s and %s have no commit in common%s", base, head, h.shallowHint())
}

// newestShared differs from go-git's search in that it stops at the edge of a shallow clone,
// and reads no further back than it has to.
func (h *History) newestShared(a, b *object.Commit) *object.Commit {
	const ofA, ofB, behindShared = 1, 2, 4
	marks := map[plumbing.Hash]int{a.Hash: ofA}
	marks[b.Hash] |= ofB
	queue, shared := []*object.Commit{a, b}, []*object.Commit(nil)
	for slices.ContainsFunc(queue, func(c *object.Commit) bool { return marks[c.Hash]&behindShared == 0 }) {
		slices.SortStableFunc(queue, func(x, y *object.Commit) int { return y.Committer.When.Compare(x.Committer.When) })
		commit, mark := queue[0], marks[queue[0].Hash]
		if queue = queue[1:]; mark == ofA|ofB {
			shared, mark = append(shared, commit), mark|behindShared
		}
		for _, hash := range commit.ParentHashes {
			if marks[hash]|mark == marks[hash] {
				continue
			}
			if parent, err := h.repository.CommitObject(hash); err == nil {
				marks[hash], queue = marks[hash]|mark, append(queue, parent)
			}
		}
	}
	shared = slices.DeleteFunc(shared, func(c *object.Commit) bool { return marks[c.Hash]&behindShared != 0 })
	return cmp.Or(shared...)
}

// go-git reads other suffixes, such as @{1}, and then quietly leaves them out.
var spelling = regexp.MustCompile(`^([^~^:{}\s]+)((?:[~^]\d*|\^\{(?:commit)?\})*)$`)

func (h *History) resolve(name string) (*object.Commit, error) {
	parts := spelling.FindStringSubmatch(name)
	if parts == nil {
		return nil, fmt.Errorf("%q is not a branch, a tag or a hash, with or without ~N and ^N; git rev-parse turns it into a hash", name)
	}
	start := parts[1]
	switch start {
	case "@":
		start = "HEAD"
	case "FETCH_HEAD": // a list, and not a reference
		if fetched, _ := os.ReadFile(filepath.Join(h.gitDir, start)); len(fetched) > 0 {
			start = strings.Fields(string(fetched) + " " + start)[0]
		}
	}
	// go-git would take a branch called "cafe" for the start of a hash.
	for _, rule := range plumbing.RefRevParseRules {
		if reference, err := h.repository.Reference(plumbing.ReferenceName(fmt.Sprintf(rule, start)), true); err == nil {
			start = reference.Hash().String()
			break
		}
	}
	hash, err := h.repository.ResolveRevision(plumbing.Revision(start))
	if err != nil {
		return nil, fmt.Errorf("the repository has no revision %q%s", parts[1], cmp.Or(h.suggest(parts[1]), h.shallowHint()))
	}
	if hash, err = h.repository.ResolveRevision(plumbing.Revision(hash.String() + parts[2])); err != nil {
		return nil, errors.New("the history does not reach back to " + name + h.shallowHint())
	}
	return h.repository.CommitObject(*hash)
}

func (h *History) suggest(name string) string {
	var names []string
	if references, err := h.repository.References(); err == nil {
		_ = references.ForEach(func(r *plumbing.Reference) error { names = append(names, r.Name().Short()); return nil })
	}
	if slices.Contains(names, "origin/"+name) {
		return fmt.Sprintf("; did you mean %q?", "origin/"+name)
	}
	return diag.Suggest(name, names)
}

func (h *History) shallowHint() string {
	if edge, _ := h.repository.Storer.Shallow(); len(edge) == 0 {
		return ""
	}
	return "; this is a shallow clone, so fetch the rest: git fetch --unshallow, fetch-depth: 0 on GitHub, or GIT_DEPTH: 0 on GitLab"
}
