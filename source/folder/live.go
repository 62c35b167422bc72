package folder

import (
	"errors"
	"io/fs"
	"os"

	"github.com/damperhq/damper/source/internal/tree"
)

// FS returns dir as it is at each read, for commands that run once.
// Like a revision, it refuses large files and links that lead out of dir.
func FS(dir string) (fs.FS, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return live{root.FS()}, nil
}

type live struct{ files fs.FS }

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
	if err := checkReadable(info); err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return info, nil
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
