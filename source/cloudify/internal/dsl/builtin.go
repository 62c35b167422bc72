package dsl

import (
	"embed"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
)

//go:embed builtin/*.yaml
var builtinFiles embed.FS

// builtins returns what stands in for Cloudify's types and for each supported plugin, whatever their version.
var builtins = sync.OnceValue(func() map[string]value.Value {
	documents := map[string]value.Value{"script": value.Map()} // the types define that plugin
	for _, name := range []string{"types", "libvirt", "utilities", "fabric"} {
		data, _ := builtinFiles.ReadFile("builtin/" + name + ".yaml") // if there is none, the tests fail
		document, _ := yaml.Parse(name, data)
		documents[name] = withoutPositions(document)
	}
	return documents
})

// withoutPositions lets a fault in a built-in default be reported at the node that takes it.
func withoutPositions(v value.Value) value.Value {
	if v.Kind() != value.KindMap {
		return v.Transform(withoutPositions).At(diag.Pos{})
	}
	var entries []value.Entry
	for _, e := range v.Entries() {
		entries = append(entries, value.Entry{Key: e.Key, Value: withoutPositions(e.Value)})
	}
	return value.Map(entries...)
}

const (
	specSite   = `https?://(?:www\.)?(?:getcloudify\.org|cloudify\.co)/spec/`
	githubSite = `https?://(?:raw\.githubusercontent\.com|(?:www\.)?github\.com)/cloudify-(?:cosmo|incubator)/`
	wagonSite  = `https?://repository\.cloudifysource\.org/cloudify/wagons/`
)

var (
	typesImport  = regexp.MustCompile(`^(?:cloudify/types/|` + specSite + `cloudify/[^/]+/|` + githubSite + `cloudify-manager/.+/)types(?:_1_\d)?\.yaml$`)
	pluginImport = regexp.MustCompile(`^plugin:\s*(?:cloudify-)?([\w.-]+?)(?:-plugin)?\s*(?:\?.*)?$|` +
		`^(?:` + specSite + `|` + githubSite + `|` + wagonSite + `)(?:cloudify-)?([\w.-]+)-plugin/.*plugin\w*\.yaml$`)
)

// wellKnown returns "types", or the short name of a plugin, for an import of Cloudify's own.
func wellKnown(name string) (library string, ok bool) {
	if typesImport.MatchString(name) {
		return "types", true
	}
	match := pluginImport.FindStringSubmatch(name)
	if match == nil {
		return "", false
	}
	return match[1] + match[2], true
}

// importHint names the import that would define something.
func importHint(section, name string) string {
	for library, document := range builtins() {
		switch {
		case !document.Get(section).Has(name):
		case library == "types":
			return "; add cloudify/types/types.yaml to imports"
		default:
			return "; add plugin:cloudify-" + library + "-plugin to imports"
		}
	}
	return ""
}

// lackingTypes are how the names start of the types that the built-in imports have in Cloudify, and lack here.
var lackingTypes = []string{
	"cloudify.nodes.Blueprint", "cloudify.nodes.CloudifyManager", "cloudify.nodes.Component", "cloudify.nodes.FileSystem",
	"cloudify.nodes.PasswordSecret", "cloudify.nodes.ServiceComponent", "cloudify.nodes.SharedResource",
	"cloudify.relationships.connected_to_shared_resource", "cloudify.relationships.depends_on_lifecycle_operation",
	"cloudify.relationships.depends_on_shared_resource", "cloudify.relationships.file_system_",

	"cloudify.keys.nodes.", "cloudify.nodes.ConfigurationLoader", "cloudify.nodes.DeploymentProxy", "cloudify.nodes.File",
	"cloudify.nodes.NodeInstanceProxy", "cloudify.nodes.ftp", "cloudify.nodes.keys.", "cloudify.nodes.resources.",
	"cloudify.nodes.rest.", "cloudify.nodes.secrets.", "cloudify.relationships.load_from_config",
	"cloudify.relationships.resources.", "cloudify.rest.", "configuration_loader", "load_from_config",

	"cloudify.datatypes.",
}

// isLacking reports whether a type that nothing defines is Damper's lack, rather than the blueprint's fault.
func (r *reader) isLacking(section, name string) bool {
	return importHint(section, name) == "" &&
		(r.Incomplete || slices.ContainsFunc(lackingTypes, func(start string) bool { return strings.HasPrefix(name, start) }))
}
