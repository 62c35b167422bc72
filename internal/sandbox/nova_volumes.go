package sandbox

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"
)

const rootDevice = "/dev/sda"

var (
	legacyDeviceSchema = schema{
		"volume_id": {is: anID}, "snapshot_id": {is: anID}, "volume_size": {is: atLeast(1)},
		"device_name": {is: matching(`[a-zA-Z0-9._/-]+`)}, "delete_on_termination": {is: boolean},
	}
	deviceSchema = legacyDeviceSchema.with(schema{
		"source_type": {is: oneOf("volume", "image", "snapshot", "blank"), required: true}, "uuid": {is: anID},
		"destination_type": {is: oneOf("local", "volume")}, "boot_index": {is: nullable(atLeast(-1))},
		"volume_type": {is: nullable(shortText)}, "tag": {is: novaTag},
		"guest_format": {is: shortText}, "device_type": {is: shortText}, "disk_bus": {is: shortText},
	})
)

func (n *nova) routeAttachments() {
	const path = serversPath + "/{id}/os-volume_attachments"
	n.route("POST "+path, http.StatusOK, at(n.findServer, n.attachVolume))
	n.route("GET "+path, http.StatusOK, at(n.findServer, func(r *request, server object) (any, error) {
		return object{"volumeAttachments": each(n.attachments.where("serverId", server.id()), r.viewAttachment)}, nil
	}))
	withAttachment := func(h func(r *request, server, attachment object) (any, error)) handler {
		return at(n.findServer, func(r *request, server object) (any, error) {
			a := n.attachment(server, r.path("volume"))
			if a == nil {
				return nil, notFound("Instance %s is not attached to volume %s", server.id(), r.path("volume"))
			}
			return h(r, server, a)
		})
	}
	n.route("GET "+path+"/{volume}", http.StatusOK, withAttachment(func(r *request, _, a object) (any, error) {
		return object{"volumeAttachment": r.viewAttachment(a)}, nil
	}))
	n.route("PUT "+path+"/{volume}", http.StatusAccepted, since(85, withAttachment(func(r *request, _, a object) (any, error) {
		in, err := r.read("volumeAttachment", schema{
			"volumeId": {is: oneOf(a.str("volumeId")), required: true}, "delete_on_termination": {is: boolean},
		}, creating)
		n.attachments.change(a.id(), in)
		return nil, err
	})))
	n.route("DELETE "+path+"/{volume}", http.StatusAccepted, withAttachment(n.detachVolume))
}

func (n *nova) attachment(server object, volume string) object {
	for _, a := range n.attachments.where("volumeId", volume) {
		if a["serverId"] == server.id() {
			return a
		}
	}
	return nil
}

func (r *request) viewAttachment(a object) object {
	view := a.shown().with(object{"id": a["volumeId"]})
	if r.version >= 89 {
		view = view.omit("id").with(object{"attachment_id": a.id(), "bdm_uuid": a.id()})
	}
	return r.before(view, map[string]int{"tag": 70, "delete_on_termination": 79})
}

func (n *nova) attachVolume(r *request, server object) (any, error) {
	in, err := r.read("volumeAttachment", schema{
		"volumeId":              {is: anID, required: true},
		"device":                {is: nullable(matching(`/dev/x?[a-z]?d?[a-z]+[0-9]*`))},
		"tag":                   {is: novaTag, since: 49},
		"delete_on_termination": {is: boolean, since: 79},
	}, creating)
	if err := cmp.Or(err, checkIdle(r, server, "attach_volume", "active", "stopped", "resized")); err != nil {
		return nil, err
	}
	a, err := n.reserve(r, server, in)
	if err != nil {
		return nil, err
	}
	n.cloud.later(func() { n.complete(a) })
	return object{"volumeAttachment": r.viewAttachment(a).omit("attachment_id", "bdm_uuid").with(object{"id": a["volumeId"]})}, nil
}

// reserve starts an attachment.
func (n *nova) reserve(r *request, server, in object) (object, error) {
	cinder := n.cloud.cinder
	volume, err := cinder.findVolume(r, in.str("volumeId"))
	switch {
	case err != nil:
		return nil, err
	case n.attachment(server, volume.id()) != nil:
		return nil, badRequest("Invalid volume: volume %s already attached", volume.id())
	case volume["status"] != "available" && (volume["status"] != "in-use" || !volume.flag("multiattach")):
		return nil, badRequest("Invalid volume: volume %s status must be 'available'. Currently in '%s'", volume.id(), volume["status"])
	}
	device, err := n.nameDevice(server, in)
	if err != nil {
		return nil, err
	}
	cinder.volumes.change(volume.id(), object{"status": "reserved"})
	return n.attachments.put(object{
		"id": uuid.NewString(), "serverId": server.id(), "volumeId": volume.id(), "device": device,
		"tag": in["tag"], "delete_on_termination": in.flag("delete_on_termination"),
	}), nil
}

// nameDevice keeps the letter that the client asks for, and not the bus: the name is the hypervisor's choice.
func (n *nova) nameDevice(server, in object) (string, error) {
	if in.flag("_root") {
		return rootDevice, nil
	}
	taken := append(pluck(n.attachments.where("serverId", server.id()), "device"), rootDevice)
	if _, letters, ok := strings.Cut(strings.TrimPrefix(in.str("device"), "/dev/"), "d"); ok {
		if slices.Contains(taken, "/dev/sd"+letters) {
			return "", conflict("The supplied device path (%s) is in use.", in["device"])
		}
		return "/dev/sd" + letters, nil
	}
	for letter := 'b'; letter <= 'z'; letter++ {
		if device := fmt.Sprintf("/dev/sd%c", letter); !slices.Contains(taken, device) {
			return device, nil
		}
	}
	return "", forbidden("The maximum allowed number of disk devices (26) to attach to a single instance has been exceeded.")
}

