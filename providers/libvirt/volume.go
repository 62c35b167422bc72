package libvirt

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var (
	formats   = []string{"qcow2", "raw"}
	poolField = providers.Field{Name: "pool", Doc: "The name of its pool.", Default: "default", Clean: cleanName, Locates: true}
	// suffixField ends the name of a volume that the template does not name.
	suffixField      = providers.Field{Name: "suffix", Internal: true}
	volumeAttributes = []providers.Attribute{nameAttribute, {Name: "pool", Doc: "The name of its pool."}, {Name: "path", Doc: "Its path on the host."}}
)

var volumeKind = &kind{
	Kind: providers.Kind{
		Type:      "Damper::Libvirt::Volume",
		Doc:       "A disk in a pool: empty, an overlay on an image, or uploaded.",
		Reference: "path",
		Data:      providers.Precious,
		Fields: []providers.Field{
			uriField, nameField, poolField,
			volumeSize(),
			sizeField("allocation", "How much of the size to set aside when it is made; by default none.", providers.Free),
			{Name: "format", Doc: "Its format: by default `qcow2`, or that of its source. An ISO image is raw.", Allowed: formats},
			{Name: "backing", Doc: "The image of which it is an overlay: a path on the host, or the name of a volume in the same pool.", Clean: cleanBacking},
			{Name: "backing_format", Doc: "The format of that image; by default the one that its pool gives.", Allowed: formats},
			{Name: "source", Type: providers.Map, Doc: "An image to upload. It may move, as long as its checksum stays.", CostOf: sourceCost, Fields: []providers.Field{
				{Name: "url", Doc: "Its address, on a host of `--allow-host`.", Clean: cleanURL},
				{Name: "file", Doc: "Its path where Damper runs, within a folder of `--libvirt-images` or relative to one."},
				{Name: "sha256", Doc: "Its checksum. The volume fails unless the image has it.", Clean: cleanChecksum},
			}},
			{Name: "uploaded", Type: providers.Boolean, Internal: true, Cost: providers.Update},
			suffixField,
		},
		Attributes: append([]providers.Attribute{{Name: "size", Doc: "Its size in bytes."}, {Name: "format", Doc: "Its format."}}, volumeAttributes...),
		Prepare:    prepareVolume,
		Derive:     deriveVolumeName,
		Links:      volumeLinks,
	},
	driver: func(h *host) providers.Driver { return volumeDriver{h} },
}

func volumeSize() providers.Field {
	size := sizeField("size", "Its size; by default that of its image. It can grow, also while in use, and never shrinks.", providers.Update)
	size.Computed = true
	return size
}

func prepareVolume(node *graph.Node) (value.Value, error) {
	var faults diag.List
	p := node.Properties
	source, backing, size := p.Get("source"), p.Get("backing"), p.Get("size")
	switch {
	case source.Kind() == value.KindMap && source.IsKnown() && source.Get("url").IsEmpty() == source.Get("file").IsEmpty():
		faults.Addf(source.Pos(), "a source has either a url or a file")
	case !source.IsNull() && !backing.IsNull():
		faults.Addf(backing.Pos(), "a volume has a source or a backing image, not both")
	case !backing.IsNull() && text(p.Get("format")) == "raw":
		faults.Addf(backing.Pos(), "an overlay has the format qcow2")
	case backing.IsNull() && p.Has("backing_format"):
		faults.Addf(p.Get("backing_format").Pos(), "property backing_format has no effect without backing")
	case source.IsNull() && backing.IsNull() && size.IsKnown() && size.Reveal().Int() == 0:
		faults.Addf(node.Pos, "property size is required, unless source or backing tells it")
	case p.Get("allocation").Reveal().Int() > 0 && (!source.IsNull() || !backing.IsNull()):
		faults.Addf(p.Get("allocation").Pos(), "property allocation is for an empty volume")
	}
	if !source.IsNull() {
		p = p.With("uploaded", value.Bool(true))
	} else if !p.Has("format") {
		p = p.With("format", value.String("qcow2"))
	}
	// A volume with other contents gets another name, so that it can stand beside the one that it replaces.
	// One that is made again keeps its name, and so mends the overlays that refer to it.
	if contents := value.List(p.Get("format"), backing, p.Get("backing_format"), sourceKey(source)); !p.Has("name") {
		suffix := fmt.Sprintf("-%.4x.%s", sha256.Sum256([]byte(contents.Reveal().String())), cmp.Or(text(p.Get("format")), "img"))
		if p = p.With(suffixField.Name, value.String(suffix)); !contents.IsKnown() {
			p = p.With(suffixField.Name, value.Unknown(""))
		}
	}
	return p, faults.Err()
}

// sourceKey tells images apart: by their checksum, or failing that by their place.
func sourceKey(source value.Value) value.Value {
	if source.Has("sha256") {
		return source.Get("sha256")
	}
	return source
}

func sourceCost(have, want value.Value) providers.Cost {
	if sourceKey(have.Get("source")).Equal(sourceKey(want.Get("source"))) {
		return providers.Free
	}
	return providers.Replace
}

// volumeName returns the name on the host of a volume or a seed disk.
func volumeName(p value.Value) value.Value {
	switch {
	case p.Has("volume"):
		return p.Get("volume")
	case p.Has(suffixField.Name):
		return value.Concat(p.Get("name"), p.Get(suffixField.Name))
	}
	return p.Get("name")
}

func deriveVolumeName(p, _ value.Value) (value.Value, error) {
	return value.Map().With("name", volumeName(p)).With("pool", p.Get("pool")), nil
}

func volumeTopic(p, name value.Value) string { return topic("volume", value.List(p.Get("pool"), name)) }

func volumeLinks(p value.Value) providers.Links {
	own := []string{volumeTopic(p, volumeName(p))}
	links := providers.Links{Offers: own, Claims: own, Awaits: []string{topic("pool", p.Get("pool"))}}
	if p.Has("backing") {
		links.Awaits = append(links.Awaits, volumeTopic(p, p.Get("backing")))
	}
	return links
}

func cleanBacking(v value.Value) (value.Value, error) {
	if strings.Contains(v.Text(), "/") {
		return cleanPath(v)
	}
	return cleanName(v)
}

func cleanURL(v value.Value) (value.Value, error) {
	address, err := url.Parse(v.Text())
	if !v.IsEmpty() && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https") {
		return v, errors.New("it is not an http or https URL")
	}
	return optional(v.Text()), nil
}

var checksumPattern = regexp.MustCompile(`^([0-9a-f]{64})?$`)

func cleanChecksum(v value.Value) (value.Value, error) {
	sum := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(v.Text())), "sha256:")
	if !checksumPattern.MatchString(sum) {
		return v, fmt.Errorf("%s is not 64 hexadecimal digits", v)
	}
	return optional(sum), nil
}
