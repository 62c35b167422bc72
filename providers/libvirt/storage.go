package libvirt

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// headSize is the start of a volume that tells what it holds. An ISO image leaves as much free for any use.
const headSize = 32 * kibibyte

// volume is a volume as it was just read.
type volume struct {
	virt.StorageVol
	pool virt.StoragePool
	xml  *libvirtxml.StorageVolume
}

func (v *volume) path() string { return v.xml.Target.Path }
func (v *volume) size() int64  { return int64(v.xml.Capacity.Value) }

// format is a guess from the contents, unless the pool is of a type that has none.
func (v *volume) format() string {
	if format := cmp.Or(v.xml.Target.Format, &libvirtxml.StorageVolumeTargetFormat{}).Type; format != "iso" {
		return cmp.Or(format, "raw")
	}
	return "raw"
}

func (v *volume) attributes() value.Value {
	return value.Of(map[string]any{"name": v.Name, "pool": v.Pool, "path": v.path()})
}

func (h *host) volumeID(v virt.StorageVol) string { return h.identity.name + ":" + v.Key }

// activePool fails for a pool that cannot say what it holds. That never means that a volume is gone.
func (h *host) activePool(name string) (virt.StoragePool, error) {
	pool, err := h.StoragePoolLookupByName(name)
	if isMissing(err) {
		return pool, fmt.Errorf("the host has no pool named %s", name)
	} else if err != nil {
		return pool, err
	}
	active, err := h.StoragePoolIsActive(pool)
	if err == nil && active == 0 {
		return pool, fmt.Errorf("pool %s is not active", name)
	}
	return pool, err
}

// refresh makes a pool see files that came or went behind its back. libvirt refuses that while it builds a volume.
func (h *host) refresh(pool virt.StoragePool) error {
	h.building.Lock()
	defer h.building.Unlock()
	return h.StoragePoolRefresh(pool, 0)
}

// volumeIn reads a volume by its name. Only a pool that was just refreshed is believed to lack it.
func (h *host) volumeIn(pool virt.StoragePool, name string) (*volume, error) {
	read := func() (*volume, error) {
		found, err := h.StorageVolLookupByName(pool, name)
		if err != nil {
			return nil, err
		}
		document, err := parsed[libvirtxml.StorageVolume](h.StorageVolGetXMLDesc(found, 0))
		return &volume{found, pool, document}, err
	}
	if v, err := read(); !isMissing(err) {
		return v, err
	}
	if err := h.refresh(pool); err != nil {
		return nil, fmt.Errorf("refresh pool %s: %v", pool.Name, err) //nolint:errorlint // a missing pool must not pass for a missing volume
	}
	v, err := read()
	if hasCode(err, virt.ErrNoStoragePool) {
		return nil, fmt.Errorf("the host has no pool named %s", pool.Name)
	}
	return v, orGone(err)
}

// volumeOf reads the volume of an instance of Volume or CloudInit.
func (h *host) volumeOf(instance providers.Instance) (*volume, error) {
	name := text(volumeName(instance.Properties))
	if instance.Mark == "" {
		name = instance.ID
	}
	pool, err := h.activePool(text(instance.Properties.Get("pool")))
	if err != nil {
		h.provider.watches.place(instance.Mark, pool.UUID, "") // to hear of its start
		return nil, err
	}
	v, err := h.volumeIn(pool, name)
	if err == nil {
		h.provider.watches.place(instance.Mark, pool.UUID, v.Key)
	}
	return v, err
}

// volumeAt reads a volume by its path, or by its name in a pool.
func (h *host) volumeAt(pathOrName string, pool virt.StoragePool) (*volume, error) {
	if !strings.HasPrefix(pathOrName, "/") {
		return h.volumeIn(pool, pathOrName)
	}
	found, err := h.StorageVolLookupByPath(pathOrName)
	if err == nil {
		pool, err = h.StoragePoolLookupByVolume(found)
	}
	if err != nil {
		return nil, err
	}
	return h.volumeIn(pool, found.Name)
}

// checkVolumeFree is Reserve for volumes, which can carry no mark.
func (h *host) checkVolumeFree(want providers.Instance) error {
	v, err := h.volumeOf(want)
	if err != nil {
		return ignoreGone(err)
	}
	return errTaken("volume", v.Name)
}

func (h *host) createVolume(pool virt.StoragePool, definition *libvirtxml.StorageVolume) (virt.StorageVol, error) {
	document, err := definition.Marshal()
	if err != nil {
		return virt.StorageVol{}, refuse(err)
	}
	h.building.RLock()
	defer h.building.RUnlock()
	made, err := h.StorageVolCreateXML(pool, document, 0)
	return made, orRefused(err)
}

// blankVolume defines a volume that takes no room yet.
func blankVolume(name, format string, size int64) *libvirtxml.StorageVolume {
	return &libvirtxml.StorageVolume{
		Name: name, Capacity: &libvirtxml.StorageVolumeSize{Value: uint64(size)}, Allocation: &libvirtxml.StorageVolumeSize{},
		Target: &libvirtxml.StorageVolumeTarget{Format: &libvirtxml.StorageVolumeTargetFormat{Type: format}},
	}
}

// download returns the first bytes of a volume.
func (h *host) download(v *volume, length int64) ([]byte, error) {
	var data bytes.Buffer
	err := h.StorageVolDownload(v.StorageVol, &data, 0, uint64(length), 0)
	return data.Bytes(), err
}

func isBlank(data []byte) bool { return len(bytes.TrimLeft(data, "\x00")) == 0 }
