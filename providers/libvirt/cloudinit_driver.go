package libvirt

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

const (
	// seedStep is what a seed disk's size is a multiple of. A running QEMU
	// keeps to the size that it found, so a change should seldom need more.
	seedStep = mebibyte
	// seedBanner begins the head of a seed disk, and the mark follows it.
	seedBanner = "Damper seed disk "
)

// seedDriver drives seed disks. Unlike other volumes they carry their mark, since Damper writes all that is in them.
type seedDriver struct{ *host }

// seedReading is what a volume held when it had a certain time of modification.
type seedReading struct {
	modified string
	head     []byte
	digest   string
}

func (d seedDriver) Reserve(_ context.Context, want providers.Instance) (value.Value, error) {
	if want.Properties.Has("volume") {
		return value.Null, nil
	}
	return value.Null, d.checkVolumeFree(want)
}

// Create only finds room. Update writes.
func (d seedDriver) Create(_ context.Context, want providers.Instance) (providers.Receipt, error) {
	if want.Properties.Has("volume") {
		id, err := d.borrow(want)
		return providers.Receipt{ID: id}, refuse(err)
	}
	pool, err := d.activePool(text(want.Properties.Get("pool")))
	if err != nil {
		return providers.Receipt{}, refuse(err)
	}
	image, err := seedImage(want)
	if err != nil {
		return providers.Receipt{}, refuse(err)
	}
	made, err := d.createVolume(pool, blankVolume(text(volumeName(want.Properties)), "raw", int64(len(image))))
	if err != nil {
		return providers.Receipt{}, err
	}
	return providers.Receipt{ID: d.volumeID(made)}, nil
}

func (d seedDriver) borrow(want providers.Instance) (id string, err error) {
	v, err := d.volumeOf(want)
	if err != nil {
		return "", err
	}
	if !d.provider.watches.hasVolume(want.Mark, v.pool.UUID, v.Key) {
		return "", fmt.Errorf("volume %s is not one that this stack made", v.Name)
	}
	if _, _, err = d.find(want); errors.Is(err, providers.ErrGone) {
		return "", fmt.Errorf("volume %s is not an empty raw volume, and a seed disk would overwrite it", v.Name)
	}
	return d.volumeID(v.StorageVol), err
}

func (d seedDriver) Find(_ context.Context, want providers.Instance) ([]string, error) {
	if want.Properties.Has("volume") {
		return nil, nil // Create wrote nothing
	}
	v, _, err := d.find(want)
	if err != nil {
		return nil, ignoreGone(err)
	}
	return []string{d.volumeID(v.StorageVol)}, nil
}

// find takes a volume that has the seed's name and other contents for someone else's.
func (d seedDriver) find(have providers.Instance) (*volume, seedReading, error) {
	v, err := d.volumeOf(have)
	if err != nil {
		return nil, seedReading{}, err
	}
	reading, err := d.read(v)
	borrowed, unwritten := have.Properties.Has("volume"), !have.Private.Has("digest")
	switch {
	case err != nil:
		return nil, reading, err
	case bytes.HasPrefix(reading.head, []byte(seedBanner+have.Mark)):
	case have.Private.Has(inheritedMarkNote) && string(markOfSeed(reading.head)) == text(have.Private.Get(inheritedMarkNote)):
	case unwritten && isBlank(reading.head) && (borrowed || v.size()%seedStep == 0 && v.size() <= 2*maxSeed):
	case unwritten && borrowed && bytes.HasPrefix(reading.head, []byte(seedBanner)):
	default:
		return nil, reading, providers.ErrGone
	}
	return v, reading, nil
}

// read downloads a volume only if it has been written to since the last time.
func (d seedDriver) read(v *volume) (seedReading, error) {
	var modified string
	if stamps := v.xml.Target.Timestamps; stamps != nil {
		modified = stamps.Mtime
	}
	if known, ok := d.seeds.Load(v.Key); ok && modified != "" && known.(seedReading).modified == modified {
		return known.(seedReading), nil
	}
	contents, err := d.download(v, min(max(v.size(), headSize), 2*maxSeed))
	if err != nil {
		return seedReading{}, err
	}
	reading := seedReading{modified, bytes.Clone(contents[:min(len(contents), headSize)]), seedDigest(contents)}
	d.seeds.Store(v.Key, reading)
	return reading, nil
}

// seedDigest leaves out the padding, which a pool may add to.
func seedDigest(contents []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(bytes.TrimRight(contents, "\x00")))
}

func (d seedDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	if have.Mark == "" {
		return volumeDriver(d).Read(ctx, have, fresh)
	}
	if have.Deleting && have.Properties.Has("volume") {
		return providers.Object{}, providers.ErrGone // the volume is not the seed's to delete
	}
	v, reading, err := d.find(have)
	if err != nil {
		return providers.Object{}, err
	}
	written := reading.digest == text(have.Private.Get("digest"))
	return providers.Object{Properties: value.Map().With("written", value.Bool(written)), Attributes: v.attributes()}, nil
}

func seedImage(want providers.Instance) ([]byte, error) {
	image, err := buildISO(text(want.Properties.Get("label")), seedFiles(want.Properties))
	if err != nil {
		return nil, fmt.Errorf("build the seed disk: %w", err)
	}
	copy(image, seedBanner+want.Mark)
	return append(image, make([]byte, seedStep-len(image)%seedStep)...), nil
}

func (d seedDriver) Update(_ context.Context, have, want providers.Instance, _ []string) (providers.Receipt, error) {
	v, _, err := d.find(have)
	if err != nil {
		return providers.Receipt{}, err
	}
	image, err := seedImage(want)
	if err != nil {
		return providers.Receipt{}, err
	}
	// Nothing of a longer image is left behind it.
	image = append(image, make([]byte, max(min(v.size(), 2*maxSeed)-int64(len(image)), 0))...)
	defer d.seeds.Delete(v.Key)
	if err := d.StorageVolUpload(v.StorageVol, bytes.NewReader(image), 0, 0, 0); err != nil {
		return providers.Receipt{}, err
	}
	return providers.Receipt{Private: value.Of(map[string]any{"digest": seedDigest(image)})}, nil
}

func (d seedDriver) Delete(_ context.Context, have providers.Instance) error {
	if have.Properties.Has("volume") {
		return nil
	}
	v, _, err := d.find(have)
	if err == nil {
		d.seeds.Delete(v.Key)
		err = d.StorageVolDelete(v.StorageVol, 0)
	}
	return ignoreGone(err)
}
