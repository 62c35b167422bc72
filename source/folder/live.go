package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/damperhq/damper/source/internal/tree"
)

// FS returns dir as it is at each read, for commands that run once. Like a revision, it refuses large files,
// links that lead out of dir, and git's own files, which may hold a token. It also refuses those within private.
func FS(dir string, private ...string) (fs.FS, error) {
	places, err := placesIn(realPath(dir), private)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return live{root.FS(), realPath(dir), places}, nil
}

type live struct {
	files   fs.FS
	dir     string
	private []string // relative to dir
}

func (l live) Open(name string) (fs.File, error) {
	if _, err := l.Stat(name); err != nil {
		return nil, err
	}
	return l.files.Open(name)
}

func (l live) Stat(name string) (fs.FileInfo, error) {
	info, err := fs.Stat(l.files, name)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() && l.isPrivate(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: errPrivate}
	}
	if err := checkReadable(info); err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return info, nil
}

var errPrivate = errors.New("git's own files, and Damper's state and secrets, are no part of the repository")

// isPrivate goes by where a file really is, whatever links lead there.
func (l live) isPrivate(name string) bool {
	place, err := filepath.Rel(l.dir, realPath(filepath.Join(l.dir, name)))
	for ; err == nil && place != "."; place = filepath.Dir(place) {
		if strings.EqualFold(filepath.Base(place), ".git") || slices.Contains(l.private, place) {
			return true
		}
	}
	return err != nil
}

// placesIn returns those of the files that lie in dir, relative to it. dir is a real path.
func placesIn(dir string, files []string) (places []string, _ error) {
	for _, file := range files {
		if place, err := filepath.Rel(dir, realPath(file)); file != "" && err == nil && filepath.IsLocal(place) {
			places = append(places, place)
		}
	}
	if slices.Contains(places, ".") {
		return nil, fmt.Errorf("%s is the repository, whose files any template can read: give the state and the secrets folders of their own", dir)
	}
	return places, nil
}

// realPath resolves the links in as much of a path as exists.
func realPath(file string) string {
	file, _ = filepath.Abs(file) // with no working directory, nothing can be read
	if resolved, err := filepath.EvalSymlinks(file); err == nil {
		return resolved
	}
	if parent := filepath.Dir(file); parent != file {
		return filepath.Join(realPath(parent), filepath.Base(file))
	}
	return file
}

// checkReadable refuses what could take for ever to read.
func checkReadable(info fs.FileInfo) error {
	switch {
	case info.IsDir():
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file")
	case info.Size() > tree.MaxFileSize:
		return tree.ErrTooLarge
	}
	return nil
}
