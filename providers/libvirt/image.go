package libvirt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/damperhq/damper/internal/value"
)

// stallTimeout ends an upload in which nothing moves, on either side.
const stallTimeout = 2 * time.Minute

// image is the source of an upload, open.
type image struct {
	body io.ReadCloser
	size int64 // -1 if unknown
	read atomic.Int64

	life   context.Context
	cancel context.CancelCauseFunc
	stall  *time.Timer
}

func (p *Provider) openImage(source value.Value) (*image, error) {
	i := &image{}
	i.life, i.cancel = context.WithCancelCause(p.life)
	i.stall = time.AfterFunc(stallTimeout, func() { i.cancel(fmt.Errorf("nothing has moved for %s", stallTimeout)) })
	var err error
	switch {
	case source.Has("file"):
		i.body, i.size, err = openWithin(p.options.ImageDirs, text(source.Get("file")))
	case p.options.Download == nil:
		err = errors.New("the operator allows no downloads")
	default:
		i.body, i.size, err = p.options.Download(i.life, text(source.Get("url")))
	}
	if err != nil {
		i.stall.Stop()
		i.cancel(err)
		return nil, fmt.Errorf("open the source: %w", err)
	}
	return i, nil
}

func (i *image) Read(into []byte) (int, error) {
	n, err := i.body.Read(into)
	i.read.Add(int64(n))
	i.stall.Reset(stallTimeout)
	return n, err
}

func (i *image) Close() {
	i.stall.Stop()
	i.cancel(errClosed)
	i.body.Close()
}

// openWithin opens a regular file that lies in one of dirs, and follows no link out of it.
func openWithin(dirs []string, name string) (io.ReadCloser, int64, error) {
	failure := fmt.Errorf("%s is not within a folder that the operator has named with --libvirt-images", name)
	for _, dir := range dirs {
		relative := name
		if absolute, err := filepath.Abs(dir); err == nil && filepath.IsAbs(name) {
			relative, _ = filepath.Rel(absolute, name) // both are absolute
		}
		if !filepath.IsLocal(relative) {
			continue
		}
		file, size, err := openRegular(dir, relative)
		if failure = err; !errors.Is(err, fs.ErrNotExist) {
			return file, size, err
		}
	}
	return nil, 0, failure
}

func openRegular(dir, name string) (io.ReadCloser, int64, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, 0, err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe would wait for its writer
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		return file, info.Size(), nil
	}
	file.Close()
	return nil, 0, errors.Join(err, fmt.Errorf("%s is not a regular file", name))
}
