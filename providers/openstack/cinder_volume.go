package openstack

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var volumeKind = &kind{
	Kind: providers.Kind{
		Type:       "OS::Cinder::Volume",
		Doc:        "A block storage volume.",
		Collection: volumes.name,
		Data:       providers.Precious,
		Fields: []providers.Field{
			{Name: "name", Doc: "The volume's name.", DefaultsToName: true, Clean: trimmed, Cost: providers.Update},
			{Name: "description", Doc: "What the volume is for.", Clean: trimmed, Cost: providers.Update},
			{Name: "size", Type: providers.Integer, Doc: "Gigabytes. A volume can grow, also while attached, and never shrinks.", Clean: inRange(1, math.MaxInt32), Computed: true, Cost: providers.Update},
			{Name: "volume_type", Doc: "The volume's type. A change retypes it, and never moves it to another back end.", Refers: volumeTypes.name, Computed: true, Cost: providers.Update},
			{Name: "metadata", Type: providers.Map, Doc: "Keys and values. A value that is not text is stored as JSON.", Cost: providers.Update},
			{Name: "read_only", Type: providers.Boolean, Doc: "Whether servers may only read it. Cinder changes this only while it is detached.", Default: false, Cost: providers.Update},
			{Name: "availability_zone", Doc: "Where to make it."},
			{Name: "image", Aliases: []string{"imageRef"}, Doc: "An image to fill it from.", Refers: images.name},
			{Name: "snapshot_id", Doc: "A snapshot to fill it from.", Refers: snapshots.name},
			{Name: "source_volid", Doc: "A volume to copy.", Refers: volumes.name},
			{Name: "backup_id", Doc: "A backup to restore into it.", Refers: backups.name},
			{Name: "scheduler_hints", Type: providers.Map, Doc: "Hints for Cinder's scheduler."},
			{Name: "multiattach", Type: providers.Boolean, Default: false, Unsupported: "Cinder takes it from the volume type"},
		},
		Attributes: []providers.Attribute{
			{Name: "attachments", Doc: "attachments_list, as text."},
			{Name: "attachments_list", Doc: "Where it is attached."},
			{Name: "availability_zone", Doc: "Where it is."},
			{Name: "bootable", Doc: "Whether a server can boot from it, as text."},
			{Name: "created_at", Doc: "When it was made."},
			{Name: "display_description", Doc: "Its description.", Follows: []string{"description"}},
			{Name: "display_name", Doc: "Its name.", Follows: []string{"name"}},
			{Name: "encrypted", Doc: "Whether it is encrypted, as text.", Follows: []string{"volume_type"}},
			{Name: "metadata", Doc: "metadata_values, as JSON.", Follows: []string{"read_only"}},
			{Name: "metadata_values", Doc: "Its metadata.", Follows: []string{"metadata", "read_only"}},
			{Name: "multiattach", Doc: "Whether several servers can attach it.", Follows: []string{"volume_type"}},
			{Name: "size", Doc: "Its gigabytes, as text."},
			{Name: "snapshot_id", Doc: "The snapshot that it came from."},
			{Name: "source_volid", Doc: "The volume that it was copied from."},
			{Name: "status", Doc: "Its status in Cinder."},
			{Name: "volume_type", Doc: "The name of its type."},
			{Name: "show", Doc: "The volume as Cinder shows it."},
		},
		Prepare: prepareVolume,
	},
	driver: func(s *session) providers.Driver { return volumeDriver{s} },
}

var volumeMetadataKey = regexp.MustCompile(`^[a-zA-Z0-9_:. /-]{1,255}$`)

// cinderMetadata are the keys that Cinder adds by itself.
var cinderMetadata = []string{"readonly", "attached_mode", "src_backup_id"}

// trimmed is a Clean for text that the service stores without the space around it.
func trimmed(v value.Value) (value.Value, error) {
	return value.String(strings.TrimSpace(v.Text())), nil
}

