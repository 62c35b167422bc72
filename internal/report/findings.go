package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/reconcile"
	"github.com/fatih/color"
)

// The rules that stand for faults, as opposed to verdicts of policy.
const (
	invalidTemplate = "invalid-template"
	unsupported     = "unsupported"
	failure         = "error"
)

// notice is the rule that stands for what a driver warns of.
const notice = "notice"

// Findings gathers the verdicts of policy and the faults, in file order. A check only warns of
// what is valid but cannot be applied, which stops a plan.
func Findings(results []*reconcile.Result, repositoryErr error, checking bool) []policy.Finding {
	findings := faults("", repositoryErr, invalidTemplate, policy.Deny, checking)
	general := map[policy.Finding]bool{}
	for _, finding := range findings {
		general[finding] = true
	}
	for _, result := range results {
		rule := failure
		if result.Condition == state.InvalidTemplate {
			rule = invalidTemplate
		}
		for _, finding := range slices.Concat(
			faults(result.Stack, result.Err, rule, policy.Deny, checking),
			faults(result.Stack, result.Warnings, invalidTemplate, policy.Warn, checking),
			faults(result.Stack, result.Notices, notice, policy.Warn, checking),
			result.Findings,
		) {
			anonymous := finding
			if anonymous.Stack = ""; !general[anonymous] {
				findings = append(findings, finding)
			}
		}
	}
	slices.SortStableFunc(findings, func(a, b policy.Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return findings
}

func faults(stack string, err error, rule string, severity policy.Severity, checking bool) []policy.Finding {
	findings := []policy.Finding{}
	for _, fault := range diag.Split(err) {
		finding := policy.Finding{
			Rule: rule, Severity: severity, Stack: stack, Resource: fault.Resource,
			File: fault.Pos.File, Line: fault.Pos.Line, Message: fault.Message,
		}
		if fault.Unsupported {
			if finding.Rule = unsupported; checking {
				finding.Severity = policy.Warn
			}
		}
		findings = append(findings, finding)
	}
	return findings
}

// IsFault tells a fault from a verdict of policy, which --policy audit lets pass.
func IsFault(finding policy.Finding) bool {
	return finding.Rule == invalidTemplate || finding.Rule == unsupported || finding.Rule == failure
}

// Locate returns findings with the names of their files as they are shown.
func (p *Printer) Locate(findings []policy.Finding) []policy.Finding {
	located := slices.Clone(findings)
	for i := range located {
		// Messages name the files nearby in the same way.
		if dir := path.Dir(located[i].File); dir != "." {
			shown := strings.TrimSuffix(p.path(path.Join(dir, "x")), "x")
			located[i].Message = strings.ReplaceAll(" "+located[i].Message, " "+dir+"/", " "+shown)[1:]
		}
		located[i].File = p.path(located[i].File)
	}
	return located
}

var severityStyles = map[policy.Severity]color.Attribute{policy.Deny: red, policy.Warn: yellow, policy.Deferred: cyan, policy.Waived: faint}

// Findings writes a line for each finding, as compilers do. The members of a group share one.
func (p *Printer) Findings(findings []policy.Finding) {
	var firsts []policy.Finding
	repeats := map[policy.Finding]int{}
	for _, finding := range findings {
		if repeats[pattern(finding)]++; repeats[pattern(finding)] == 1 {
			firsts = append(firsts, finding)
		}
	}
	for _, finding := range firsts {
		place := cmp.Or(diag.Pos{File: finding.File, Line: finding.Line}.String(), finding.Stack, "damper")
		verdict, tail := string(finding.Severity), []string{finding.Rule}
		if IsFault(finding) && finding.Severity == policy.Deny {
			verdict = "error"
		}
		if finding.Rule == failure {
			tail = nil
		}
		if finding.Stack != "" && finding.File != "" && p.NamesStacks {
			tail = append(tail, "stack "+finding.Stack)
		}
		message := finding.Message
		if others := repeats[pattern(finding)] - 1; others > 0 {
			message = fmt.Sprintf("%s and %d more: %s", finding.Resource, others, message)
		} else if finding.Resource != "" {
			message = finding.Resource + ": " + message
		}
		if len(tail) > 0 {
			tail = []string{" [" + strings.Join(tail, ", ") + "]"}
		}
		p.line(p.paint(bold, place+": "), p.paint(severityStyles[finding.Severity], verdict+": "), p.paint(plain, message), p.paint(faint, strings.Join(tail, "")))
	}
}

func pattern(finding policy.Finding) policy.Finding {
	finding.Resource = memberIndex.ReplaceAllString(finding.Resource, "[*]")
	return finding
}

// Verdict sums up a check of n things, such as stacks.
func (p *Printer) Verdict(findings []policy.Finding, n int, noun string) {
	tally := map[policy.Severity]int{}
	for _, finding := range findings {
		tally[finding.Severity]++
	}
	var parts []string
	for _, severity := range []policy.Severity{policy.Deny, policy.Warn, policy.Deferred, policy.Waived} {
		if tally[severity] > 0 {
			parts = append(parts, p.paint(severityStyles[severity], fmt.Sprintf("%d %s", tally[severity], severity)))
		}
	}
	p.line("Checked ", count(n, noun), ": ", cmp.Or(strings.Join(parts, ", "), p.paint(green, "no findings")), ".")
}
