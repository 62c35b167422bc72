package report

import (
	"encoding/json"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/reconcile"
)

// These types are a promise to programs: add to them, and rename nothing.
type (
	planJSON struct {
		Stacks   []stackJSON      `json:"stacks"`
		Findings []policy.Finding `json:"findings"`
	}
	stackJSON struct {
		Name      string          `json:"name"`
		Condition state.Condition `json:"condition"`
		Changes   []api.Change    `json:"changes"`
		Pending   []api.Change    `json:"pending,omitempty"`
		Outputs   value.Value     `json:"outputs"`
	}
	comparisonJSON struct {
		Base     string           `json:"base"`
		Head     string           `json:"head,omitempty"`
		Failed   bool             `json:"failed"`
		Stacks   []comparedJSON   `json:"stacks"`
		Findings []findingJSON    `json:"findings"`
		Fixed    []policy.Finding `json:"fixed"`
		Terms    []reconcile.Term `json:"policy_changes"`
	}
	comparedJSON struct {
		Name     string       `json:"name"`
		Added    bool         `json:"added"`
		Removed  bool         `json:"removed"`
		Planned  bool         `json:"planned"`
		Changes  []api.Change `json:"changes"`
		Others   []api.Change `json:"other_changes,omitempty"`
		Spared   []api.Change `json:"spared_changes,omitempty"`
		Approval string       `json:"approval,omitempty"`
		Refusal  string       `json:"refusal,omitempty"`
		Caveat   string       `json:"caveat,omitempty"`
	}
	findingJSON struct {
		policy.Finding
		New bool `json:"new"`
	}
)

// JSON writes data, indented.
func (p *Printer) JSON(data any) error {
	encoder := json.NewEncoder(p.out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(data)
}

// PlansJSON writes the changes that are planned or, if applied, those that were made and those that were not.
func (p *Printer) PlansJSON(results []*reconcile.Result, findings []policy.Finding, applied bool) error {
	document := planJSON{Stacks: []stackJSON{}, Findings: findings}
	for _, result := range results {
		stack := stackJSON{Name: result.Stack, Condition: result.Condition, Changes: reconcile.Describe(result.Pending), Outputs: result.Outputs}
		if applied {
			stack.Changes, stack.Pending = reconcile.Describe(result.Made), stack.Changes
		}
		document.Stacks = append(document.Stacks, stack)
	}
	return p.JSON(document)
}

// ReviewJSON writes a check, a plan or a comparison.
func (p *Printer) ReviewJSON(review *reconcile.Review) error {
	switch {
	case review.Compared:
		return p.JSON(comparisonOf(review))
	case review.Live:
		return p.PlansJSON(review.Results(), bare(review.Findings), false)
	}
	return p.JSON(object{"findings": bare(review.Findings)})
}

func bare(findings []reconcile.Finding) []policy.Finding {
	all := make([]policy.Finding, len(findings))
	for i := range findings {
		all[i] = findings[i].Finding
	}
	return all
}

func comparisonOf(review *reconcile.Review) comparisonJSON {
	document := comparisonJSON{
		Base: review.Base, Head: review.Head, Failed: review.Failed(),
		Stacks: []comparedJSON{}, Findings: []findingJSON{}, Fixed: bare(review.Fixed), Terms: append([]reconcile.Term{}, review.Terms...),
	}
	for _, finding := range review.Findings {
		document.Findings = append(document.Findings, findingJSON{finding.Finding, !finding.Old})
	}
	for _, stack := range review.Stacks {
		changes := reconcile.Describe(stack.Changes)
		for i := range changes {
			if !review.Live {
				changes[i].ID = "" // the object is imaginary
			}
		}
		document.Stacks = append(document.Stacks, comparedJSON{
			Name: stack.Name, Added: stack.Added, Removed: stack.Removed, Planned: stack.Plan != nil,
			Changes: changes, Others: reconcile.Describe(stack.Others), Spared: reconcile.Describe(stack.Spared),
			Approval: stack.Approval, Refusal: stack.Refusal, Caveat: stack.Caveat,
		})
	}
	return document
}