func prepareVolume(node *graph.Node) (value.Value, error) {
	var faults diag.List
	p := node.Properties
	if sources := surelySet(p, "image", "snapshot_id", "source_volid", "backup_id"); len(sources) > 1 {
		faults.Addf(p.Get(sources[1]).Pos(), "a volume has one source, and this one has %s", strings.Join(sources, " and "))
	}
	if surelyUnset(p, "size", "snapshot_id", "source_volid", "backup_id") {
		faults.Addf(node.Pos, "property size is required, unless snapshot_id, source_volid or backup_id tells it")
	}
	return withTextMetadata(p, volumeMetadataKey, &faults), faults.Err()
}

type volumeDriver struct{ *session }

func (d volumeDriver) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	p, c := want.Properties, volumes
	if !p.Get("backup_id").IsEmpty() {
		c = volumes.at("3.47")
	}
	volume := filled(map[string]any{
		"name": p.Get("name"), "description": p.Get("description"), "size": p.Get("size"), "metadata": markedMetadata(want),
		"volume_type": p.Get("volume_type"), "availability_zone": p.Get("availability_zone"),
		"imageRef": p.Get("image"), "snapshot_id": p.Get("snapshot_id"), "source_volid": p.Get("source_volid"), "backup_id": p.Get("backup_id"),
	})
	body := filled(map[string]any{"volume": volume, "OS-SCH-HNT:scheduler_hints": p.Get("scheduler_hints")})
	made, err := d.object(ctx, c, c.request(http.MethodPost).with(body))
	return providers.Receipt{ID: c.idOf(made)}, err
}

func (d volumeDriver) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	return d.findByMetadata(ctx, volumes, want.Mark)
}

func (d volumeDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	volume, err := d.read(ctx, volumes, have.ID, fresh)
	if err != nil {
		return providers.Object{}, err
	}
	shown := asShown(volume, have.Properties)
	live := subset(shown, "name", "description", "size").
		With("metadata", shown.Get("metadata").Without(cinderMetadata...).Merge(reservedMetadata(have.Properties))).
		With("read_only", value.Bool(isReadOnly(volume)))
	if !have.Properties.Get("volume_type").IsEmpty() {
		id, err := d.typeOf(ctx, volume, fresh)
		if err != nil {
			return providers.Object{}, err
		}
		if id != "" {
			live = live.With("volume_type", value.String(id))
		}
	}
	note := volume.Get("status").Text()
	status := volumeStatus(note)
	if status == providers.Failed {
		note = fmt.Sprintf("Cinder gives its status as %s; `openstack volume message list` may say why", note)
	}
	return providers.Object{
		Status:     status,
		Note:       note,
		Properties: live,
		Attributes: volumeAttributes(shown),
		Mark:       metadataMark(volume),
		Unmarked:   have.Mark != "" && !carriesMark(volume, have.Mark),
	}, nil
}

// reservedMetadata returns what a template sets under Cinder's own keys, which cannot be read back.
func reservedMetadata(properties value.Value) value.Value {
	entries := slices.Clone(properties.Get("metadata").Entries())
	return value.Map(slices.DeleteFunc(entries, func(e value.Entry) bool { return !slices.Contains(cinderMetadata, e.Key) })...)
}

func isReadOnly(volume value.Value) bool {
	return strings.EqualFold(volume.Get("metadata").Get("readonly").Text(), "true")
}

// volumeStatus calls a volume failed only if it never held whole data, since a failed one is replaced.
func volumeStatus(status string) providers.Status {
	switch status {
	case "error", "error_restoring", "error_deleting":
		return providers.Failed
	case "creating", "downloading", "restoring-backup", "extending", "retyping", "attaching", "detaching", "deleting":
		return providers.Busy
	}
	return providers.Ready
}

// typeOf returns the ID of a volume's type, which Cinder shows by name, or nothing if the type is hidden from us.
func (d volumeDriver) typeOf(ctx context.Context, volume value.Value, fresh providers.Freshness) (string, error) {
	types, err := d.readAll(ctx, volumeTypes, fresh)
	for _, t := range types {
		if shown := volume.Get("volume_type"); shown.Equal(t.Get("name")) || shown.Equal(t.Get("id")) {
			return volumeTypes.idOf(t), nil
		}
	}
	return "", err
}

