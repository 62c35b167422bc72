package policy

import (
	"context"
	"embed"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/damperhq/damper/internal/diag"
)

//go:embed rules
var builtInFiles embed.FS

const sharedLibrary = "rules/lib.rego"

// category is a folder of built-in rules. It is compiled when a stack first has something for it to judge.
type category struct {
	name     string
	applies  func(*view) bool
	compiled func() (ruleset, error)
}

var (
	secretRules    = newCategory("secrets", func(v *view) bool { return !v.live && v.hasSecrets() })
	changeRules    = newCategory("changes", func(v *view) bool { return slices.ContainsFunc(v.Changes, Change.takesAway) })
	houseRules     = newCategory("house", func(v *view) bool { return v.house.given })
	houseRuleNames = ruleNames("house")
	// generalRules do not depend on house.yaml.
	generalRules = []*category{
		newCategory("network", (*view).hasNetworking),
		secretRules,
		newCategory("boot", func(v *view) bool { return !v.live && len(v.scripts())+len(v.waits()) > 0 }),
		newCategory("libvirt", func(v *view) bool { return len(v.connections())+len(v.domains()) > 0 }),
	}
)

func (c Change) takesAway() bool {
	return c.Destructive || c.Action == "delete" || c.Action == "replace"
}

func newCategory(name string, applies func(*view) bool) *category {
	dir := path.Join("rules", name)
	return &category{
		name: name, applies: applies,
		compiled: sync.OnceValues(func() (ruleset, error) {
			files, err := readFolder(builtInFiles, dir, false)
			if err == nil {
				files.modules[sharedLibrary], err = parseFile(builtInFiles, sharedLibrary)
			}
			if err != nil {
				return ruleset{}, err
			}
			// The package's tests hold these rules to the schema, which saves doing so at every start.
			return compile(context.Background(), ast.NewCompiler().WithCapabilities(capabilities()), files.modules, files.data)
		}),
	}
}

// ruleNames lists the rules of the categories that a pattern matches.
func ruleNames(categories string) (names []string) {
	files, _ := fs.Glob(builtInFiles, path.Join("rules", categories, "*.rego")) // the pattern is valid
	for _, file := range files {
		if !isTest(file) && path.Base(file) != path.Base(sharedLibrary) {
			names = append(names, ruleName(file))
		}
	}
	return names
}

func ruleName(file string) string {
	return strings.ReplaceAll(strings.TrimSuffix(path.Base(file), ".rego"), "_", "-")
}

func runBuiltIn(ctx context.Context, v *view, categories ...*category) (findings []Finding) {
	categories = slices.DeleteFunc(slices.Clone(categories), func(c *category) bool { return !c.applies(v) })
	for _, c := range categories {
		set, err := c.compiled()
		if err != nil {
			findings = append(findings, failure(diag.Pos{}, "the built-in rules do not compile: "+err.Error()))
		}
		for _, finding := range set.run(ctx, v) {
			finding.Sensitive = c == secretRules || c.name == "libvirt" // a URI may hold a password
			findings = append(findings, finding)
		}
	}
	return findings
}
