package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/reconcile"
)

// manifestName stands in as the place of a finding that has none, in formats that need one.
const manifestName = "damper.yaml"

// statement is a finding's message, with the resource and the stack that it is about.
func statement(f reconcile.Finding, review *reconcile.Review) string {
	text := f.Message
	if f.Resource != "" {
		text = f.Resource + ": " + text
	}
	if f.Stack != "" && !review.Loose {
		text += " (stack " + f.Stack + ")"
	}
	return Printable(text)
}

// fingerprints tell findings apart, and outlast a move of their lines.
func fingerprints(findings []reconcile.Finding) []string {
	prints, seen := make([]string, len(findings)), map[string]int{}
	for i, f := range findings {
		key := f.Stack + "\x00" + reconcile.Gist(f.Finding)
		seen[key]++
		prints[i] = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, key, "\x00", seen[key])))[:32]
	}
	return prints
}

func newEscaper(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }

var (
	workflowData     = newEscaper("%", "%25")
	workflowProperty = newEscaper("%", "%25", ":", "%3A", ",", "%2C")
	workflowCommands = map[policy.Severity]string{policy.Deny: "error", policy.Warn: "warning", policy.Deferred: "notice"}
)

// GitHub writes the new findings as workflow commands, which GitHub and Gitea show beside the lines.
func (p *Printer) GitHub(review *reconcile.Review) {
	d := digestOf(review)
	for _, f := range grouped(d.fresh) {
		if f.Severity == policy.Waived {
			continue
		}
		properties := "title=" + workflowProperty(Printable(f.Rule))
		if f.File != "" {
			properties += fmt.Sprintf(",file=%s,line=%d", workflowProperty(Printable(f.File)), max(f.Line, 1))
		}
		p.line("::", workflowCommands[f.Severity], " ", properties, "::", workflowData(statement(f, review)))
	}
	for _, stack := range d.refused {
		p.line("::warning title=refused::", workflowData(Printable("Stack "+stack.Name+" would be refused: "+stack.Refusal)))
	}
	for _, stack := range d.changed {
		for _, r := range p.fold(stack, destructive(stack.Changes)) {
			p.line("::warning title=destroys data::", workflowData(Printable(fmt.Sprintf("%s %s in %s", r.changes[0].Action, r.address(), stack.Name))))
		}
	}
	p.line("Damper: ", Summary(review))
}

var qualitySeverities = map[policy.Severity]string{policy.Deny: "critical", policy.Warn: "minor", policy.Deferred: "info", policy.Waived: "info"}

// GitLab writes a code quality report. It holds old findings too, since GitLab compares reports itself.
func (p *Printer) GitLab(review *reconcile.Review) error {
	issues, prints := []object{}, fingerprints(review.Findings)
	for i, f := range review.Findings {
		issues = append(issues, object{
			"check_name": f.Rule, "description": statement(f, review), "fingerprint": prints[i], "severity": qualitySeverities[f.Severity],
			"location": object{"path": cmp.Or(f.File, manifestName), "lines": object{"begin": max(f.Line, 1)}},
		})
	}
	return p.JSON(issues)
}

type (
	junitSuite struct {
		Name     string      `xml:"name,attr"`
		Tests    int         `xml:"tests,attr"`
		Failures int         `xml:"failures,attr"`
		Skipped  int         `xml:"skipped,attr"`
		Cases    []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Name    string     `xml:"name,attr"`
		Class   string     `xml:"classname,attr"`
		File    string     `xml:"file,attr,omitempty"`
		Failure *junitNote `xml:"failure"`
		Skipped *junitNote `xml:"skipped"`
	}
	junitNote struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
)

// JUnit writes a test for each finding, and one for each stack that has none.
// Those that fail the review fail, and the others are skipped.
func (p *Printer) JUnit(review *reconcile.Review) error {
	suite, faulted, names := junitSuite{Name: "damper"}, map[string]bool{}, map[string]int{}
	for _, f := range review.Findings {
		name := Printable(strings.TrimSpace(f.Rule + " " + f.Resource))
		if names[f.Stack+" "+name]++; names[f.Stack+" "+name] > 1 { // GitLab keeps one test of a name
			name += fmt.Sprintf(" (%d)", names[f.Stack+" "+name])
		}
		test := junitCase{Name: name, Class: Printable(cmp.Or(f.Stack, "damper")), File: Printable(f.File)}
		note := &junitNote{Message: verdictOf(f.Finding) + ": " + statement(f, review), Text: Printable(diag.Pos{File: f.File, Line: f.Line}.String())}
		if review.Blocks(f) {
			test.Failure, suite.Failures = note, suite.Failures+1
		} else {
			test.Skipped, suite.Skipped = note, suite.Skipped+1
		}
		suite.Cases, faulted[f.Stack] = append(suite.Cases, test), true
	}
	for _, stack := range review.Stacks {
		if !faulted[stack.Stack] {
			suite.Cases = append(suite.Cases, junitCase{Name: "no findings", Class: Printable(stack.Name)})
		}
	}
	suite.Tests = len(suite.Cases)
	document, err := xml.MarshalIndent(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(p.out, "%s%s\n", xml.Header, document)
	}
	return err
}
