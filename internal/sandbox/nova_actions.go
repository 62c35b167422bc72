package sandbox

import (
	"cmp"
	"net/http"
)

var rebuildSchema = serverSchema.with(schema{
	"imageRef":           {is: anID, required: true},
	"adminPass":          {is: shortText},
	"metadata":           {is: novaMetadata},
	"preserve_ephemeral": {is: boolean},
	"personality":        personality,
	"key_name":           {is: nullable(novaName), since: 54},
	"user_data":          {is: nullable(userData), since: 57},
})

func (n *nova) routeActions() {
	const accepted = http.StatusAccepted
	set := func(changes object) func(*request, object, object) (any, error) {
		return func(_ *request, server, _ object) (any, error) { n.touch(server, changes); return nil, nil }
	}
	power := func(doing, task, from, to string) func(*request, object, object) (any, error) {
		return func(r *request, server, _ object) (any, error) {
			return nil, n.begin(r, server, doing, task, object{vmState: to}, from)
		}
	}
	group := schema{"name": {is: novaName, required: true}}
	n.route("POST "+serversPath+"/{id}/action", 0, at(n.findServer, act(map[string]action{
		"os-stop":             {accepted, nil, power("stop", "powering-off", "active", "stopped")},
		"os-start":            {accepted, nil, power("start", "powering-on", "stopped", "active")},
		"reboot":              {accepted, nil, power("reboot", "rebooting", "active", "active")},
		"lock":                {accepted, nil, set(object{"locked": true})},
		"unlock":              {accepted, nil, set(object{"locked": false})},
		"addSecurityGroup":    {accepted, group, n.regroup(true)},
		"removeSecurityGroup": {accepted, group, n.regroup(false)},
		"rebuild":             {accepted, rebuildSchema, n.rebuild},
		"resize":              {accepted, schema{"flavorRef": bootSchema["flavorRef"], "OS-DCF:diskConfig": bootSchema["OS-DCF:diskConfig"]}, n.resize},
		"confirmResize": {http.StatusNoContent, nil, func(r *request, server, _ object) (any, error) {
			return nil, n.begin(r, server, "confirmResize", "resize_confirming", server.child("_former").pick(vmState), "resized")
		}},
		"revertResize": {accepted, nil, func(r *request, server, _ object) (any, error) {
			return nil, n.begin(r, server, "revertResize", "resize_reverting", server.child("_former"), "resized")
		}},
		"os-resetState": {accepted, schema{"state": {is: oneOf("active", "error"), required: true, admin: true}}, func(_ *request, server, in object) (any, error) {
			n.touch(server, object{vmState: in["state"], taskState: nil})
			return nil, nil
		}},
		"changePassword": {accepted, schema{"adminPass": {is: shortText, required: true}}, func(r *request, server, _ object) (any, error) {
			return nil, checkIdle(r, server, "changePassword", "active")
		}},
	})))
}

// begin starts a task on a server that is idle in one of the states, and later lays the outcome over it.
func (n *nova) begin(r *request, server object, doing, task string, outcome object, states ...string) error {
	if err := checkIdle(r, server, doing, states...); err != nil {
		return err
	}
	n.touch(server, object{taskState: task})
	n.cloud.later(func() {
		if n.servers.get(server.id())[taskState] == task {
			n.touch(server, outcome.with(object{taskState: nil}))
		}
	})
	return nil
}

func (n *nova) resize(r *request, server, in object) (any, error) {
	flavor, err := n.findFlavor(r, in.str("flavorRef"))
	switch {
	case err != nil:
		return nil, badRequest("Invalid flavorRef provided.")
	case flavor.id() == server.child("_flavor").id():
		return nil, cmp.Or(checkIdle(r, server, "resize", "active", "stopped"), badRequest("When resizing, instances must change flavor!"))
	}
	if err := n.checkQuota(server.str("_project"), 0, flavor, server.child("_flavor")); err != nil {
		return nil, err
	}
	var outcome object // A resize that finds no host ends where it began, and says nothing.
	if fitsHost(flavor) {
		outcome = object{vmState: "resized", "_flavor": flavor, "_former": server.pick(vmState, "_flavor")}
	}
	return nil, n.begin(r, server, "resize", "resize_prep", outcome, "active", "stopped")
}

func (n *nova) rebuild(r *request, server, in object) (any, error) {
	if err := cmp.Or(n.checkImage(r, in.str("imageRef"), server.child("_flavor")), n.checkKey(r, in), checkMetadata(in.child("metadata"))); err != nil {
		return nil, err
	}
	changes := storedForm(in)
	if server["_image"] == "" {
		delete(changes, "_image")
		if err := n.reimage(r, server, in.str("imageRef")); err != nil {
			return nil, err
		}
	}
	outcome := object{vmState: "active"}
	if server[vmState] == "stopped" {
		outcome = nil
	}
	if err := n.begin(r, server, "rebuild", "rebuilding", outcome, "active", "stopped", "error"); err != nil {
		return nil, err
	}
	return n.reply(r, n.touch(server, changes))
}

// reimage writes an image to the root volume of a server.
func (n *nova) reimage(r *request, server object, image string) error {
	volumes := n.cloud.cinder.volumes
	for _, a := range those(n.attachments.where("serverId", server.id()), func(a object) bool { return a["device"] == rootDevice }) {
		if r.version < 93 && volumes.get(a.str("volumeId")).child("volume_image_metadata")["image_id"] != image {
			return badRequest("Image %s is unacceptable: Unable to rebuild with a different image for a volume-backed server.", image)
		}
		volumes.change(a.str("volumeId"), object{"volume_image_metadata": object{"image_id": image}})
	}
	return nil
}
