package policy

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
)

// TestRules runs the Rego tests that lie beside the built-in rules.
func TestRules(t *testing.T) {
	files, err := readFolder(builtInFiles, "rules", true)
	if err != nil {
		t.Fatal(err)
	}
	results, err := files.test(t.Context())
	if err != nil || len(results) == 0 {
		t.Fatalf("%d tests ran: %v", len(results), err)
	}
	for _, result := range results {
		if result.Failure != "" {
			t.Errorf("%s: %s: %s", result.Pos, result.Name, result.Failure)
		}
	}
}

func TestRulesFitTheSchema(t *testing.T) {
	files, err := readFolder(builtInFiles, "rules", false)
	if err == nil {
		_, err = compile(t.Context(), newCompiler(), files.modules, files.data)
	}
	if err != nil {
		t.Fatal(err)
	}
	described := slices.Sorted(maps.Keys(inputSchema().(object)["properties"].(object)))
	if made := slices.Sorted(maps.Keys(fields)); !slices.Equal(described, made) {
		t.Errorf("the schema has %v, and the input %v", described, made)
	}
}

func TestEveryRuleIsRunTestedAndExplained(t *testing.T) {
	severities := map[string][]Severity{}
	for _, c := range append([]*category{changeRules, houseRules}, generalRules...) {
		set, err := c.compiled()
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range set.rules {
			severities[r.about.Name] = append(severities[r.about.Name], r.severity)
		}
	}
	files, _ := fs.Glob(builtInFiles, "rules/*/*.rego")
	for _, file := range files {
		if isTest(file) || path.Base(file) == "lib.rego" {
			continue
		}
		if !slices.Contains(files, strings.TrimSuffix(file, ".rego")+"_test.rego") {
			t.Errorf("%s has no test", file)
		}
		d, _ := Explain(ruleName(file))
		if d.Title == "" || d.Why == "" || d.Fix == "" {
			t.Errorf("%s lacks a text: %+v", file, d)
		}
		if found := severities[d.Name]; !slices.Contains(found, d.Severity) || d.Severity != Deny && slices.Contains(found, Deny) {
			t.Errorf("%s says %s, and gives %v", file, d.Severity, found)
		}
	}
}
