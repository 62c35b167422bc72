package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// enteredPaths is realPaths for files that a command is given. In CI a pull request can turn
// one of them into a link, and its target would then decide which folder counts as the repository.
func enteredPaths(files ...string) ([]string, error) {
	resolved, err := realPaths(append(slices.Clip(files), ".")...)
	if err != nil {
		return nil, err
	}
	for i, file := range files {
		written := filepath.Clean(file)
		if !filepath.IsAbs(file) {
			written = filepath.Join(resolved[len(files)], file)
		}
		// Each work tree on the way counts, since a link may lead into another.
		for tree := written; tree != filepath.Dir(tree); {
			if tree = workTree(filepath.Dir(tree)); tree == "" {
				break
			}
			if top, err := filepath.EvalSymlinks(tree); err == nil && !within(resolved[i], top) {
				return nil, fmt.Errorf("%s: a symbolic link leads out of the repository; if that is meant, give its target", file)
			}
		}
	}
	return resolved[:len(files)], nil
}

func realPaths(files ...string) ([]string, error) {
	resolved := make([]string, len(files))
	for i, file := range files {
		absolute, err := filepath.Abs(file)
		if err == nil {
			resolved[i], err = filepath.EvalSymlinks(absolute)
		}
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = failure.Err
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return resolved, nil
}

// workTree returns the top of the git work tree that holds dir, if there is one.
func workTree(dir string) string {
	for ; !exists(filepath.Join(dir, ".git")); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
	return dir
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

func within(file, dir string) bool {
	relative, err := filepath.Rel(dir, file)
	return err == nil && filepath.IsLocal(relative)
}
