// Package watch tells when anything changes in a tree of folders.
package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

// Tree is what to watch.
type Tree struct {
	Root string
	// Matters picks the files and folders to watch, by their slash-separated paths below Root.
	Matters func(name string) bool
	// Debounce is how long the events after a first one are gathered into one call.
	Debounce time.Duration
}

// Run calls changed after each burst of changes until ctx ends, and once at the start
// for whatever happened before the watch was in place.
func (t Tree) Run(ctx context.Context, changed func()) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watch %s: %w", t.Root, err)
	}
	defer watcher.Close()

	due, reshaped := time.After(0), true
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-due:
			// Watching comes before telling, so that what a new folder gains is either read or seen.
			if reshaped {
				if err := t.addFolders(watcher); err != nil {
					return fmt.Errorf("watch %s: %w", t.Root, err)
				}
			}
			due, reshaped = nil, false
			changed()
			continue
		case event := <-watcher.Events:
			if !t.matters(event.Name) {
				continue
			}
			reshaped = reshaped || !event.Has(fsnotify.Write)
		case err := <-watcher.Errors:
			if !errors.Is(err, fsnotify.ErrEventOverflow) {
				return fmt.Errorf("watch %s: %w", t.Root, err)
			}
			reshaped = true
		}
		if due == nil {
			due = time.After(t.Debounce)
		}
	}
}

func (t Tree) matters(file string) bool {
	name, err := filepath.Rel(t.Root, file)
	return err == nil && (name == "." || t.Matters(filepath.ToSlash(name)))
}

// addFolders watches each folder, since fsnotify does not recurse. One that vanishes meanwhile is no fault.
func (t Tree) addFolders(watcher *fsnotify.Watcher) error {
	return fs.WalkDir(os.DirFS(t.Root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			if name != "." && !t.Matters(name) {
				return fs.SkipDir
			}
			err = watcher.Add(filepath.Join(t.Root, name))
		}
		if name != "." && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)) {
			return nil
		}
		return err
	})
}
