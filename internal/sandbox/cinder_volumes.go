package sandbox

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/google/uuid"
)

var volumeSchema = schema{
	"name": cinderText, "description": cinderText, "metadata": {is: nullable(cinderMetadata)},
	"size":                {is: nullable(atLeast(1)), fixed: true},
	"volume_type":         {is: nullable(shortText), fixed: true},
	"availability_zone":   {is: nullable(shortText), fixed: true},
	"imageRef":            {is: nullable(shortText), fixed: true},
	"snapshot_id":         {is: nullable(anID), fixed: true},
	"source_volid":        {is: nullable(anID), fixed: true},
	"backup_id":           {is: nullable(anID), fixed: true},
	"consistencygroup_id": {is: nullable(anID), fixed: true},
	"multiattach":         {is: nullable(boolean), fixed: true},
}

func (c *cinder) routeVolumes() {
	const path = cinderRoot + "/volumes"
	c.volumes.routeListings(c.service, path, "volumes", cinderListed, c.view, "id", "name", "links")
	c.route("POST "+path, http.StatusAccepted, func(r *request) (any, error) {
		in, err := r.read("volume", volumeSchema, creating)
		if err == nil {
			in, err = c.createVolume(r, in)
		}
		if err != nil {
			return nil, err
		}
		return c.reply(r, in)
	})
	c.route("GET "+path+"/{id}", http.StatusOK, at(c.findVolume, c.reply))
	c.route("PUT "+path+"/{id}", http.StatusOK, at(c.findVolume, func(r *request, volume object) (any, error) {
		in, err := r.read("volume", volumeSchema, updating)
		if err != nil {
			return nil, err
		}
		return c.reply(r, c.volumes.change(volume.id(), in))
	}))
	c.route("DELETE "+path+"/{id}", http.StatusAccepted, at(c.findVolume, c.deleteVolume))
	routeMetadata(c.service, path+"/{id}/metadata", labelling{
		find: c.findVolume, is: cinderMetadata, deleted: http.StatusOK,
		set: func(_ *request, volume, metadata object) error {
			c.volumes.change(volume.id(), object{"metadata": metadata})
			return nil
		},
	})
	flag := schema{"bootable": {is: boolean, required: true}}
	c.route("POST "+path+"/{id}/action", 0, at(c.findVolume, act(map[string]action{
		"os-extend":               {http.StatusAccepted, schema{"new_size": {is: atLeast(1), required: true}}, c.extend},
		"os-update_readonly_flag": {http.StatusAccepted, schema{"readonly": {is: boolean, required: true}}, c.setReadOnly},
		"os-retype": {http.StatusAccepted, schema{
			"new_type": {is: shortText, required: true}, "migration_policy": {is: nullable(oneOf("never", "on-demand"))},
		}, c.retype},
		"os-set_bootable": {http.StatusOK, flag, func(_ *request, volume, in object) (any, error) {
			c.volumes.change(volume.id(), object{"bootable": fmt.Sprint(in["bootable"])})
			return nil, nil
		}},
		"os-reset_status": {http.StatusAccepted, schema{"status": {is: shortText, required: true, admin: true}}, func(_ *request, volume, in object) (any, error) {
			c.volumes.change(volume.id(), in)
			return nil, nil
		}},
	})))
}

func (c *cinder) reply(r *request, volume object) (any, error) {
	return object{"volume": c.view(r, volume)}, nil
}

func (c *cinder) view(r *request, volume object) object {
	view := volume.shown().with(object{
		"os-vol-tenant-attr:tenant_id": volume["_project"],
		"links":                        selfLinks(r.root() + "/v3/" + r.project + "/volumes/" + volume.id()),
		"metadata":                     volume.child("metadata").with(volume.child("_flags")),
	})
	attachments := those(c.cloud.nova.attachments.where("volumeId", volume.id()), func(a object) bool { return a.flag("_complete") })
	view["attachments"] = each(attachments, func(a object) object {
		return object{"id": volume.id(), "volume_id": volume.id(), "attachment_id": a.id(), "server_id": a["serverId"], "device": a["device"]}
	})
	return view
}

func (c *cinder) createVolume(r *request, in object) (object, error) {
	origin, err := c.originOf(r, in)
	if err != nil {
		return nil, err
	}
	kind, err := c.findType(r, cmp.Or(in.str("volume_type"), origin.str("volume_type"), defaultVolumeType))
	if err != nil {
		return nil, err
	}
	size := cmp.Or(in.num("size"), origin.num("size"))
	switch {
	case size == 0:
		return nil, badRequest("Invalid input received: Volume size 'None' must be an integer and greater than 0")
	case size < origin.num("size"):
		return nil, badRequest("Invalid input received: Volume size '%d'GB cannot be smaller than the size of its source, %dGB.", size, origin["size"])
	}
	if err := c.checkQuota(r.project, 1, size); err != nil {
		return nil, err
	}
	volume := c.volumes.put(object{
		"id": uuid.NewString(), "name": in["name"], "description": in["description"], "size": size, "status": "creating",
		"metadata": in.child("metadata").with(nil), "volume_type": kind["name"], "availability_zone": zone, // Any other falls back to it.
		"snapshot_id": in["snapshot_id"], "source_volid": in["source_volid"], "bootable": "false", "encrypted": false,
		"multiattach": in.flag("multiattach") || kind.child("extra_specs")["multiattach"] == "<is> True",
		"user_id":     r.user, "created_at": c.cloud.now.Format(microTime), "updated_at": nil, "_project": r.project,
		"_outcome": origin.pick("bootable", "volume_image_metadata").with(object{"status": "available"}),
	})
	c.settle(c.volumes, volume.id(), "creating", volume.child("_outcome"))
	return volume, nil
}

