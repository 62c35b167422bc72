package folder

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"time"

	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/internal/tree"
)

// coarsestClock is the longest that a file system leaves a changed file with its old time.
const coarsestClock = 2 * time.Second

// snapshot is one reading of the folder.
type snapshot struct {
	taken    time.Time
	entries  map[string]entry // nil before the first reading
	ignored  []string
	revision *source.Revision // set once a second reading has agreed
}

// entry is a file, a link, or something that cannot be read.
type entry struct {
	info       fs.FileInfo
	data       []byte // a file's content, or a link's target
	unreadable error
}

func (s *Source) scan(previous *snapshot) (*snapshot, error) {
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()

	next := &snapshot{taken: time.Now(), entries: map[string]entry{}}
	var budget tree.Budget
	err = fs.WalkDir(root.FS(), ".", func(name string, found fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist) && name != ".":
			return nil // it went during the walk, and the next reading will differ
		case err != nil:
			return err // a folder that cannot be listed may hide stacks
		case name != "." && !s.matters(name):
			if next.ignored = append(next.ignored, name); found.IsDir() {
				return fs.SkipDir
			}
			return nil
		case found.IsDir():
			return budget.Spend(0)
		}
		if info, err := found.Info(); err == nil {
			next.entries[name] = previous.reread(root, name, info)
		}
		return budget.Spend(int64(len(next.entries[name].data)))
	})
	return next, err
}

// reread returns the entry at name, with the content that s has if that cannot have changed.
func (s *snapshot) reread(root *os.Root, name string, info fs.FileInfo) entry {
	e, old := entry{info: info}, s.entries[name]
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := root.Readlink(name)
		e.data, e.unreadable = []byte(target), err
	case old.unreadable == nil && os.SameFile(old.info, info) && old.info.Size() == info.Size() &&
		old.info.ModTime().Equal(info.ModTime()) && s.taken.Sub(info.ModTime()) > coarsestClock:
		e.data = old.data
	default:
		if e.unreadable = checkReadable(info); e.unreadable == nil {
			e.data, e.unreadable = root.ReadFile(name)
		}
	}
	if failure, ok := errors.AsType[*fs.PathError](e.unreadable); ok {
		e.unreadable = failure.Err
	}
	return e
}

// sameAs compares times too, since a file that is being rewritten may be caught twice at the same stage.
func (s *snapshot) sameAs(other *snapshot) bool {
	return other.entries != nil && maps.EqualFunc(s.entries, other.entries, func(a, b entry) bool {
		if a.unreadable != nil || b.unreadable != nil {
			return a.unreadable != nil && b.unreadable != nil
		}
		return a.info.Mode() == b.info.Mode() && a.info.ModTime().Equal(b.info.ModTime()) && bytes.Equal(a.data, b.data)
	})
}

// newest returns the path of the file that was written last.
func (s *snapshot) newest() string {
	name, latest := "the folder", time.Time{}
	for candidate, e := range s.entries {
		if e.unreadable == nil && e.info.ModTime().After(latest) {
			name, latest = candidate, e.info.ModTime()
		}
	}
	return name
}

func (s *snapshot) build() *source.Revision {
	files, contents := tree.New(), source.Files{}
	for _, name := range s.ignored {
		files.AddUnreadable(name, errIgnored)
	}
	for name, e := range s.entries {
		switch {
		case e.unreadable != nil:
			files.AddUnreadable(name, e.unreadable)
			contents[name+"//unreadable"] = nil
		case e.info.Mode().IsRegular():
			files.AddFile(name, e.data)
			contents[name] = e.data
		default:
			files.AddLink(name, string(e.data))
			contents[name+"//link"] = e.data
		}
	}
	return &source.Revision{ID: contents.Digest(), FS: files}
}
