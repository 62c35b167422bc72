package openstack

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var legacyDisksField = providers.Field{
	Name: "block_device_mapping", Type: providers.List, CostOf: legacyDisksCost,
	Doc: "Volumes, in the older form. The server boots from the one named vda. Any change but to a given volume's delete_on_termination replaces it.",
	Item: &providers.Field{Type: providers.Map, Fields: []providers.Field{
		{Name: "device_name", Doc: "The device name to ask for.", Required: true},
		{Name: "volume_id", Doc: "A volume to attach.", Refers: volumes.name},
		{Name: "snapshot_id", Doc: "A snapshot to make a volume from.", Refers: snapshots.name},
		{Name: "volume_size", Type: providers.Integer, Doc: "Gigabytes."},
		{Name: "delete_on_termination", Type: providers.Boolean, Doc: "Whether the volume is deleted with the server."},
	}},
}

var disksField = providers.Field{
	Name: "block_device_mapping_v2", Type: providers.List, CostOf: disksCost,
	Doc:  "Its disks, each from one source. An existing volume can be added, and its delete_on_termination changed; any other change replaces the server.",
	Item: diskField,
}

var diskField = &providers.Field{Type: providers.Map, Fields: []providers.Field{
	{Name: "volume_id", Doc: "A volume to attach.", Refers: volumes.name},
	{Name: "snapshot_id", Doc: "A snapshot to make a volume from.", Refers: snapshots.name},
	{Name: "image", Aliases: []string{"image_id"}, Doc: "An image to make a volume from.", Refers: images.name},
	{Name: "swap_size", Type: providers.Integer, Doc: "Megabytes of local swap."},
	{Name: "ephemeral_size", Type: providers.Integer, Doc: "Gigabytes of a blank local disk.", Clean: inRange(1, math.MaxInt32)},
	{Name: "ephemeral_format", Doc: "The file system of a blank local disk.", Allowed: []string{"ext2", "ext3", "ext4", "xfs", "ntfs"}},
	{Name: "volume_size", Type: providers.Integer, Doc: "Gigabytes."},
	{Name: "boot_index", Type: providers.Integer, Doc: "Its place in the boot order, or -1 for none. A volume that sets none is booted from."},
	{Name: "device_name", Doc: "The device name to ask for."},
	{Name: "device_type", Doc: "What the guest sees.", Allowed: []string{"disk", "cdrom"}},
	{Name: "disk_bus", Doc: "The bus that it is on.", Allowed: []string{"ide", "lame_bus", "scsi", "usb", "virtio"}},
	{Name: "delete_on_termination", Type: providers.Boolean, Doc: "Whether the volume is deleted with the server. One that passes to a successor never is."},
}}

var volumeSources = []string{"volume_id", "snapshot_id", "image"}

func prepareDisks(p value.Value, pos diag.Pos, faults *diag.List) value.Value {
	for _, field := range []string{"block_device_mapping", "block_device_mapping_v2"} {
		if p.Has(field) {
			p = p.With(field, p.Get(field).Transform(withoutEmpty).At(p.Get(field).Pos()))
		}
	}
	legacy, disks := p.Get("block_device_mapping"), p.Get("block_device_mapping_v2")
	if legacy.Len() > 0 && disks.Len() > 0 {
		faults.Addf(legacy.Pos(), "set block_device_mapping or block_device_mapping_v2, not both")
	}
	for _, disk := range legacy.Items() {
		checkOneSource(disk, faults, "volume_id", "snapshot_id")
	}
	boots := len(surelySet(p, "image"))
	for _, disk := range disks.Items() {
		blank := "ephemeral_size"
		if disk.Has("ephemeral_format") {
			blank = "ephemeral_format"
		}
		checkOneSource(disk, faults, slices.Concat(volumeSources, []string{"swap_size", blank})...)
		if isBootDisk(disk) && disk.Get("boot_index").IsKnown() && len(surelySet(disk, volumeSources...)) > 0 {
			boots++
		}
	}
	switch {
	case boots > 1:
		faults.Addf(disks.Pos(), "the server has %d things to boot from; give boot_index -1 to each volume that it should only attach", boots)
	case surelyUnset(p, "image") && !legacy.IsUnknown() && !disks.IsUnknown() && !bootsFromVolume(p):
		faults.Addf(pos, "the server has nothing to boot from; set image, or give it a volume with boot_index 0")
	}
	return p
}

func checkOneSource(disk value.Value, faults *diag.List, sources ...string) {
	if set := surelySet(disk, sources...); len(set) > 1 {
		faults.Addf(disk.Pos(), "a disk has one source, and this one has %s", strings.Join(set, " and "))
	} else if surelyUnset(disk, sources...) {
		faults.Addf(disk.Pos(), "a disk needs one of %s", strings.Join(sources, ", "))
	}
}

// isBootDisk reports whether an item of block_device_mapping_v2 is, or may turn out to be, the boot volume.
func isBootDisk(disk value.Value) bool {
	return !surelyUnset(disk, volumeSources...) && disk.Get("boot_index").Int() == 0
}

// allDisks returns the items of both mappings in the form of the newer.
func allDisks(p value.Value) []value.Value {
	disks := slices.Clone(p.Get("block_device_mapping_v2").Items())
	for _, disk := range p.Get("block_device_mapping").Items() {
		if name := disk.Get("device_name"); name.IsKnown() && !disk.IsUnknown() && strings.TrimPrefix(text(name), "/dev/") != "vda" {
			disk = disk.With("boot_index", value.Int(-1))
		}
		disks = append(disks, disk)
	}
	return disks
}

func bootsFromVolume(p value.Value) bool { return slices.ContainsFunc(allDisks(p), isBootDisk) }

