package cloudify

import (
	"io/fs"
	"slices"

	"github.com/damperhq/damper/source/cloudify/internal/dsl"
)

// IsBlueprint reports whether data is meant to be a blueprint, even one with broken YAML.
func IsBlueprint(data []byte) bool { return dsl.IsBlueprint(data) }

// Mains returns the blueprints that are not just imported by another of them.
func Mains(fsys fs.FS, blueprints []string) []string {
	imports := map[string][]string{}
	for _, blueprint := range blueprints {
		imports[blueprint] = dsl.Imported(fsys, blueprint)
	}
	parts := map[string]bool{}
	for blueprint, files := range imports {
		for _, file := range files {
			parts[file] = parts[file] || !slices.Contains(imports[file], blueprint)
		}
	}
	return slices.DeleteFunc(slices.Clone(blueprints), func(blueprint string) bool { return parts[blueprint] })
}
