package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/property"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/reconcile/plan"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"
)

// reviewOf has text in every place where users' text can stand.
func reviewOf(text string, changes int) *reconcile.Review {
	planned, _ := plan.Make(plan.Input{})
	stack := &reconcile.StackReview{Name: text, Result: &reconcile.Result{Stack: text, Plan: planned}, Approval: text, Refusal: text, Caveat: text}
	for i := range changes {
		field := &providers.Field{Name: text}
		stack.Changes = append(stack.Changes, &plan.Change{
			Action: plan.Update, Address: graph.Address(fmt.Sprint(text, i)), Type: text, Reason: text, Fields: []plan.Difference{
				{Field: field, Old: value.String("old\n"), New: value.String(text + "\n")},
				{Field: field, New: value.Map().With(text, value.String(text))},
			},
		})
	}
	stack.Others = stack.Changes[:1]
	stack.Changes = append(stack.Changes, &plan.Change{Action: plan.Delete, Address: graph.Address("doomed" + text), Type: text, Reason: text, Destructive: true})
	review := &reconcile.Review{Compared: true, Base: "0123456789", Stacks: []*reconcile.StackReview{stack}, Terms: []reconcile.Term{
		{Kind: reconcile.RuleTerm, Subject: text, Old: "x", New: text},
		{Kind: reconcile.WaiverTerm, Subject: text, New: text},
		{Kind: reconcile.SettingTerm, Subject: text, Key: "cloud", New: text},
	}}
	for i, severity := range severities {
		review.Findings = append(review.Findings, reconcile.Finding{Old: i == 1, Excerpt: text, Finding: policy.Finding{
			Rule: text, Severity: severity, Stack: text, Resource: text, File: text, Line: i, Message: text, Parameter: text, Origin: diag.Pos{File: text},
		}})
	}
	review.Findings = append(review.Findings, reconcile.Finding{Finding: policy.Finding{Rule: "open-all-ports", Severity: policy.Deny, Message: "no place"}})
	review.Fixed = review.Findings[:1]
	return review
}

var pieces = []string{
	"`", "``", "```", "~~~", "\n", "\r", "\n\n", " ", "    ", "\t", "|", `\`, "*", "_", "**", "[", "](", ")", "(", "![", "$", "\"", "'", ".", ",",
	"@all", "#1", "!2", "%0A", "<b>", "</details>", "<!--", "]]>", "&amp;", ":tada:", "www.example.org", "https://example.org", "a@example.org",
	"\n/merge\n", "\n::error::", "\n# ", "\n> ", "\x1b[2J", "\x00", "\u202e", "\u2028", "\xff", "é", "word", "deadbeef",
}

func oddText(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 8).Draw(t, "pieces"), "")
}

var (
	parser   = goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	codeTags = regexp.MustCompile(`(?s)<pre>.*?</pre>|<code>.*?</code>`)
	tags     = regexp.MustCompile(`<[^>]*>`)
	// Forges find these in any text that is not code.
	meaningful = regexp.MustCompile("[@#!%$`|\\\\*_\\[]|:tada:|example|deadbeef|&amp;|&lt;")
	controls   = regexp.MustCompile("[\x00-\x09\x0b-\x1f\u202e\u2028]")
)

// rendered returns the tags of a comment and its text, both without the code.
func rendered(t rapid.TB, markdown string) (structure, text string) {
	var page bytes.Buffer
	if err := parser.Convert([]byte(markdown), &page); err != nil {
		t.Fatal(err)
	}
	text = codeTags.ReplaceAllString(page.String(), "")
	return strings.Join(tags.FindAllString(text, -1), ""), tags.ReplaceAllString(text, "")
}

func TestUsersTextStaysTextInMarkdown(t *testing.T) {
	want, _ := rendered(t, Markdown(reviewOf("harmless", 2), 0))
	property.Check(t, func(t *rapid.T) {
		markdown := Markdown(reviewOf(oddText(t), 2), 0)
		structure, text := rendered(t, markdown)
		if structure != want || meaningful.MatchString(text) || controls.MatchString(markdown) || regexp.MustCompile(`(?m)^\s*/`).MatchString(markdown) {
			t.Fatalf("%q in\n%s\nhas the tags %s\nwant %s", meaningful.FindString(text), markdown, structure, want)
		}
	})
}

