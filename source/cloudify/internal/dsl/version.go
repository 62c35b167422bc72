package dsl

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
)

const versionKey = "tosca_definitions_version"

// version is the minor version of the DSL: 3 for 1.3.
type version int

var versionNames = []string{"cloudify_dsl_1_0", "cloudify_dsl_1_1", "cloudify_dsl_1_2", "cloudify_dsl_1_3", "cloudify_dsl_1_4", "cloudify_dsl_1_5"}

var versionLine = regexp.MustCompile(`(?m)(^\x{FEFF}?'?|")` + versionKey + `["']?\s*:\s*["']?cloudify`)

// IsBlueprint reports whether data is meant to be a blueprint, even one with broken YAML.
func IsBlueprint(data []byte) bool {
	if utf8.Valid(data) && !bytes.Contains(data, []byte(versionKey)) && !bytes.Contains(data, []byte("node_templates")) {
		return false // and a Heat template is not parsed twice
	}
	document, err := yaml.Parse("", data)
	if err != nil {
		return versionLine.Match(data)
	}
	return strings.HasPrefix(document.Get(versionKey).Text(), "cloudify") || !document.Has(versionKey) && document.Has("node_templates")
}

// readVersion takes a faulty version for the latest, which gives the fewest further faults.
func (r *reader) readVersion(document value.Value) version {
	e, set := document.Entry(versionKey)
	v := version(slices.Index(versionNames, e.Value.Text()))
	switch {
	case !set:
		r.faults.Addf(document.Pos(), "a blueprint starts with %s: %s", versionKey, versionNames[3])
	case v < 0:
		r.faults.Addf(e.Pos, "%s must be one of %s to %s, not %s", versionKey, versionNames[0], versionNames[len(versionNames)-1], e.Value)
	default:
		return v
	}
	return version(len(versionNames) - 1)
}

// since faults a key of a map that the blueprint's version lacks. What is built in has no position, and no version.
func (r *reader) since(first version, parent value.Value, key string) {
	if e, set := parent.Entry(key); set && r.version < first && e.Pos != (diag.Pos{}) {
		r.faults.Addf(e.Pos, "%s needs %s %s or later", key, versionKey, versionNames[first])
	}
}
