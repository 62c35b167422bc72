// Package tree is the read-only file system behind every kind of revision.
package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// MaxFileSize bounds the files that can be read. Larger ones may lie in a repository unread.
const MaxFileSize = 4 << 20

const maxLinks = 40

// ErrTooLarge is what reading a file over MaxFileSize gives.
var ErrTooLarge = fmt.Errorf("the file is larger than the limit of %d MiB", MaxFileSize>>20)

var (
	errEscapes  = errors.New("a symbolic link leads out of the repository")
	errLinkLoop = errors.New("too many levels of symbolic links")
	errIsFolder = errors.New("it is a folder")
)

// Tree is an fs.FS. Once built it never changes, and is safe for concurrent use.
// Symbolic links are followed as long as they stay inside it.
type Tree struct{ root *node }

// New returns an empty tree.
func New() *Tree { return &Tree{root: newFolder(".")} }

// AddFile adds a file. It keeps data, which the caller must not change afterwards.
func (t *Tree) AddFile(name string, data []byte) { t.add(name, &node{data: data}) }

// AddLink adds a symbolic link.
func (t *Tree) AddLink(name, target string) {
	t.add(name, &node{mode: fs.ModeSymlink, target: target})
}

// AddUnreadable adds a file that is listed, but gives why when it is opened.
func (t *Tree) AddUnreadable(name string, why error) { t.add(name, &node{unreadable: why}) }

// AddAbsentFolder adds a folder whose content is elsewhere. Walks pass it by, and any path through it gives why.
func (t *Tree) AddAbsentFolder(name string, why error) {
	t.add(name, &node{mode: fs.ModeIrregular, unreadable: why})
}

func (t *Tree) add(name string, leaf *node) {
	folders := strings.Split(name, "/")
	leaf.name, folders = folders[len(folders)-1], folders[:len(folders)-1]
	parent := t.root
	for _, folder := range folders {
		if child := parent.children[folder]; child == nil || !child.IsDir() {
			parent.children[folder] = newFolder(folder)
		}
		parent = parent.children[folder]
	}
	parent.children[leaf.name] = leaf
}

// find walks to name as a kernel would, so that ".." after a link leaves the link's target.
func (t *Tree) find(name string) (*node, error) {
	if !fs.ValidPath(name) {
		return nil, fs.ErrInvalid
	}
	trail, steps, links := []*node{t.root}, strings.Split(name, "/"), 0
	for len(steps) > 0 {
		step, here := steps[0], trail[len(trail)-1]
		steps = steps[1:]
		switch next := here.children[step]; {
		case !here.IsDir():
			return nil, fs.ErrNotExist
		case step == "." || step == "":
		case step == ".." && here == t.root:
			return nil, errEscapes
		case step == "..":
			trail = trail[:len(trail)-1]
		case next == nil:
			return nil, fs.ErrNotExist
		case next.unreadable != nil:
			return nil, next.unreadable
		case next.mode != fs.ModeSymlink:
			trail = append(trail, next)
		case path.IsAbs(next.target):
			return nil, errEscapes
		case links == maxLinks:
			return nil, errLinkLoop
		default:
			steps, links = append(strings.Split(next.target, "/"), steps...), links+1
		}
	}
	return trail[len(trail)-1], nil
}

// Open implements fs.FS.
func (t *Tree) Open(name string) (fs.File, error) {
	found, err := t.find(name)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	if found.IsDir() {
		return openFolder(found), nil
	}
	return openFile(found), nil
}

// Stat implements fs.StatFS.
func (t *Tree) Stat(name string) (fs.FileInfo, error) {
	found, err := t.find(name)
	if err != nil {
		return nil, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	return found, nil
}
