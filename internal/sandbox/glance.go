package sandbox

import (
	"cmp"
	"crypto/md5"
	"crypto/sha512"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// glance keeps each image as the flat object that it shows. It measures image data and keeps none.
type glance struct {
	*service
	images  table[object]
	usedIDs map[string]bool // Glance never gives out an ID again, even after a delete
}

var imageSchema = schema{
	"id":               {is: anID, fixed: true},
	"name":             {is: nullable(shortText)},
	"visibility":       {is: oneOf("public", "private", "shared", "community"), def: "shared"},
	"disk_format":      {is: nullable(oneOf("ami", "ari", "aki", "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop"))},
	"container_format": {is: nullable(oneOf("ami", "ari", "aki", "bare", "ovf", "ova", "docker", "compressed"))},
	"min_disk":         {is: atLeast(0), def: 0},
	"min_ram":          {is: atLeast(0), def: 0},
	"protected":        {is: boolean, def: false},
	"os_hidden":        {is: boolean, def: false},
	"tags":             {is: listOf[string](shortText), def: []string{}},
}

// imageFacts are the keys that only Glance sets.
var imageFacts = []string{"status", "size", "virtual_size", "checksum", "os_hash_algo", "os_hash_value",
	"owner", "created_at", "updated_at", "self", "file", "schema"}

func newGlance(c *Cloud) *glance {
	g := &glance{images: table[object]{newestFirst: true}, usedIDs: map[string]bool{}, service: c.serve(&service{
		kind: "image", name: "glance", prefix: "/image", wording: jsonSchemaWording,
		explain: func(f *refusal) any {
			return fmt.Sprintf("%d %s\n\n%s\n", f.status, http.StatusText(f.status), f.message)
		},
	})}
	g.discovery("", http.StatusMultipleChoices, func(root string) object {
		return object{"versions": []object{{"id": "v2.15", "status": "CURRENT", "links": selfLinks(root + "/v2/")}}}
	})
	g.route("GET /v2/images", http.StatusOK, g.list)
	g.route("POST /v2/images", http.StatusCreated, func(r *request) (any, error) {
		body, err := r.json()
		if err != nil {
			return nil, err
		}
		return g.create(r, body)
	})
	g.route("GET /v2/images/{id}", http.StatusOK, at(g.find, func(_ *request, image object) (any, error) { return image, nil }))
	g.route("PATCH /v2/images/{id}", http.StatusOK, at(g.findOwn, g.patch))
	g.route("PUT /v2/images/{id}/file", http.StatusNoContent, at(g.findOwn, g.upload))
	g.route("DELETE /v2/images/{id}", http.StatusNoContent, at(g.findOwn, g.delete))
	return g
}

func (g *glance) find(r *request, id string) (object, error) {
	image, ok := g.images.get(id)
	if !ok || !r.owns(image.str("owner")) && image["visibility"] != "public" && image["visibility"] != "community" {
		return nil, notFound("No image found with ID %s", id)
	}
	return image, nil
}

func (g *glance) findOwn(r *request, id string) (object, error) {
	image, err := g.find(r, id)
	if err == nil && !r.owns(image.str("owner")) {
		return nil, forbidden("You are not permitted to modify this image.")
	}
	return image, err
}

func (g *glance) list(r *request) (any, error) {
	keep := func(image object) bool { return imageListed(r, image) }
	images, next, err := pager[object]{usual: 25, most: 1000, id: object.id, keep: keep}.page(r, &g.images)
	reply := object{"images": append([]object{}, images...), "first": "/v2/images", "schema": "/v2/schemas/images"}
	if next != "" {
		reply["next"] = "/v2/images?" + next
	}
	return reply, err
}

func imageListed(r *request, image object) bool {
	visibility, asked := image.str("visibility"), r.query.Get("visibility")
	visible := r.owns(image.str("owner")) || visibility == "public" || visibility == "community" && asked != ""
	if !visible || image.flag("os_hidden") != r.asks("os_hidden") || asked != "all" && !r.wants("visibility", visibility) {
		return false
	}
	for key, values := range r.query {
		switch key {
		case "limit", "marker", "sort", "sort_key", "sort_dir", "os_hidden", "visibility", "member_status":
		case "tag":
			if !containsAll(image.strs("tags"), values) {
				return false
			}
		default:
			if several, ok := strings.CutPrefix(values[0], "in:"); ok {
				values = strings.Split(several, ",")
			}
			if !slices.Contains(values, fmt.Sprint(image[key])) {
				return false
			}
		}
	}
	return true
}

// parseImage takes any key that is not in the schema as a property with a string value.
func parseImage(r *request, body object, m mode) (object, error) {
	properties := schema{}
	for key := range body {
		if slices.Contains(imageFacts, key) {
			return nil, forbidden("Attribute '%s' is read-only.", key)
		}
		properties[key] = field{is: text(65535)}
	}
	if body["visibility"] == "public" && !r.admin {
		return nil, forbidden("You are not authorized to complete publicize_image action.")
	}
	return r.parse(body, properties.with(imageSchema), m)
}

func (g *glance) create(r *request, body object) (object, error) {
	in, err := parseImage(r, body, creating)
	if err != nil {
		return nil, err
	}
	id, now := cmp.Or(in.id(), uuid.NewString()), g.cloud.now.Format(isoTime)
	if g.usedIDs[id] {
		return nil, conflict("Image with identifier %s already exists!", id)
	}
	image := object{
		"id": id, "name": nil, "status": "queued", "owner": r.project, "created_at": now, "updated_at": now,
		"disk_format": nil, "container_format": nil, "size": nil, "virtual_size": nil, "checksum": nil,
		"self": "/v2/images/" + id, "file": "/v2/images/" + id + "/file", "schema": "/v2/schemas/image",
	}.with(in)
	g.usedIDs[id] = true
	g.images.put(id, image)
	return image, nil
}

func (g *glance) patch(r *request, image object) (any, error) {
	var steps []object
	if err := json.Unmarshal(r.body, &steps); err != nil {
		return nil, badRequest("Request body must be a JSON array of operation objects.")
	}
	image = image.with(object{"updated_at": g.cloud.now.Format(isoTime)})
	for _, step := range steps {
		key := strings.TrimPrefix(step.str("path"), "/")
		if step["op"] != "add" && !image.has(key) {
			return nil, conflict("Property %s does not exist.", key)
		}
		if step["op"] == "remove" {
			if imageSchema[key].is != nil || slices.Contains(imageFacts, key) {
				return nil, forbidden("Property %s may not be removed.", key)
			}
			delete(image, key)
			continue
		}
		change, err := parseImage(r, object{key: step["value"]}, updating)
		if err != nil {
			return nil, err
		}
		image[key] = change[key]
	}
	g.images.put(image.id(), image)
	return image, nil
}

func (g *glance) upload(r *request, image object) (any, error) {
	if image["status"] != "queued" {
		return nil, conflict("Image status transition from %s to saving is not allowed", image["status"])
	}
	if image["disk_format"] == nil || image["container_format"] == nil {
		return nil, badRequest("Properties disk_format, container_format must be set prior to saving data.")
	}
	g.activate(image, r.body)
	return nil, nil
}

func (g *glance) activate(image object, data []byte) {
	g.images.put(image.id(), image.with(object{
		"status": "active", "size": len(data), "virtual_size": len(data), "checksum": fmt.Sprintf("%x", md5.Sum(data)),
		"os_hash_algo": "sha512", "os_hash_value": fmt.Sprintf("%x", sha512.Sum512(data)),
	}))
}

func (g *glance) delete(_ *request, image object) (any, error) {
	if image.flag("protected") {
		return nil, forbidden("Image %s is protected and cannot be deleted.", image.id())
	}
	g.images.remove(image.id())
	return nil, nil
}
