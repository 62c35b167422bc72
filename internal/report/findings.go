package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/reconcile"
	"github.com/fatih/color"
)

// Locate returns findings with the names of their files as they are shown.
func (p *Printer) Locate(findings []policy.Finding) []policy.Finding {
	located := slices.Clone(findings)
	for i := range located {
		p.locate(&located[i])
	}
	return located
}

func (p *Printer) locate(f *policy.Finding) {
	// Messages name the files nearby in the same way.
	if dir := path.Dir(f.File); dir != "." {
		shown := strings.TrimSuffix(p.path(path.Join(dir, "x")), "x")
		f.Message = strings.ReplaceAll(" "+f.Message, " "+dir+"/", " "+shown)[1:]
	}
	f.File, f.Origin.File = p.path(f.File), p.path(f.Origin.File)
}

// Relocate returns a review whose findings name their files as show does.
func Relocate(review *reconcile.Review, show func(file string) string) *reconcile.Review {
	p, moved := &Printer{Path: show}, *review
	moved.Findings, moved.Fixed = slices.Clone(review.Findings), slices.Clone(review.Fixed)
	for _, findings := range [][]reconcile.Finding{moved.Findings, moved.Fixed} {
		for i := range findings {
			p.locate(&findings[i].Finding)
		}
	}
	return &moved
}

var (
	severities     = []policy.Severity{policy.Deny, policy.Warn, policy.Deferred, policy.Waived}
	severityStyles = map[policy.Severity]color.Attribute{policy.Deny: red, policy.Warn: yellow, policy.Deferred: cyan, policy.Waived: faint}
)

// Findings writes a line for each finding, as compilers do.
func (p *Printer) Findings(findings []policy.Finding) {
	bare := make([]reconcile.Finding, len(findings))
	for i := range findings {
		bare[i].Finding = findings[i]
	}
	p.Excerpts(bare)
}

// Excerpts is Findings, with the line of source under those that have one.
func (p *Printer) Excerpts(findings []reconcile.Finding) {
	findings = grouped(findings)
	for i, finding := range findings {
		place := cmp.Or(diag.Pos{File: finding.File, Line: finding.Line}.String(), finding.Stack, "damper")
		tail := []string{finding.Rule}
		if finding.Rule == reconcile.FailureRule {
			tail = nil
		}
		if finding.Stack != "" && finding.File != "" && p.NamesStacks {
			tail = append(tail, "stack "+finding.Stack)
		}
		message := finding.Message
		if finding.Resource != "" {
			message = finding.Resource + ": " + message
		}
		if len(tail) > 0 {
			tail = []string{" [" + strings.Join(tail, ", ") + "]"}
		}
		p.line(p.paint(bold, place+": "), p.paint(severityStyles[finding.Severity], verdictOf(finding.Finding)+": "), p.paint(plain, message), p.paint(faint, strings.Join(tail, "")))
		lastOfLine := i+1 == len(findings) || findings[i+1].File != finding.File || findings[i+1].Line != finding.Line
		if finding.Excerpt != "" && lastOfLine {
			p.line(p.paint(faint, fmt.Sprintf("%6d | ", finding.Line)), p.paint(plain, finding.Excerpt))
		}
	}
}

// grouped lets the members of a group share one finding.
func grouped(findings []reconcile.Finding) (firsts []reconcile.Finding) {
	repeats := map[reconcile.Finding]int{}
	for _, finding := range findings {
		if repeats[pattern(finding)]++; repeats[pattern(finding)] == 1 {
			firsts = append(firsts, finding)
		}
	}
	for i, finding := range firsts {
		if others := repeats[pattern(finding)] - 1; others > 0 && finding.Resource != "" {
			firsts[i].Resource += fmt.Sprintf(" and %d more", others)
		}
	}
	return firsts
}

func pattern(finding reconcile.Finding) reconcile.Finding {
	finding.Resource = memberIndex.ReplaceAllString(finding.Resource, "[*]")
	return finding
}

// Verdict sums up a check.
func (p *Printer) Verdict(review *reconcile.Review) {
	checked := count(len(review.Stacks), digestOf(review).noun())
	p.line("Checked ", checked, ": ", cmp.Or(p.severities(review.Findings), p.paint(green, "no findings")), ".")
}

func (p *Printer) severities(findings []reconcile.Finding) string {
	tally := map[policy.Severity]int{}
	for _, finding := range findings {
		tally[finding.Severity]++
	}
	var parts []string
	for _, severity := range severities {
		if tally[severity] > 0 {
			parts = append(parts, p.paint(severityStyles[severity], fmt.Sprintf("%d %s", tally[severity], severity)))
		}
	}
	return strings.Join(parts, ", ")
}
