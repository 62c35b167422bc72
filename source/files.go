package source

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/damperhq/damper/source/internal/tree"
)

// Files holds the content of files by their paths: enough of a revision to compile a stack again.
type Files map[string][]byte

// FS returns the files as a file system.
func (f Files) FS() fs.FS {
	files := tree.New()
	for name, data := range f {
		files.AddFile(name, data)
	}
	return files
}

// Digest is the same for two sets of files exactly when their paths and contents are.
func (f Files) Digest() string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(f)) {
		fmt.Fprintf(hash, "%q %d\n", name, len(f[name]))
		hash.Write(f[name])
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Recorder is a file system that keeps a copy of each file that is opened. A file opened twice
// has the same content both times. It is safe for concurrent use.
type Recorder struct {
	fsys  fs.FS
	mutex sync.Mutex
	files Files
	asked map[string]bool
}

// Record returns a Recorder that reads from fsys.
func Record(fsys fs.FS) *Recorder {
	return &Recorder{fsys: fsys, files: Files{}, asked: map[string]bool{}}
}

// Open implements fs.FS.
func (r *Recorder) Open(name string) (fs.File, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.asked[name] = true
	if _, recorded := r.files[name]; !recorded {
		if info, err := fs.Stat(r.fsys, name); err != nil || info.IsDir() {
			return r.fsys.Open(name)
		}
		data, err := fs.ReadFile(r.fsys, name)
		if err != nil {
			return nil, err
		}
		r.files[name] = data
	}
	return Files{name: r.files[name]}.FS().Open(name)
}

// Files returns what has been opened so far.
func (r *Recorder) Files() Files {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return maps.Clone(r.files)
}

// Asked returns, sorted, the names that anyone has tried to open, whether or not there is such a file.
func (r *Recorder) Asked() []string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Sorted(maps.Keys(r.asked))
}
