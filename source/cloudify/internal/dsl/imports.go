package dsl

import (
	"cmp"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
	"github.com/damperhq/damper/source/internal/load"
)

const (
	maxImportDepth = 50
	root           = "cloudify.nodes.Root"
)

// sectionNouns holds the sections that merge across files, with what each of their keys names.
var sectionNouns = map[string]string{
	"inputs": "input", "outputs": "output", "capabilities": "capability", "node_templates": "node",
	"node_types": "node type", "relationships": "relationship type", "data_types": "data type",
	"plugins": "plugin", "groups": "group", "policies": "policy",
}

// refusedSections holds those that only a Cloudify manager acts on.
var refusedSections = map[string]string{
	"workflows": "workflow", "policy_types": "policy type", "policy_triggers": "policy trigger",
	"labels": "label", "blueprint_labels": "blueprint label", "resource_tags": "resource tag",
	"deployment_settings": "deployment setting", "upload_resources": "upload of",
}

var topKeys = slices.Concat([]string{versionKey, "description", "metadata", "imports", "dsl_definitions"}, keysOf(sectionNouns)(), keysOf(refusedSections)())

// Imported returns the files of the repository that a blueprint imports, directly or not.
func Imported(fsys fs.FS, blueprint string) []string {
	r := newReader(Options{FS: fsys, Blueprint: blueprint})
	r.readMain()
	return slices.DeleteFunc(keysOf(r.imported)(), func(location string) bool { return location == blueprint || !r.isFile(location) })
}

// readMain gathers the sections of the blueprint and of all that it imports.
func (r *reader) readMain() bool {
	document, ok := r.document(diag.Pos{File: r.File}, r.File, "a blueprint")
	if !ok {
		return false
	}
	r.version, r.imported[r.File] = r.readVersion(document), true
	r.include(r.File, document, 0)
	if !r.sections["node_types"].Has(root) && (r.Incomplete || r.imported["built-in:libvirt"] || r.imported["built-in:utilities"]) {
		r.merge(builtins()["types"]) // those plugins' types are derived from them, and a missing import is likely to bring them
	}
	if r.sections["node_templates"].Len() == 0 && len(r.faults) == 0 && !document.Has("node_templates") && !r.options.AllowUnset {
		r.faults.Addf(document.Pos(), `the blueprint has no node_templates; if it is meant to build nothing, write "node_templates: {}"`)
	}
	return true
}

// document reads a file that holds a map, or nothing. It reports a missing one at pos, where it is named.
func (r *reader) document(pos diag.Pos, location, what string) (value.Value, bool) {
	data, err := r.files.Read(location)
	if err != nil {
		r.faults.AddAt(pos, "", err)
		return value.Null, false
	}
	document, err := yaml.Parse(location, data)
	r.faults.Add(err)
	document = document.OrAt(diag.Pos{File: location, Line: 1})
	return document, err == nil && (document.IsNull() || r.is(value.Entry{Value: document, Pos: document.Pos()}, what, value.KindMap))
}

func (r *reader) include(location string, document value.Value, depth int) {
	r.fields(value.Entry{Value: document}, "a blueprint", topKeys...)
	r.since(2, document, "dsl_definitions")
	r.since(2, document, "data_types")
	r.since(3, document, "policies")
	r.vendored[location] = depth > 0 && document.Has("plugins")
	for _, e := range r.items(document, "imports") {
		if r.is(e, "an import", value.KindString) {
			r.readImport(location, e.Value, depth+1)
		}
	}
	r.merge(document)
	r.openMentioned(document)
	for section, noun := range refusedSections {
		for _, e := range r.entries(document, section) {
			if !r.vendored[location] {
				r.refuse(e.Pos, "%s is not supported: only a Cloudify manager acts on %s", named(noun, e.Key), section)
			}
		}
	}
}

func (r *reader) merge(document value.Value) {
	for section, noun := range sectionNouns {
		added := slices.DeleteFunc(slices.Clone(r.entries(document, section)), func(e value.Entry) bool {
			first, taken := r.sections[section].Entry(e.Key)
			switch {
			case !taken:
			case first.Pos == diag.Pos{} || e.Pos == diag.Pos{}:
				r.faults.Addf(cmp.Or(e.Pos, first.Pos), "%s is also defined by a built-in import", named(noun, e.Key))
			default:
				r.faults.Addf(e.Pos, "%s is already defined at %s", named(noun, e.Key), first.Pos)
			}
			return taken
		})
		if len(added) > 0 && r.spend(r.sections[section].Len()+len(added)) {
			r.sections[section] = r.sections[section].Merge(value.Map(added...))
		}
	}
}

var namespaced = regexp.MustCompile(`^[^/:]+--`)

// readImport takes in each file once, as Cloudify does, so files may import each other.
func (r *reader) readImport(from string, written value.Value, depth int) {
	name, pos := strings.TrimSpace(written.Text()), written.Pos()
	location, err := r.locateImport(from, name)
	library, known := wellKnown(name)
	switch local := r.isFile(location); {
	case known && !local && builtins()[library].IsNull():
		r.refuse(pos, "the %s plugin is not supported; the libvirt, utilities, fabric and script plugins are", library)
	case known && !local:
		if !r.imported["built-in:"+library] {
			r.imported["built-in:"+library] = true
			r.merge(builtins()[library])
		}
		return
	case !local && (strings.HasPrefix(name, "blueprint:") || namespaced.MatchString(name)):
		r.refuse(pos, "the import %q is not supported: namespaces and uploaded blueprints need a Cloudify manager", name)
	case err != nil:
		r.faults.AddAt(pos, "", err)
	case r.imported[location]:
		return
	case depth > maxImportDepth:
		r.faults.Addf(pos, "imports are nested deeper than the limit of %d", maxImportDepth)
	default:
		r.imported[location] = true
		if document, ok := r.document(pos, location, "an imported file"); ok {
			if document.Has(versionKey) && r.readVersion(document) > r.version {
				r.faults.Addf(pos, "%s has a later %s than the blueprint's %s", location, versionKey, versionNames[r.version])
			}
			r.include(location, document, depth)
			return
		}
	}
	r.Incomplete = true
}

// locateImport looks beside the importing file, and then beside the blueprint.
func (r *reader) locateImport(from, name string) (string, error) {
	location, err := load.Locate(from, name)
	if besideMain, _ := load.Locate(r.File, name); !load.IsURL(from) && !r.isFile(location) && r.isFile(besideMain) {
		return besideMain, nil
	}
	return location, err
}
