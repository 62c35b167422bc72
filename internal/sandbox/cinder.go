package sandbox

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"
)

const (
	cinderRoot        = "/v3/{project}"
	defaultVolumeType = "__DEFAULT__"
	zone              = "nova" // the only availability zone, of Nova and Cinder alike
)

type cinder struct {
	*service
	volumes, snapshots, types *store
	findVolume, findSnapshot  func(*request, string) (object, error)
	quotas                    map[string]object
}

var (
	cinderText     = field{is: nullable(shortText)}
	cinderMetadata = mapOf(matching(`(?s).+`), shortText)
)

func newCinder(cloud *Cloud) *cinder {
	c := &cinder{
		volumes: newStore(cloud, true), snapshots: newStore(cloud, true), types: newStore(cloud, true), quotas: map[string]object{},
		service: cloud.serve(&service{
			kind: "volumev3", name: "cinder", prefix: "/volume", endpoint: cinderRoot,
			major: 3, newest: 70, wording: jsonSchemaWording, explain: explainFault,
		}),
	}
	c.findVolume = c.volumes.finder("Volume %s could not be found.")
	c.findSnapshot = c.snapshots.finder("Snapshot %s could not be found.")
	versions := func(root string) object { return object{"versions": []object{c.describe("v3.0", root+"/v3/")}} }
	c.discovery("", http.StatusMultipleChoices, versions)
	c.discovery("/v3", http.StatusOK, versions)
	c.route("GET "+cinderRoot+"/limits", http.StatusOK, c.showLimits)
	routeQuota(c.service, cinderRoot+"/os-quota-sets/{id}", "quota_set", c.quotas, "volumes", "gigabytes")
	routeZones(c.service, cinderRoot+"/os-availability-zone")
	c.routeTypes()
	c.routeVolumes()
	c.routeSnapshots()
	return c
}

// cinderListed applies the filters that volumes and snapshots share.
func cinderListed(r *request, o object) bool {
	var wanted map[string]string // The clients send it as Python prints it.
	_ = json.Unmarshal([]byte(strings.ReplaceAll(r.query.Get("metadata"), "'", `"`)), &wanted)
	for key, value := range wanted {
		if o.child("metadata")[key] != value {
			return false
		}
	}
	return r.lists(o.str("_project")) && r.wants("name", o.str("name")) && r.wants("status", o.str("status"))
}

// settle moves an object to a passing status, and later lays the outcome over it.
func (c *cinder) settle(s *store, id, passing string, outcome object) {
	s.change(id, object{"status": passing})
	c.cloud.later(func() {
		if s.get(id)["status"] == passing {
			s.change(id, outcome.with(object{"updated_at": c.cloud.now.Format(microTime)}))
		}
	})
}

func (c *cinder) discard(s *store, id string) {
	s.change(id, object{"status": "deleting"})
	c.cloud.later(func() { s.remove(id) })
}

func (c *cinder) routeTypes() {
	const path = cinderRoot + "/types"
	c.route("GET "+path, http.StatusOK, func(r *request) (any, error) {
		return object{"volume_types": those(c.types.rows.all(), func(t object) bool { return r.wants("name", t.str("name")) })}, nil
	})
	c.route("GET "+path+"/{id}", http.StatusOK, at(c.findType, func(_ *request, t object) (any, error) { return object{"volume_type": t}, nil }))
	c.route("POST "+path, http.StatusOK, adminOnly("volume_extension:type_create", func(r *request) (any, error) {
		in, err := r.read("volume_type", schema{
			"name": {is: matching(`.*\S.*`), required: true}, "description": cinderText,
			"extra_specs": {is: cinderMetadata}, "os-volume-type-access:is_public": {is: boolean},
		}, creating)
		if err == nil {
			in, err = c.addType(in)
		}
		return object{"volume_type": in}, err
	}))
	c.route("DELETE "+path+"/{id}", http.StatusAccepted, adminOnly("volume_extension:type_delete", at(c.findType, func(_ *request, t object) (any, error) {
		if t["name"] == defaultVolumeType || c.volumes.first("volume_type", t.str("name")) != nil {
			return nil, badRequest("Target volume type is still in use.")
		}
		c.types.remove(t.id())
		return nil, nil
	})))
}

