package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"
)

// judged checks the one stack of a repository, which must have no fault.
func judged(t rapid.TB, files map[string]string) *reconcile.Result {
	t.Helper()
	contents := source.Files{"damper.yaml": []byte("stacks: {s: {template: t.yaml}}")}
	for name, text := range files {
		contents[name] = []byte(text)
	}
	ctx, r := context.Background(), (&app{}).reconciler(nil, nil)
	r.Secret = nil // as in check
	checkout := &reconcile.Checkout{Repository: source.Load(contents.FS()), FS: contents.FS()}
	results, err := r.Each(ctx, checkout, nil, func(d *reconcile.Desired) *reconcile.Result { return r.Check(ctx, d) })
	if err != nil || len(results) != 1 {
		t.Fatalf("%d stacks: %v, %v", len(results), err, checkout.Err)
	}
	if results[0].Err != nil {
		t.Fatalf("%v\nin %v", results[0].Err, files)
	}
	return results[0]
}

func TestReferenceSystemsAreJudgedAtTheRightLines(t *testing.T) {
	shared := os.Getenv("DAMPER_SHARED")
	if shared == "" {
		t.Skip("DAMPER_SHARED is not set")
	}
	var out bytes.Buffer
	root := newRoot()
	root.SetOut(&out)
	root.SetArgs([]string{"check", "--format", "json", filepath.Join(shared, "reference")})
	if err := root.Execute(); !errors.Is(err, exitFailure) {
		t.Fatalf("check ended with %v", err)
	}
	var report struct{ Findings []policy.Finding }
	if err := json.Unmarshal(out.Bytes(), &report); err != nil {
		t.Fatal(err)
	}
	got := map[string][]string{}
	for _, f := range report.Findings {
		key := fmt.Sprint(f.Severity, " ", f.Rule)
		if place := fmt.Sprintf("%s:%d", path.Base(f.File), f.Line); !slices.Contains(got[key], place) {
			got[key] = append(got[key], place)
		}
		if strings.Contains(f.Message, "CANARY") || f.Severity == policy.Deny && f.Rule != "open-all-ports" && !reconcile.IsFault(f) {
			t.Errorf("unexpected %+v", f)
		}
	}
	for key, want := range map[string][]string{
		"deny open-all-ports":  {"worker.yaml:143", "worker.yaml:146", "kollanode.yaml:79", "kollanode.yaml:80"},
		"warn public-database": {"kollanode.yaml:89"},
		"warn public-queue":    {"kollanode.yaml:86"},
		"warn unhidden-secret": {"infra.yaml:63", "infra.yaml:85"},
		"warn duplicate-rule":  {"gc_HOT.yaml:175", "gc_HOT.yaml:181", "gc_HOT.yaml:187", "gc_HOT.yaml:199"},
		"warn plain-http":      {"kollanode.yaml:171", "kollanode.yaml:199"},
	} {
		if diff := cmp.Diff(want, got[key]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", key, diff)
		}
	}
}

// TestFindings judges each template in testdata/findings. A line that ends in "# => RULE..." must have
// just those findings, and no other line any. A rule may have ?, for deferred, or @PARAMETER.
func TestFindings(t *testing.T) {
	names, _ := filepath.Glob("testdata/findings/*.txtar")
	if len(names) == 0 {
		t.Fatal("no cases")
	}
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			if err != nil {
				t.Fatal(err)
			}
			files, want, got := map[string]string{}, []string{}, []string{}
			for _, file := range archive.Files {
				for i, line := range strings.Split(string(file.Data), "\n") {
					text, rules, _ := strings.Cut(line, " # => ")
					files[file.Name] += strings.TrimRight(text, " ") + "\n"
					for rule := range strings.FieldsSeq(rules) {
						want = append(want, fmt.Sprintf("%s:%d %s", file.Name, i+1, rule))
					}
				}
			}
			result := judged(t, files)
			checkInput(t, result)
			for _, f := range result.Findings {
				got = append(got, fmt.Sprintf("%s:%d %s%s%s", f.File, f.Line, f.Rule, when(f.Severity == policy.Deferred, "?"), when(f.Parameter != "", "@"+f.Parameter)))
				if strings.Contains(f.Message, "CANARY") {
					t.Errorf("a secret is shown: %s", f.Message)
				}
			}
			slices.Sort(want)
			if slices.Sort(got); !slices.Equal(want, slices.Compact(got)) {
				t.Errorf("(-want +got):\n%s", cmp.Diff(want, got))
			}
		})
	}
}

// checkInput holds what rules see to its schema.
func checkInput(t *testing.T, result *reconcile.Result) {
	input, inputErr := result.PolicyInput()
	text, textErr := json.Marshal(input)
	document, documentErr := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	schema, schemaErr := jsonschema.NewCompiler().Compile("../../policy/input.schema.json")
	if err := errors.Join(inputErr, textErr, documentErr, schemaErr); err != nil {
		t.Fatal(err)
	}
	if err := schema.Validate(document); err != nil {
		t.Error(err)
	}
}

func TestRulesPage(t *testing.T) {
	const file = "../../docs/rules.md"
	var page, sections strings.Builder
	page.WriteString("# Rules\n\nGenerated from the rules by `go test ./cmd/damper -run TestRulesPage -update`. " +
		"`damper policy explain RULE` prints\nthe same texts, and [Policy](policy.md) says how rules run.\n\n| Rule | Category | Severity | Finds |\n|---|---|---|---|\n")
	for _, rule := range policy.Rules() {
		fmt.Fprintf(&page, "| [`%s`](#%[1]s) | %s | %s | %s |\n", rule.Name, rule.Category, rule.Severity, rule.Title)
		fmt.Fprintf(&sections, "\n## %s\n\n**%s** (`%s`). %s\n\n**Fix:** %s\n", rule.Name, rule.Title, rule.Severity, rule.Why, rule.Fix)
	}
	if page.WriteString(sections.String()); *update {
		if err := os.WriteFile(file, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	written, _ := os.ReadFile(file)
	if diff := cmp.Diff(page.String(), string(written)); diff != "" {
		t.Errorf("%s is out of date; run this test with -update:\n%s", file, diff)
	}
}
