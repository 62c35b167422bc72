package libvirt

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// maxSeed bounds the files of a seed disk, which is built in memory.
const maxSeed = 16 * mebibyte

var cloudInitKind = &kind{
	Kind: providers.Kind{
		Type:      "Damper::Libvirt::CloudInit",
		Doc:       "A NoCloud seed disk. A change rewrites it in place, and leaves the domain that has it alone.",
		Reference: "path",
		Fields: []providers.Field{
			uriField, nameField, poolField,
			{Name: "user_data", Doc: "The file user-data. `get_resource` of a CloudConfig, SoftwareConfig or MultipartMime gives its text.", Embeds: true, Cost: providers.Update},
			{Name: "meta_data", Type: providers.Any, Doc: "The file meta-data, as text or as a map. A map gets an `instance-id` that never changes, unless it has one.", Clean: cleanDocument, Cost: providers.Update},
			{Name: "network_config", Type: providers.Any, Doc: "The file network-config, as text or as a map.", Clean: cleanDocument, Cost: providers.Update},
			{Name: "files", Type: providers.Map, Doc: "More files: their text by their path. With nothing else set, the disk holds only these.", Cost: providers.Update},
			{Name: "label", Doc: "The label of its file system.", Default: "cidata", Clean: cleanLabel, Cost: providers.Update},
			{Name: "volume", Doc: "The name of an empty raw Volume of this stack in `pool`, to write into in place of a volume of its own.", Clean: cleanName},
			{Name: "written", Type: providers.Boolean, Internal: true, Cost: providers.Update},
			suffixField,
		},
		Attributes: volumeAttributes,
		Prepare:    prepareCloudInit,
		Derive:     deriveVolumeName,
		Links: func(p value.Value) providers.Links {
			if p.Has("volume") {
				return providers.Links{Awaits: []string{volumeTopic(p, p.Get("volume"))}}
			}
			return volumeLinks(p)
		},
	},
	driver: func(h *host) providers.Driver { return seedDriver{h} },
}

// noCloudFiles maps properties to the files that cloud-init reads.
var noCloudFiles = [][2]string{{"user_data", "user-data"}, {"meta_data", "meta-data"}, {"network_config", "network-config"}}

func prepareCloudInit(node *graph.Node) (value.Value, error) {
	var faults diag.List
	p := node.Properties.With("written", value.Bool(true))
	if embedded := p.Get("user_data"); embedded.Kind() == value.KindMap {
		if p = p.With("user_data", embedded.Get("config")); !embedded.Has("config") {
			faults.Addf(embedded.Pos(), "property user_data: that resource has no config")
		}
	}
	if p.Has("name") && p.Has("volume") {
		faults.Addf(p.Get("name").Pos(), "property name has no effect with volume")
	} else if !p.Has("name") && !p.Has("volume") {
		p = p.With(suffixField.Name, value.String(".iso"))
	}
	files, size := p.Get("files"), 0
	for _, file := range files.Reveal().Entries() {
		at := file.Value.OrAt(files.Pos()).Pos()
		if err := checkSeedPath(files, file.Key); err != nil {
			faults.Addf(at, "property files: %s", value.Scrub(err.Error(), files))
		} else if kind := file.Value.Kind(); kind != value.KindString && kind != value.KindUnknown {
			faults.Addf(at, "property files: a file is text, and one is %s", kind)
		}
		size += file.Value.Len()
	}
	for _, file := range noCloudFiles {
		if size += p.Get(file[0]).Len(); p.Has(file[0]) && files.Has(file[1]) {
			faults.Addf(p.Get(file[0]).Pos(), "property %s and files both give %s", file[0], file[1])
		}
	}
	if size > maxSeed {
		faults.Addf(node.Pos, "the files of a seed disk take %s at most", formatSize(maxSeed))
	}
	return p, faults.Err()
}

// seedPathPattern is within what Joliet can name.
var seedPathPattern = regexp.MustCompile(`^(\w([\w.+@=, -]{0,62}[\w+@=,-])?(/|$)){1,7}$`)

func checkSeedPath(files value.Value, name string) error {
	if !fs.ValidPath(name) || !seedPathPattern.MatchString(name) {
		return fmt.Errorf("%q is not a relative path of up to 7 parts, each a letter or digit and up to 63 more of those and ._+@=,-", name)
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if files.Has(dir) {
			return fmt.Errorf("%q is both a file and a folder", dir)
		}
	}
	return nil
}

// seedFiles returns the contents of a seed disk by path.
func seedFiles(p value.Value) map[string]string {
	p, files := p.Reveal(), map[string]string{}
	if p.Get("files").IsEmpty() || p.Has("user_data") || p.Has("meta_data") || p.Has("network_config") {
		if meta := p.Get("meta_data"); meta.Kind() != value.KindString && !meta.Has("instance-id") {
			p = p.With("meta_data", meta.With("instance-id", value.String(strings.TrimSuffix(text(volumeName(p)), ".iso"))))
		}
		files["user-data"] = "" // cloud-init passes over a disk that lacks it
		for _, file := range noCloudFiles {
			if given := p.Get(file[0]); given.Kind() == value.KindString {
				files[file[1]] = given.Text()
			} else if !given.IsEmpty() {
				files[file[1]] = given.SortedPythonJSON().Text() + "\n"
			}
		}
	}
	for _, file := range p.Get("files").Entries() {
		files[file.Key] = file.Value.Text()
	}
	return files
}

func cleanDocument(v value.Value) (value.Value, error) {
	switch {
	case v.IsEmpty():
		return value.Null, nil
	case v.Kind() != value.KindString && v.Kind() != value.KindMap:
		return v, fmt.Errorf("expected text or a map, found %s", v.Kind())
	}
	return v, nil
}

var labelPattern = regexp.MustCompile(`^[\w.-]{1,16}$`)

func cleanLabel(v value.Value) (value.Value, error) {
	if !labelPattern.MatchString(v.Text()) {
		return v, fmt.Errorf("%s is not a label of up to 16 letters, digits and ._-", v)
	}
	return v, nil
}