// originOf describes, as if it were a volume, what a new volume is a copy of. It is nil for a blank one.
func (c *cinder) originOf(r *request, in object) (object, error) {
	sources := slices.DeleteFunc([]string{"imageRef", "snapshot_id", "source_volid", "backup_id"}, func(key string) bool { return in.str(key) == "" })
	if len(sources) == 0 {
		return nil, nil
	}
	if len(sources) > 1 {
		return nil, badRequest("Invalid input received: May specify only one of snapshot, imageRef or source volume")
	}
	switch id := in.str(sources[0]); sources[0] {
	case "imageRef":
		image, err := c.cloud.glance.find(r, id)
		if err != nil {
			image, _ = c.cloud.glance.images.find(func(image object) bool { return image["name"] == id })
		}
		if image["status"] != "active" {
			return nil, badRequest("Invalid image identifier or unable to access requested image.")
		}
		if in.num("size") < max(1, image.num("min_disk")) {
			return nil, badRequest("Invalid input received: Volume size %dGB cannot be smaller than the image minDisk size %dGB.", in.num("size"), image["min_disk"])
		}
		return object{"bootable": "true", "volume_image_metadata": object{"image_id": image.id(), "image_name": image["name"]}}, nil
	case "snapshot_id":
		snapshot, err := c.findSnapshot(r, id)
		if err == nil && snapshot["status"] != "available" {
			err = badRequest("Invalid snapshot: Originating snapshot status must be one of 'available' values")
		}
		return snapshot.child("_volume"), err
	case "source_volid":
		volume, err := c.findVolume(r, id)
		if err == nil {
			err = checkVolumeStatus(volume, "available", "in-use")
		}
		return volume, err
	default:
		return nil, notFound("Backup %s could not be found.", id)
	}
}

func (c *cinder) checkQuota(project string, volumes, gigabytes int) error {
	quota := c.quotas[project]
	if quota == nil {
		return nil
	}
	have := c.volumes.where("_project", project)
	switch {
	case exceeds(quota, "volumes", len(have)+volumes):
		return refuse(http.StatusRequestEntityTooLarge, "", "VolumeLimitExceeded: Maximum number of volumes allowed (%d) exceeded for quota 'volumes'.", quota["volumes"])
	case exceeds(quota, "gigabytes", sum(have, "size")+gigabytes):
		return refuse(http.StatusRequestEntityTooLarge, "", "VolumeSizeExceedsAvailableQuota: Requested volume or snapshot exceeds allowed gigabytes quota.")
	}
	return nil
}

func checkVolumeStatus(volume object, allowed ...string) error {
	if !slices.Contains(allowed, volume.str("status")) {
		return badRequest("Invalid volume: Volume %s status must be one of %v, but current status is: %s.", volume.id(), allowed, volume["status"])
	}
	return nil
}

func (c *cinder) deleteVolume(r *request, volume object) (any, error) {
	snapshots := c.snapshots.where("volume_id", volume.id())
	if checkVolumeStatus(volume, "available", "error", "error_extending") != nil || len(snapshots) > 0 && !r.asks("cascade") {
		return nil, badRequest("Invalid volume: Volume status must be available or error or error_restoring or error_extending or error_managing " +
			"and must not be migrating, attached, belong to a group, have snapshots, awaiting a transfer, or be disassociated from snapshots after volume transfer.")
	}
	for _, snapshot := range snapshots {
		c.discard(c.snapshots, snapshot.id())
	}
	c.discard(c.volumes, volume.id())
	return nil, nil
}

func (c *cinder) extend(r *request, volume, in object) (any, error) {
	allowed := []string{"available"}
	if r.version >= 42 {
		allowed = append(allowed, "in-use")
	}
	if err := checkVolumeStatus(volume, allowed...); err != nil {
		return nil, err
	}
	more := in.num("new_size") - volume.num("size")
	if more <= 0 {
		return nil, badRequest("Invalid input received: New size for extend must be greater than current size. (current: %d, extended: %d).", volume["size"], in["new_size"])
	}
	if err := c.checkQuota(volume.str("_project"), 0, more); err != nil {
		return nil, err
	}
	c.settle(c.volumes, volume.id(), "extending", object{"status": volume["status"], "size": in["new_size"]})
	return nil, nil
}

func (c *cinder) retype(r *request, volume, in object) (any, error) {
	kind, err := c.findType(r, in.str("new_type"))
	if err != nil || kind["name"] == volume["volume_type"] {
		return nil, badRequest("Invalid input received: New volume_type %s is unknown, or no different from the current one.", in["new_type"])
	}
	if err := checkVolumeStatus(volume, "available", "in-use"); err != nil {
		return nil, err
	}
	c.settle(c.volumes, volume.id(), "retyping", object{"status": volume["status"], "volume_type": kind["name"]})
	return nil, nil
}

// setReadOnly keeps the flag where Cinder does: shown among the metadata, and out of reach of writes to it.
func (c *cinder) setReadOnly(_ *request, volume, in object) (any, error) {
	c.volumes.change(volume.id(), object{"_flags": object{"readonly": pythonBool(in.flag("readonly"))}})
	return nil, checkVolumeStatus(volume, "available")
}

func pythonBool(b bool) string {
	if b {
		return "True"
	}
	return "False"
}
