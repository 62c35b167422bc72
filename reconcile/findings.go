package reconcile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/policy"
)

// The rules that stand for faults, as opposed to verdicts of policy.
const (
	InvalidRule     = "invalid-template"
	UnsupportedRule = "unsupported"
	FailureRule     = "error"
)

// noticeRule stands for what a driver warns of.
const noticeRule = "notice"

// Finding is a verdict or a fault in a Review.
type Finding struct {
	policy.Finding
	// Old findings are in the base as well.
	Old bool
	// Excerpt is the line of source, where one can be shown.
	Excerpt string
}

// IsFault tells a fault from a verdict of policy, which an audit lets pass.
func IsFault(finding policy.Finding) bool {
	return finding.Rule == InvalidRule || finding.Rule == UnsupportedRule || finding.Rule == FailureRule
}

// Findings gathers the verdicts of policy and the faults, in file order. A check only warns of
// what is valid but cannot be applied, which stops a plan.
func Findings(results []*Result, repositoryErr error, checking bool) []policy.Finding {
	findings := faultsOf("", repositoryErr, InvalidRule, policy.Deny, checking)
	general := map[policy.Finding]bool{}
	for _, finding := range findings {
		general[finding] = true
	}
	for _, result := range results {
		rule := FailureRule
		if result.Condition == state.InvalidTemplate {
			rule = InvalidRule
		}
		for _, finding := range slices.Concat(
			faultsOf(result.Stack, result.Err, rule, policy.Deny, checking),
			faultsOf(result.Stack, result.Warnings, InvalidRule, policy.Warn, checking),
			faultsOf(result.Stack, result.Notices, noticeRule, policy.Warn, checking),
			result.Findings,
		) {
			anonymous := finding
			if anonymous.Stack = ""; !general[anonymous] {
				findings = append(findings, finding)
			}
		}
	}
	slices.SortStableFunc(findings, byPlace)
	return findings
}

func byPlace(a, b policy.Finding) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
}

func faultsOf(stack string, err error, rule string, severity policy.Severity, checking bool) []policy.Finding {
	findings := []policy.Finding{}
	for _, fault := range diag.Split(err) {
		finding := policy.Finding{
			Rule: rule, Severity: severity, Stack: stack, Resource: fault.Resource,
			File: fault.Pos.File, Line: fault.Pos.Line, Message: fault.Message,
		}
		if fault.Unsupported {
			if finding.Rule = UnsupportedRule; checking {
				finding.Severity = policy.Warn
			}
		}
		findings = append(findings, finding)
	}
	return findings
}

var places = regexp.MustCompile(`[\w./-]*\w\.[A-Za-z]\w*:\d+|[\w./-]+\.(ya?ml|json|template|hot|rego)\b|\bline \d+`)

// Gist is what stays the same of a finding when its lines move and its files are renamed.
func Gist(f policy.Finding) string {
	return strings.Join([]string{f.Rule, string(f.Severity), f.Resource, places.ReplaceAllString(f.Message, "")}, "\x00")
}

// filed is a finding with the stack that it is about, which is nil for the repository's own.
type filed struct {
	policy.Finding
	desired *Desired
}

// match marks the findings of the head that the base has too, and returns the rest of the base's.
func (c *comparison) match(before, after []filed) (findings, fixed []Finding) {
	unmatched := map[[2]string][]int{}
	for i, f := range before {
		key := [2]string{"", Gist(f.Finding)}
		if f.desired != nil {
			key[0] = c.base.key(f.desired.Name, f.desired.Inputs.Template)
		}
		unmatched[key] = append(unmatched[key], i)
	}
	matched := make([]bool, len(before))
	for _, f := range after {
		key := [2]string{"", Gist(f.Finding)}
		if f.desired != nil {
			own := c.head.key(f.desired.Name, f.desired.Inputs.Template)
			if key[0] = cmp.Or(c.forebears[own], own); len(unmatched[key]) == 0 {
				key[1] = Gist(unmoved(f.Finding, f.desired.Moved))
			}
		}
		twins := unmatched[key]
		if len(twins) > 0 {
			matched[twins[0]], unmatched[key] = true, twins[1:]
		}
		// A cloud that could not be asked has excused nothing.
		findings = append(findings, Finding{Finding: f.Finding, Old: len(twins) > 0 && f.Rule != FailureRule})
	}
	for i, f := range before {
		if !matched[i] && f.Severity != policy.Waived && f.Severity != policy.Deferred && !c.obscures(f.desired) {
			fixed = append(fixed, Finding{Finding: f.Finding})
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return byPlace(a.Finding, b.Finding) })
	return findings, fixed
}

// obscures reports whether faults of the head may be all that hides the findings of a stack of the base.
func (c *comparison) obscures(before *Desired) bool {
	if before == nil {
		return false
	}
	after := c.head.byKey[c.head.key(before.Name, before.Inputs.Template)]
	return after == nil && c.head.Err != nil || after != nil && after.result.Plan == nil
}

// unmoved returns a finding as it was before its resource was moved.
func unmoved(f policy.Finding, moved map[string]string) policy.Finding {
	for from, to := range moved {
		if graph.Address(f.Resource).Within(graph.Address(to)) {
			f.Resource, f.Message = from+strings.TrimPrefix(f.Resource, to), strings.ReplaceAll(f.Message, to, from)
			break
		}
	}
	return f
}
