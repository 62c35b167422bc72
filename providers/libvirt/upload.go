package libvirt

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	virt "github.com/digitalocean/go-libvirt"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// uploads holds those that this process has begun. Their success counts only once Update has recorded it,
// so a volume of which neither the record nor this knows was left half-done by another process.
type uploads struct{ byMark sync.Map }

type upload struct {
	image *image
	done  chan struct{}
	err   error // set once done is closed
}

func (u *uploads) status(mark providers.Mark) (providers.Status, string) {
	entry, ok := u.byMark.Load(mark)
	if !ok {
		return providers.Failed, "its upload was interrupted, unless another process is still at it"
	}
	job := entry.(*upload)
	select {
	case <-job.done:
	default:
		if size := job.image.size; size > 0 {
			return providers.Busy, fmt.Sprintf("uploading: %d%%", job.image.read.Load()*10/size*10)
		}
		return providers.Busy, "uploading"
	}
	if job.err != nil {
		return providers.Failed, "upload: " + job.err.Error()
	}
	return providers.Ready, ""
}

func (u *uploads) abandon(mark providers.Mark) {
	if entry, ok := u.byMark.LoadAndDelete(mark); ok {
		job := entry.(*upload)
		job.image.cancel(errClosed)
		<-job.done
	}
}

func (p *Provider) startUpload(mark providers.Mark, e *endpoint, to virt.StorageVol, from *image, properties value.Value) {
	job := &upload{image: from, done: make(chan struct{})}
	p.uploads.byMark.Store(mark, job)
	p.tasks.Go(func() {
		defer close(job.done)
		defer from.Close()
		job.err = e.scrub(p.upload(e, to, from, properties.Reveal()), properties.Get("uri"))
		if job.err != nil && from.life.Err() != nil {
			job.err = context.Cause(from.life)
		}
	})
}

// upload has a connection to itself, which it may fill and cut. It writes the head
// last, so that an image which is partial or fails its checksum never looks like one.
func (p *Provider) upload(e *endpoint, to virt.StorageVol, from *image, properties value.Value) error {
	hash := sha256.New()
	contents := io.TeeReader(from, hash)
	head, err := io.ReadAll(io.LimitReader(contents, headSize))
	if err != nil {
		return err
	}
	if err := checkImage(head, from.size, properties); err != nil {
		return err
	}
	h, err := p.connect(from.life, e, func(virt.UUID) {})
	if err != nil {
		return err
	}
	defer h.hangUp(errClosed)
	defer context.AfterFunc(from.life, func() { h.hangUp(errClosed) })()

	if err := h.StorageVolUpload(to, hangUpOnError{contents, h}, uint64(len(head)), 0, 0); err != nil {
		return h.explain(err)
	}
	if want, got := text(properties.Get("source").Get("sha256")), fmt.Sprintf("%x", hash.Sum(nil)); want != "" && got != want {
		return fmt.Errorf("the image has the sha256 %s, not %s", got, want)
	}
	return h.explain(h.StorageVolUpload(to, bytes.NewReader(head), 0, 0, 0))
}

// hangUpOnError ends a stream by ending its connection, since go-libvirt would wait for an answer to the abort.
type hangUpOnError struct {
	io.Reader
	host *host
}

func (r hangUpOnError) Read(into []byte) (int, error) {
	n, err := r.Reader.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		r.host.hangUp(fmt.Errorf("read the source: %w", err))
	}
	return n, err
}

// checkImage holds the head of an image against the format and the size that were asked for.
func checkImage(head []byte, length int64, properties value.Value) error {
	const qcow2Header = 32 // magic, version, the offset and length of the backing file's name, cluster bits, size
	format, size := "raw", length
	if len(head) >= qcow2Header && bytes.HasPrefix(head, []byte("QFI\xfb")) {
		format, size = "qcow2", int64(binary.BigEndian.Uint64(head[24:]))
	}
	switch limit := properties.Get("size").Int(); {
	case len(head) == 0:
		return errors.New("the image is empty")
	case properties.Has("format") && format != text(properties.Get("format")):
		return fmt.Errorf("the image is %s, but format is %s; Damper neither converts nor unpacks images", format, text(properties.Get("format")))
	case format == "qcow2" && binary.BigEndian.Uint64(head[8:]) != 0:
		return errors.New("the image is an overlay, which would read whatever file of the host it names")
	case limit != 0 && limit < size:
		return fmt.Errorf("size %s is less than the %s of the image", formatSize(limit), formatSize(size))
	}
	return nil
}
