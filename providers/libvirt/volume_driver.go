package libvirt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// volumeDriver drives volumes, which can carry no mark. A volume is Damper's if its name was free just before the call
// that made it, and that call was answered. If it was not, Find takes only a volume that is just as the call would leave it.
type volumeDriver struct{ *host }

func (d volumeDriver) Reserve(_ context.Context, want providers.Instance) (value.Value, error) {
	return value.Null, d.checkVolumeFree(want)
}

func (d volumeDriver) Create(_ context.Context, want providers.Instance) (providers.Receipt, error) {
	p := want.Properties.Reveal()
	pool, err := d.activePool(p.Get("pool").Text())
	if err != nil {
		return providers.Receipt{}, refuse(err)
	}
	if p.Has("source") {
		return d.createFromSource(pool, want)
	}
	definition, err := d.definition(pool, p)
	if err != nil {
		return providers.Receipt{}, refuse(err)
	}
	made, err := d.createVolume(pool, definition)
	if err != nil {
		return providers.Receipt{}, err
	}
	return providers.Receipt{ID: d.volumeID(made)}, nil
}

// definition is that of an empty volume or an overlay.
func (d volumeDriver) definition(pool virt.StoragePool, p value.Value) (*libvirtxml.StorageVolume, error) {
	size := p.Get("size").Int()
	definition := blankVolume(volumeName(p).Text(), p.Get("format").Text(), size)
	definition.Allocation.Value = uint64(min(p.Get("allocation").Int(), size))
	if p.Get("format").Text() == "qcow2" {
		definition.Target.Compat = "1.1" // libvirt's default is 0.10, which cannot discard
	}
	if !p.Has("backing") {
		return definition, nil
	}
	path, format := p.Get("backing").Text(), p.Get("backing_format").Text()
	switch image, err := d.volumeAt(path, pool); {
	case err == nil && size != 0 && size < image.size():
		return nil, fmt.Errorf("size %s is less than the %s of the backing image", formatSize(size), formatSize(image.size()))
	case err == nil:
		path, format = image.path(), cmp.Or(format, image.format())
	case !isMissing(err):
		return nil, err
	case !strings.HasPrefix(path, "/"):
		return nil, fmt.Errorf("pool %s has no backing image named %s", pool.Name, path)
	case format == "":
		return nil, fmt.Errorf("no active pool has the backing image %s; if it lies outside the pools, set backing_format", path)
	}
	definition.BackingStore = &libvirtxml.StorageVolumeBackingStore{Path: path, Format: &libvirtxml.StorageVolumeTargetFormat{Type: format}}
	if size == 0 {
		definition.Capacity = nil
	}
	return definition, nil
}

func (d volumeDriver) createFromSource(pool virt.StoragePool, want providers.Instance) (providers.Receipt, error) {
	p := want.Properties.Reveal()
	image, err := d.provider.openImage(p.Get("source"))
	if err != nil {
		return providers.Receipt{}, refuse(err)
	}
	// The format comes with the contents.
	made, err := d.createVolume(pool, blankVolume(volumeName(p).Text(), "raw", max(image.size, 0)))
	if err != nil {
		image.Close()
		return providers.Receipt{}, err
	}
	d.provider.startUpload(want.Mark, d.endpoint, made, image, want.Properties)
	return providers.Receipt{ID: d.volumeID(made)}, nil
}

func (d volumeDriver) Find(_ context.Context, want providers.Instance) ([]string, error) {
	v, err := d.volumeOf(want)
	if err != nil {
		return nil, ignoreGone(err)
	}
	if fresh, err := d.isAsMade(v, want.Properties.Reveal()); err != nil || !fresh {
		return nil, err
	}
	return []string{d.volumeID(v.StorageVol)}, nil
}

// isAsMade reports whether a volume has the shape that Create gives it, and nothing in it.
func (d volumeDriver) isAsMade(v *volume, p value.Value) (bool, error) {
	if !p.Has("source") {
		definition, err := d.definition(v.pool, p)
		if err != nil {
			return false, err
		}
		size := p.Get("size").Int()
		const rounding = 4 * mebibyte // LVM's, which is the coarsest
		if v.format() != p.Get("format").Text() || backingOf(v.xml) != backingOf(definition) || size != 0 && (v.size() < size || v.size() >= size+rounding) {
			return false, nil
		}
		if v.format() == "qcow2" {
			// Its tables take four clusters of 64 KiB, and a little more for a very large one.
			return v.xml.Physical != nil && int64(v.xml.Physical.Value) <= 256*kibibyte+v.size()>>26 || p.Get("allocation").Int() > 0, nil
		}
	}
	head, err := d.download(v, headSize)
	return isBlank(head), err
}

// formatOf prefers the format that a volume began with to libvirt's guess.
func formatOf(have providers.Instance, v *volume) string {
	return cmp.Or(text(have.Properties.Get("format")), text(have.Private.Get("format")), v.format())
}

func backingOf(v *libvirtxml.StorageVolume) string {
	return cmp.Or(v.BackingStore, &libvirtxml.StorageVolumeBackingStore{}).Path
}