// givenVolumes returns the disks that exist apart from the server.
func givenVolumes(p value.Value) []value.Value {
	return slices.DeleteFunc(allDisks(p), func(disk value.Value) bool { return disk.Get("volume_id").IsEmpty() })
}

// serverData counts the volumes that Nova makes for a server, and that are meant to outlive it. A new server gets new ones.
func serverData(p value.Value) providers.Data {
	for _, disk := range allDisks(p) {
		if (disk.Has("image") || disk.Has("snapshot_id")) && !isDoomed(disk) {
			return providers.Precious
		}
	}
	return providers.Disposable
}

// novaDisks returns block_device_mapping_v2 as Nova takes it: if there is any, it must have the root disk too.
func novaDisks(p value.Value) value.Value {
	disks := p.Get("block_device_mapping_v2").Transform(novaDisk)
	if disks.IsEmpty() || p.Get("image").IsEmpty() {
		return disks
	}
	root := value.Of(map[string]any{"uuid": p.Get("image"), "source_type": "image", "destination_type": "local", "boot_index": 0, "delete_on_termination": true})
	return value.List(slices.Concat([]value.Value{root}, disks.Items())...)
}

func novaDisk(disk value.Value) value.Value {
	mapping := map[string]any{"source_type": "blank", "destination_type": "local", "boot_index": -1, "delete_on_termination": true}
	switch source := surelySet(disk, volumeSources...); {
	case len(source) > 0:
		mapping = map[string]any{
			"uuid": disk.Get(source[0]), "source_type": strings.TrimSuffix(source[0], "_id"),
			"destination_type": "volume", "boot_index": 0, "delete_on_termination": false,
		}
	case disk.Has("swap_size"):
		mapping["guest_format"], mapping["volume_size"] = "swap", disk.Get("swap_size")
	default:
		mapping["guest_format"], mapping["volume_size"] = disk.Get("ephemeral_format"), disk.Get("ephemeral_size")
	}
	given := subset(disk, "device_name", "device_type", "disk_bus", "boot_index", "volume_size", "delete_on_termination")
	return filled(mapping).Merge(withoutEmpty(given))
}

// canAttach reports whether a running server can be given a disk just as the mapping describes it.
func canAttach(disk value.Value) bool {
	return disk.Has("volume_id") && disk.Get("boot_index").Int() < 0 && !disk.Has("disk_bus") && text(disk.Get("device_type")) != "cdrom"
}

func disksCost(have, want value.Value) providers.Cost {
	present := spared(have.Get("block_device_mapping_v2")).Items()
	for _, disk := range spared(want.Get("block_device_mapping_v2")).Items() {
		if len(present) > 0 && diskField.Same(disk, present[0]) {
			present = present[1:]
		} else if !canAttach(disk) {
			return providers.Replace
		}
	}
	if len(present) > 0 || want.Get("block_device_mapping_v2").IsUnknown() {
		return providers.Replace
	}
	return providers.Update
}

func legacyDisksCost(have, want value.Value) providers.Cost {
	if spared(have.Get("block_device_mapping")).Equal(spared(want.Get("block_device_mapping"))) {
		return providers.Update
	}
	return providers.Replace
}

func attachedVolumes(server value.Value) []string {
	return texts(pluck(server.Get("os-extended-volumes:volumes_attached"), "id"))
}

// liveDisks returns the applied mappings less the volumes that were detached, and can be attached again.
// Volumes beyond those are not drift, since attachment resources add them.
func liveDisks(server value.Value, have providers.Instance) value.Value {
	attached := attachedVolumes(server)
	if have.Private.Get(attachingNote).Bool() {
		attached = nil
	}
	return value.List(slices.DeleteFunc(slices.Clone(have.Properties.Get("block_device_mapping_v2").Items()), func(disk value.Value) bool {
		return canAttach(disk) && !slices.Contains(attached, text(disk.Get("volume_id")))
	})...)
}

// attachVolumes attaches, one at a time, the mapped volumes that a server lacks.
func (d serverDriver) attachVolumes(ctx context.Context, server string, p value.Value) error {
	for _, disk := range p.Get("block_device_mapping_v2").Items() {
		if canAttach(disk) {
			if err := d.attachVolume(ctx, server, disk); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d serverDriver) attachVolume(ctx context.Context, server string, disk value.Value) error {
	c, volume := attachmentsOf(server), text(disk.Get("volume_id"))
	begun, err := exists(d.get(ctx, c, volume))
	if err != nil {
		return err
	}
	attachment := value.Null.With("volumeId", disk.Get("volume_id"))
	if disk.Has("device_name") {
		attachment = attachment.With("device", value.String("/dev/"+strings.TrimPrefix(text(disk.Get("device_name")), "/dev/")))
	}
	if isDoomed(disk) {
		c, attachment = c.at("2.79"), attachment.With("delete_on_termination", value.Bool(true))
	}
	if !begun {
		if _, err := d.create(ctx, c, attachment); err != nil {
			return err
		}
	}
	return await(ctx, "the attachment of volume "+volume, func() (bool, error) {
		object, err := d.observeAttachment(ctx, server, volume)
		if errors.Is(err, providers.ErrGone) {
			err = fmt.Errorf("volume %s failed to attach", volume)
		}
		return object.Status != providers.Busy, err
	})
}

func (d serverDriver) detachVolume(ctx context.Context, server, volume string) error {
	object, err := d.observeAttachment(ctx, server, volume)
	if err == nil && object.Status != providers.Busy {
		err = d.remove(ctx, attachmentsOf(server), volume)
	}
	if err != nil {
		return ignoreGone(err)
	}
	return await(ctx, "the detachment of volume "+volume, func() (bool, error) {
		_, err := d.observeAttachment(ctx, server, volume)
		return err != nil, ignoreGone(err)
	})
}
