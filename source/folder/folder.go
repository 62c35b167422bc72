// Package folder takes revisions from a plain folder.
package folder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/internal/watch"
)

const (
	// quiet is how long a folder must stay as it is to count as wholly written.
	quiet    = 300 * time.Millisecond
	maxWaits = 30
	debounce = 100 * time.Millisecond
)

// noise matches what changes all the time and is no part of a stack. Watching the daemon's own log would never end.
var noise = []string{".git", ".damper", "*.log", "nohup.out", ".*.sw?", "*~", ".#*"}

// Source is a folder. It is safe for concurrent use.
type Source struct {
	dir     string
	ignored []string // relative to dir

	mutex sync.Mutex
	last  *snapshot
}

// Open returns the source for dir. The paths in ignore, such as the state's, are neither read nor watched.
func Open(dir string, ignore ...string) (*Source, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()

	ignored, err := placesIn(realPath(dir), ignore)
	if err != nil {
		return nil, err
	}
	return &Source{dir: dir, ignored: ignored, last: &snapshot{}}, nil
}

// Origin returns the folder's absolute path.
func (s *Source) Origin() string { return s.dir }

// Fetch returns a copy of the folder from a moment when nothing was writing to it.
func (s *Source) Fetch(ctx context.Context) (*source.Revision, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	latest := s.last
	for range maxWaits {
		next, err := s.scan(latest)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", s.dir, err)
		}
		// Either nothing has changed since the last Fetch, or nothing has since the wait below.
		if next.sameAs(latest) {
			if next.revision = latest.revision; next.revision == nil {
				next.revision = next.build()
			}
			s.last = next
			return next.revision, nil
		}
		latest = next
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(quiet):
		}
	}
	return s.last.revision, fmt.Errorf("read %s: %s keeps changing", s.dir, latest.newest())
}

// Watch calls changed when anything in the folder does, until ctx ends.
func (s *Source) Watch(ctx context.Context, changed func()) error {
	return watch.Tree{Root: s.dir, Matters: s.matters, Debounce: debounce}.Run(ctx, changed)
}

var errIgnored = errors.New("logs, editors' backups, and Damper's state and credentials are not read from a folder")

func (s *Source) matters(name string) bool {
	return !slices.Contains(s.ignored, filepath.FromSlash(name)) && !slices.ContainsFunc(noise, func(pattern string) bool {
		matched, _ := path.Match(pattern, path.Base(name)) // the patterns are valid
		return matched
	})
}