func (n *nova) complete(a object) {
	if n.attachments.change(a.id(), object{"_complete": true}) != nil {
		n.cloud.cinder.volumes.change(a.str("volumeId"), object{"status": "in-use"})
	}
}

func (n *nova) detachVolume(r *request, server, a object) (any, error) {
	if err := checkIdle(r, server, "detach_volume", "active", "stopped", "resized"); err != nil {
		return nil, err
	}
	if a["device"] == rootDevice {
		return nil, badRequest("Cannot detach a root device volume")
	}
	volumes := n.cloud.cinder.volumes
	if volumes.get(a.str("volumeId"))["status"] != "in-use" {
		return nil, badRequest("Invalid volume: Unable to detach volume. Volume status must be 'in-use' and attach_status must be 'attached' to detach.")
	}
	volumes.change(a.str("volumeId"), object{"status": "detaching"})
	n.cloud.later(func() { n.detach(a) })
	return nil, nil
}

func (n *nova) detach(a object) {
	if n.attachments.get(a.id()) == nil {
		return
	}
	n.attachments.remove(a.id())
	status := "available"
	if n.attachments.first("volumeId", a.str("volumeId")) != nil {
		status = "in-use"
	}
	n.cloud.cinder.volumes.change(a.str("volumeId"), object{"status": status})
}

// planDevices checks the block devices of a new server, reserves those that exist, and returns all that are volumes.
func (n *nova) planDevices(r *request, in, server object) ([]object, error) {
	devices, hasImage := in.children("block_device_mapping_v2"), in.str("imageRef") != ""
	if len(devices) > 0 && len(in.children("block_device_mapping")) > 0 {
		return nil, badRequest("Using different block_device_mapping syntaxes is not allowed in the same request.")
	}
	devices = append(devices, each(in.children("block_device_mapping"), modernDevice)...)
	roots := those(devices, func(d object) bool { return d["boot_index"] == 0 })
	switch {
	case len(devices) == 0 && !hasImage:
		return nil, badRequest("Missing imageRef attribute")
	case len(roots) == 0 && (!hasImage || len(in.children("block_device_mapping_v2")) > 0), len(roots) > 1:
		return nil, badRequest("Block Device Mapping is Invalid: Boot sequence for the instance and image/block device mapping combination is not valid.")
	}
	var volumes []object
	for _, device := range devices {
		if device["destination_type"] != "volume" && device["source_type"] != "volume" && device["source_type"] != "snapshot" {
			continue
		}
		device = device.with(object{"device": device["device_name"], "_root": device["boot_index"] == 0})
		if err := n.prepareDevice(r, server, device); err != nil {
			return nil, asBadRequest(err)
		}
		if device.flag("_root") {
			n.servers.change(server.id(), object{"_image": ""})
		}
		volumes = append(volumes, device)
	}
	return volumes, nil
}

func modernDevice(legacy object) object {
	device := legacy.with(object{"source_type": "volume", "uuid": legacy["volume_id"]})
	if legacy.has("snapshot_id") {
		device["source_type"], device["uuid"] = "snapshot", legacy["snapshot_id"]
	}
	if strings.HasSuffix(legacy.str("device_name"), "da") {
		device["boot_index"] = 0
	}
	return device
}

func (n *nova) prepareDevice(r *request, server, device object) (err error) {
	cinder, id := n.cloud.cinder, device.str("uuid")
	if kind := device.str("volume_type"); kind != "" {
		if _, err := cinder.findType(r, kind); err != nil {
			return err
		}
	}
	switch source := device["source_type"]; {
	case source == "volume" && device.flag("_root") && cinder.volumes.get(id)["bootable"] == "false":
		err = badRequest("Block Device %s is not bootable.", id)
	case source == "volume":
		_, err = n.reserve(r, server, device.with(object{"volumeId": id}))
	case source == "snapshot":
		_, err = cinder.findSnapshot(r, id)
	case !device.has("volume_size"):
		err = badRequest("Block Device Mapping is Invalid: A volume that is blank or made from an image needs a non-zero size.")
	case source == "image":
		_, err = n.cloud.glance.find(r, id)
	}
	return err
}

// attachAtBoot makes the volume of a device, unless it exists, and attaches it.
func (n *nova) attachAtBoot(r *request, server, device object) error {
	cinder, a := n.cloud.cinder, n.attachment(server, device.str("uuid"))
	if a == nil {
		wanted := object{"name": "", "size": device["volume_size"], "volume_type": device["volume_type"]}
		if key, ok := map[any]string{"image": "imageRef", "snapshot": "snapshot_id"}[device["source_type"]]; ok {
			wanted[key] = device["uuid"]
		}
		volume, err := cinder.createVolume(r, wanted)
		if err != nil {
			return err
		}
		cinder.volumes.change(volume.id(), volume.child("_outcome"))
		if a, err = n.reserve(r, server, device.with(object{"volumeId": volume.id()})); err != nil {
			return err
		}
	}
	n.complete(a)
	return nil
}