func (c *cinder) addType(in object) (object, error) {
	if c.types.first("name", in.str("name")) != nil {
		return nil, conflict("Volume Type %s already exists.", in["name"])
	}
	return c.types.put(object{"id": uuid.NewString(), "description": nil, "is_public": true, "extra_specs": object{}}.with(in)), nil
}

// findType takes an ID or a name.
func (c *cinder) findType(_ *request, ref string) (object, error) {
	if ref == "default" {
		ref = defaultVolumeType
	}
	if t := c.types.first("name", cmp.Or(c.types.get(ref).str("name"), ref)); t != nil {
		return t, nil
	}
	return nil, notFound("Volume type with name %s could not be found.", ref)
}

func (c *cinder) routeSnapshots() {
	const path = cinderRoot + "/snapshots"
	view := func(_ *request, snapshot object) object { return snapshot.shown() }
	c.snapshots.routeListings(c.service, path, "snapshots", func(r *request, snapshot object) bool {
		return cinderListed(r, snapshot) && r.wants("volume_id", snapshot.str("volume_id"))
	}, view, "id", "name", "description", "status", "size", "volume_id", "metadata", "created_at", "updated_at")
	c.route("POST "+path, http.StatusAccepted, c.createSnapshot)
	c.route("GET "+path+"/{id}", http.StatusOK, at(c.findSnapshot, func(_ *request, snapshot object) (any, error) {
		return object{"snapshot": snapshot.shown()}, nil
	}))
	c.route("PUT "+path+"/{id}", http.StatusOK, at(c.findSnapshot, func(r *request, snapshot object) (any, error) {
		in, err := r.read("snapshot", schema{"name": cinderText, "description": cinderText}, updating)
		return object{"snapshot": c.snapshots.change(snapshot.id(), in).shown()}, err
	}))
	c.route("DELETE "+path+"/{id}", http.StatusAccepted, at(c.findSnapshot, func(_ *request, snapshot object) (any, error) {
		if snapshot["status"] != "available" {
			return nil, badRequest("Invalid snapshot: Snapshot status must be available or error.")
		}
		c.discard(c.snapshots, snapshot.id())
		return nil, nil
	}))
}

func (c *cinder) createSnapshot(r *request) (any, error) {
	in, err := r.read("snapshot", schema{
		"volume_id": {is: shortText, required: true}, "name": cinderText, "description": cinderText,
		"force": {is: boolean}, "metadata": {is: nullable(cinderMetadata)},
	}, creating)
	if err != nil {
		return nil, err
	}
	volume, err := c.findVolume(r, in.str("volume_id"))
	if err != nil {
		return nil, err
	}
	allowed := []string{"available"}
	if in.flag("force") || r.version >= 66 {
		allowed = append(allowed, "in-use")
	}
	if !slices.Contains(allowed, volume.str("status")) {
		return nil, badRequest("Invalid volume: Volume %s status must be %s, but current status is: %s.", volume.id(), strings.Join(allowed, ", "), volume["status"])
	}
	snapshot := c.snapshots.put(object{
		"id": uuid.NewString(), "name": in["name"], "description": in["description"], "metadata": in.child("metadata").with(nil),
		"volume_id": volume.id(), "size": volume["size"], "status": "creating", "created_at": c.cloud.now.Format(microTime), "updated_at": nil,
		"_project": r.project, "_volume": volume,
	})
	c.settle(c.snapshots, snapshot.id(), "creating", object{"status": "available"})
	return object{"snapshot": snapshot.shown()}, nil
}