func (d volumeDriver) Read(_ context.Context, have providers.Instance, _ providers.Freshness) (providers.Object, error) {
	v, err := d.volumeOf(have)
	if err != nil {
		return providers.Object{}, err
	}
	// The format is not read back: libvirt guesses it, and a guest can write any header on a raw disk.
	object := providers.Object{
		ID: d.volumeID(v.StorageVol), Properties: value.Map().With("size", value.Int(v.size())),
		Attributes: v.attributes().With("size", value.Int(v.size())).With("format", value.String(formatOf(have, v))),
	}
	if applied := have.Properties.Get("size"); !applied.IsNull() && v.size() > applied.Reveal().Int() {
		object.Properties = value.Map().With("size", applied) // the pool rounded it up, or someone grew it, for good
	}
	if have.Properties.Has("source") && !have.Private.Get("uploaded").Bool() {
		object.Properties, object.Attributes = object.Properties.With("uploaded", value.Bool(false)), value.Null
		object.Status, object.Note = d.provider.uploads.status(have.Mark)
	}
	return object, nil
}

func (d volumeDriver) Update(_ context.Context, have, want providers.Instance, _ []string) (receipt providers.Receipt, err error) {
	v, err := d.volumeOf(have)
	if err != nil {
		return receipt, err
	}
	if have.Properties.Has("source") && !have.Private.Get("uploaded").Bool() {
		if status, note := d.provider.uploads.status(have.Mark); status != providers.Ready {
			return receipt, errors.New(note)
		}
		if err = d.refresh(v.pool); err == nil { // so that it learns the format
			v, err = d.volumeOf(have)
		}
		if err != nil {
			return receipt, err
		}
		receipt.Private = value.Of(map[string]any{"uploaded": true, "format": v.format()})
	}
	switch size := want.Properties.Get("size").Reveal().Int(); {
	case size > v.size():
		err = d.grow(v, size, formatOf(have, v))
	case size != 0 && size < have.Properties.Get("size").Reveal().Int() && size < v.size():
		err = fmt.Errorf("the volume has %s and cannot shrink to %s", formatSize(v.size()), formatSize(size))
	}
	return receipt, err
}

// grow leaves the work to QEMU if a domain runs on the volume, since it alone may write then.
func (d volumeDriver) grow(v *volume, size int64, format string) error {
	size = (size + 511) &^ 511
	var target string
	domain, err := d.runningDomain(func(devices *libvirtxml.DomainDeviceList) bool {
		for _, disk := range devices.Disks {
			if v.isSource(disk.Source) && disk.Target != nil {
				target = disk.Target.Dev
			}
		}
		return target != ""
	})
	switch {
	case err != nil:
		return err
	case domain != nil:
		return d.DomainBlockResize(*domain, target, uint64(size), virt.DomainBlockResizeBytes)
	case v.format() != format:
		return fmt.Errorf("libvirt takes the volume for %s and not %s, so growing it would damage it", v.format(), format)
	}
	return d.StorageVolResize(v.StorageVol, uint64(size), 0)
}

func (v *volume) isSource(source *libvirtxml.DomainDiskSource) bool {
	return source != nil && (source.File != nil && source.File.File == v.path() || source.Block != nil && source.Block.Dev == v.path() ||
		source.Volume != nil && source.Volume.Pool == v.Pool && source.Volume.Volume == v.Name)
}

func (d volumeDriver) Delete(_ context.Context, have providers.Instance) error {
	d.provider.uploads.abandon(have.Mark)
	v, err := d.volumeOf(have)
	if err != nil {
		return ignoreGone(err)
	}
	if err := d.checkUnused(v); err != nil {
		return err
	}
	return ignoreGone(d.StorageVolDelete(v.StorageVol, 0))
}

// checkUnused stands in for libvirt, which deletes a volume from under a running domain or an overlay.
func (d volumeDriver) checkUnused(v *volume) error {
	domain, err := d.runningDomain(func(devices *libvirtxml.DomainDeviceList) bool {
		return slices.ContainsFunc(devices.Disks, func(disk libvirtxml.DomainDisk) bool {
			for layer := disk.BackingStore; layer != nil; layer = layer.BackingStore {
				if v.isSource(layer.Source) {
					return true
				}
			}
			return v.isSource(disk.Source)
		})
	})
	if err != nil {
		return err
	}
	if domain != nil {
		return fmt.Errorf("domain %s runs on the volume", domain.Name)
	}
	// A snapshot leaves its overlay beside the volume, and does not tell the pool.
	// Other pools are left alone, since libvirt stops one that fails to refresh.
	if err := d.refresh(v.pool); err != nil {
		return fmt.Errorf("refresh pool %s: %w", v.Pool, err)
	}
	pools, _, err := d.ConnectListAllStoragePools(1, virt.ConnectListStoragePoolsActive)
	for _, pool := range pools {
		others, _, err := d.StoragePoolListAllVolumes(pool, 1, 0)
		if ignoreGone(err) != nil {
			return err
		}
		for _, other := range others {
			// One that cannot be read is being deleted, or is no overlay that anyone could use.
			if overlay, err := parsed[libvirtxml.StorageVolume](d.StorageVolGetXMLDesc(other, 0)); err == nil && backingOf(overlay) == v.path() {
				return fmt.Errorf("volume %s in pool %s is an overlay on it", other.Name, other.Pool)
			}
		}
	}
	return err
}
