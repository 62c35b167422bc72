package policy

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/tester"
)

// TestRules runs the Rego tests that lie beside the built-in rules.
func TestRules(t *testing.T) {
	files, _ := fs.Glob(builtInFiles, "rules/*/*.rego")
	modules := map[string]*ast.Module{}
	for _, file := range files {
		module, err := parseFile(builtInFiles, file)
		if err != nil {
			t.Fatal(err)
		}
		modules[file] = module
		if rule := strings.TrimSuffix(strings.TrimSuffix(file, ".rego"), "_test"); !slices.Contains(files, rule+"_test.rego") {
			t.Errorf("%s has no test", file)
		}
	}
	results, err := tester.NewRunner().SetModules(modules).RaiseBuiltinErrors(true).RunTests(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	ran := 0
	for result := range results {
		ran++
		if !result.Pass() {
			t.Errorf("%s: %s failed: %v", result.Location, result.Name, result.Error)
		}
	}
	if ran == 0 {
		t.Error("no Rego test ran")
	}
}
