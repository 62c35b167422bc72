// Package load reads the files that templates name. A location is a clean path within the repository, or a URL.
package load

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"sync"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/yaml"
)

// The limits on what one stack reads.
const (
	MaxFileSize = yaml.MaxSize
	MaxFiles    = 2000
)

// mostHints bounds the search for near names, which is quadratic in a file that is full of faults.
const mostHints = 200

// IsURL tells the two kinds of location apart.
func IsURL(location string) bool {
	return strings.HasPrefix(location, "https://") || strings.HasPrefix(location, "http://")
}

// Locate returns the location that the file at base means by name.
func Locate(base, name string) (string, error) {
	if IsURL(name) {
		base = name
	}
	if IsURL(base) {
		from, baseErr := url.Parse(base)
		to, nameErr := url.Parse(name)
		if baseErr != nil || nameErr != nil || from.User != nil || to.User != nil || !IsURL(from.ResolveReference(to).String()) {
			return "", errors.New("a URL must be a valid http or https one, with no credentials in it")
		}
		return from.ResolveReference(to).String(), nil
	}
	location := path.Join(path.Dir(base), name)
	if path.IsAbs(name) || strings.Contains(name, "://") || !fs.ValidPath(location) {
		return "", fmt.Errorf("%s lies outside the repository", name)
	}
	return location, nil
}

// Loader reads each location once, for one stack. It is safe for concurrent use.
type Loader struct {
	fsys  fs.FS
	fetch func(url string) ([]byte, error)

	mutex  sync.Mutex
	files  map[string]file
	hinted int
}

type file struct {
	data []byte
	err  error
}

// New returns a Loader. If fetch is nil, it refuses URLs.
func New(fsys fs.FS, fetch func(url string) ([]byte, error)) *Loader {
	return &Loader{fsys: fsys, fetch: fetch, files: map[string]file{}}
}

// Read returns content that the caller must not change. Its errors name the location, and have no position.
func (l *Loader) Read(location string) ([]byte, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	f, seen := l.files[location]
	if !seen {
		if f.data, f.err = l.open(location); len(f.data) > MaxFileSize {
			f = file{err: fmt.Errorf("%s is larger than the limit of %d MiB", location, MaxFileSize>>20)}
		}
		l.files[location] = f
	}
	return f.data, f.err
}

func (l *Loader) open(location string) ([]byte, error) {
	if len(l.files) >= MaxFiles {
		return nil, fmt.Errorf("the stack reads more than the limit of %d files", MaxFiles)
	}
	if IsURL(location) {
		return l.download(location)
	}
	f, err := l.fsys.Open(location)
	if err != nil {
		return nil, l.unreadable(location, err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxFileSize+1))
	if err != nil {
		return nil, l.unreadable(location, err)
	}
	return data, nil
}

func (l *Loader) download(location string) ([]byte, error) {
	if l.fetch == nil {
		return nil, diag.Unsupportedf(diag.Pos{}, "cannot fetch %s: its host is not allowed", location)
	}
	data, err := l.fetch(location)
	if err != nil {
		return nil, diag.Unsupportedf(diag.Pos{}, "cannot fetch %s: %v", location, err)
	}
	return data, nil
}

func (l *Loader) unreadable(location string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("file %s does not exist%s", location, l.hint(location))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", location, err)
}

func (l *Loader) hint(location string) string {
	if l.hinted++; l.hinted > mostHints {
		return ""
	}
	var names []string
	siblings, _ := fs.ReadDir(l.fsys, path.Dir(location)) // no folder, no hint
	for _, sibling := range siblings {
		names = append(names, sibling.Name())
	}
	return diag.Suggest(path.Base(location), names)
}
