package tree

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"
)

// node is a file, link or folder, and its own fs.FileInfo.
type node struct {
	name       string
	mode       fs.FileMode // the type bits only
	data       []byte
	target     string
	children   map[string]*node
	unreadable error
}

func newFolder(name string) *node {
	return &node{name: name, mode: fs.ModeDir, children: map[string]*node{}}
}

func (n *node) Name() string       { return n.name }
func (n *node) Size() int64        { return int64(len(n.data)) }
func (n *node) Mode() fs.FileMode  { return n.mode | 0o555 }
func (n *node) ModTime() time.Time { return time.Time{} }
func (n *node) IsDir() bool        { return n.mode.IsDir() }
func (n *node) Sys() any           { return nil }

type handle struct{ node *node }

func (h handle) Stat() (fs.FileInfo, error) { return h.node, nil }
func (h handle) Close() error               { return nil }

type file struct {
	handle
	io.Reader
}

func openFile(n *node) fs.File { return file{handle{n}, bytes.NewReader(n.data)} }

type folder struct {
	handle
	unread []fs.DirEntry
}

func openFolder(n *node) fs.ReadDirFile {
	opened := &folder{handle: handle{n}}
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		opened.unread = append(opened.unread, fs.FileInfoToDirEntry(n.children[name]))
	}
	return opened
}

func (f *folder) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: f.node.name, Err: errIsFolder}
}

func (f *folder) ReadDir(count int) ([]fs.DirEntry, error) {
	if count > 0 && len(f.unread) == 0 {
		return nil, io.EOF
	}
	if count <= 0 || count > len(f.unread) {
		count = len(f.unread)
	}
	entries := f.unread[:count:count]
	f.unread = f.unread[count:]
	return entries, nil
}