func volumeAttributes(volume value.Value) value.Value {
	asText := subset(volume, "attachments", "availability_zone", "bootable", "created_at", "encrypted", "size", "snapshot_id", "source_volid", "status", "volume_type")
	return asText.Transform(value.Value.PythonText).Merge(value.Of(map[string]any{
		"attachments_list":    volume.Get("attachments"),
		"display_description": volume.Get("description"),
		"display_name":        volume.Get("name"),
		"metadata":            volume.Get("metadata").PythonJSON(),
		"metadata_values":     volume.Get("metadata"),
		"multiattach":         volume.Get("multiattach"),
		"show":                volume,
	}))
}

func (d volumeDriver) Update(ctx context.Context, have, want providers.Instance, changed []string) (providers.Receipt, error) {
	volume, err := d.get(ctx, volumes, have.ID)
	if err != nil {
		return providers.Receipt{}, err
	}
	p := want.Properties
	if hasAny(changed, "name", "description") {
		err = d.update(ctx, volumes, have.ID, subset(p, "name", "description"))
	}
	if err == nil && hasAny(changed, "metadata", providers.MarkField) {
		err = d.putMetadata(ctx, volumes, have.ID, want)
	}
	if err == nil && hasAny(changed, "read_only") {
		err = d.setReadOnly(ctx, volume, p.Get("read_only").Bool())
	}
	if err != nil {
		return providers.Receipt{}, err
	}

	// Cinder does one of these at a time.
	if size := p.Get("size"); hasAny(changed, "size") && !size.IsNull() && !size.Equal(volume.Get("size")) {
		later := slices.DeleteFunc(slices.Clone(changed), func(field string) bool { return field != "volume_type" })
		return providers.Receipt{Remaining: later}, d.grow(ctx, volume, size.Int())
	}
	if wanted := text(p.Get("volume_type")); hasAny(changed, "volume_type") && wanted != "" {
		err = d.retype(ctx, volume, wanted)
	}
	return providers.Receipt{}, err
}

func (d volumeDriver) setReadOnly(ctx context.Context, volume value.Value, readOnly bool) error {
	if readOnly == isReadOnly(volume) {
		return nil
	}
	if server := attachedTo(volume); server != "" {
		return fmt.Errorf("read_only can change only while the volume is detached, and server %s has it", server)
	}
	return d.act(ctx, volumes, volumes.idOf(volume), "os-update_readonly_flag", map[string]any{"readonly": readOnly})
}

func (d volumeDriver) grow(ctx context.Context, volume value.Value, size int64) error {
	if present := volume.Get("size").Int(); size < present {
		return fmt.Errorf("the volume has %d GB and cannot shrink to %d; set size to %d or more", present, size, present)
	}
	c := volumes
	if attachedTo(volume) != "" {
		c = volumes.at("3.42")
	}
	return d.act(ctx, c, volumes.idOf(volume), "os-extend", map[string]any{"new_size": size})
}

func (d volumeDriver) retype(ctx context.Context, volume value.Value, wanted string) error {
	if present, err := d.typeOf(ctx, volume, providers.Freshness{}); err != nil || present == wanted {
		return err
	}
	return d.act(ctx, volumes, volumes.idOf(volume), "os-retype", map[string]any{"new_type": wanted, "migration_policy": "never"})
}

// attachedTo returns the ID of a server that has the volume, or nothing.
func attachedTo(volume value.Value) string {
	return cmp.Or(texts(pluck(volume.Get("attachments"), "server_id"))...)
}

func (d volumeDriver) Delete(ctx context.Context, have providers.Instance) error {
	// A failed server lets go of its volumes only by being deleted, which happens beside this.
	err := await(ctx, "the deletion of the server that has the volume", func() (bool, error) {
		volume, err := d.get(ctx, volumes, have.ID)
		if err != nil || attachedTo(volume) == "" {
			return true, err
		}
		server, err := d.get(ctx, servers, attachedTo(volume))
		if err == nil && server.Get("status").Text() != "ERROR" && serverTask(server) != "deleting" {
			return true, fmt.Errorf("the volume is still attached to server %s", attachedTo(volume))
		}
		return err != nil, ignoreGone(err)
	})
	if ignoreGone(err) != nil {
		return err
	}
	return d.remove(ctx, volumes, have.ID)
}