func TestALongPlanFitsAndKeepsWhatMatters(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 9000).Draw(t, "limit")
		markdown := Markdown(reviewOf(oddText(t), rapid.IntRange(1, 60).Draw(t, "changes")), limit)
		structure, text := rendered(t, markdown)
		whole := strings.Count(structure, "<details>") == strings.Count(structure, "</details>") && !meaningful.MatchString(text)
		if len(markdown) > limit || !utf8.ValidString(markdown) || !whole {
			t.Fatalf("%d bytes:\n%s", len(markdown), markdown)
		}
		if limit > 2000 && (!strings.Contains(markdown, "2 new denials") || !strings.Contains(markdown, "**Delete**") || !strings.HasSuffix(structure, "</sub></p>")) {
			t.Fatalf("it has lost the verdict, the deletion or its end:\n%s", markdown)
		}
	})
}

func written(t rapid.TB, write func(*Printer) error) []byte {
	var out bytes.Buffer
	if err := write(New(&out)); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestUsersTextStaysTextInTheOtherFormats(t *testing.T) {
	command := regexp.MustCompile(`^::(error|warning|notice) title=[^:,]*(,file=[^:,]*,line=\d+)?::([^%]|%25)*$`)
	property.Check(t, func(t *rapid.T) {
		review := reviewOf(oddText(t), 1)
		lines := strings.Split(string(written(t, func(p *Printer) error { p.GitHub(review); return nil })), "\n")
		if len(lines) != 7 { // three findings, the refusal, the deletion, the summary and the end
			t.Fatalf("%q", lines)
		}
		for _, line := range lines[:5] {
			if !command.MatchString(line) || controls.MatchString(line) {
				t.Fatalf("%q", line)
			}
		}
		if text := written(t, func(p *Printer) error { p.Comparison(review); return nil }); controls.Match(text) {
			t.Fatalf("%q", text)
		}
		var tests struct {
			Suite junitSuite `xml:"testsuite"`
		}
		err := xml.Unmarshal(written(t, func(p *Printer) error { return p.JUnit(review) }), &tests)
		if suite := tests.Suite; err != nil || len(suite.Cases) != 5 || suite.Failures != 2 || suite.Cases[0].File != Printable(review.Findings[0].File) {
			t.Fatal(suite, err)
		}
		var issues []struct{ Fingerprint string }
		if err := json.Unmarshal(written(t, func(p *Printer) error { return p.GitLab(review) }), &issues); err != nil || len(issues) != 5 {
			t.Fatal(issues, err)
		}
	})
}

func TestFingerprintsOutlastMovedLinesAndTellTwinsApart(t *testing.T) {
	at := func(file string, line int) reconcile.Finding {
		return reconcile.Finding{Finding: policy.Finding{Rule: "r", File: file, Line: line, Message: fmt.Sprintf("set at %s:%d", file, line)}}
	}
	before, after := fingerprints([]reconcile.Finding{at("a.yaml", 1)}), fingerprints([]reconcile.Finding{at("d/b.yaml", 7), at("d/b.yaml", 9)})
	if before[0] != after[0] || after[0] == after[1] {
		t.Error(before, after)
	}
}

func TestSARIFIsValid(t *testing.T) {
	file := os.Getenv("DAMPER_SARIF_SCHEMA")
	if file == "" {
		t.Skip("DAMPER_SARIF_SCHEMA does not name the schema of SARIF 2.1.0")
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(file)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(t rapid.TB, review *reconcile.Review) {
		log, err := jsonschema.UnmarshalJSON(bytes.NewReader(written(t, func(p *Printer) error { return p.SARIF(review, "1.0.0") })))
		if err == nil {
			err = schema.Validate(log)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	validate(t, &reconcile.Review{})
	property.Check(t, func(t *rapid.T) { validate(t, reviewOf(oddText(t), 1)) })
}
