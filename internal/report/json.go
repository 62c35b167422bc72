package report

import (
	"encoding/json"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/reconcile/plan"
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
		Changes   []changeJSON    `json:"changes"`
		Pending   []changeJSON    `json:"pending,omitempty"`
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
		Changes  []changeJSON `json:"changes"`
		Others   []changeJSON `json:"other_changes,omitempty"`
		Spared   []changeJSON `json:"spared_changes,omitempty"`
		Approval string       `json:"approval,omitempty"`
		Refusal  string       `json:"refusal,omitempty"`
		Caveat   string       `json:"caveat,omitempty"`
	}
	findingJSON struct {
		policy.Finding
		New bool `json:"new"`
	}
	changeJSON struct {
		Action      plan.Action   `json:"action"`
		Address     graph.Address `json:"address"`
		Type        string        `json:"type"`
		ID          string        `json:"id,omitempty"`
		Drift       bool          `json:"drift"`
		Destructive bool          `json:"destructive"`
		Reason      string        `json:"reason,omitempty"`
		Fields      []fieldJSON   `json:"fields"`
	}
	fieldJSON struct {
		Name  string      `json:"name"`
		Old   value.Value `json:"old"`
		New   value.Value `json:"new"`
		Cost  string      `json:"cost,omitempty"`
		Drift bool        `json:"drift"`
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
		stack := stackJSON{Name: result.Stack, Condition: result.Condition, Changes: changesJSON(result.Pending), Outputs: result.Outputs}
		if applied {
			stack.Changes, stack.Pending = changesJSON(result.Made), stack.Changes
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
		changes := changesJSON(stack.Changes)
		for i := range changes {
			if !review.Live {
				changes[i].ID = "" // the object is imaginary
			}
		}
		document.Stacks = append(document.Stacks, comparedJSON{
			Name: stack.Name, Added: stack.Added, Removed: stack.Removed, Planned: stack.Plan != nil,
			Changes: changes, Others: changesJSON(stack.Others), Spared: changesJSON(stack.Spared),
			Approval: stack.Approval, Refusal: stack.Refusal, Caveat: stack.Caveat,
		})
	}
	return document
}

func changesJSON(changes []*plan.Change) []changeJSON {
	all := []changeJSON{}
	for _, c := range changes {
		change := changeJSON{
			Action: c.Action, Address: c.Address, Type: c.Type,
			Drift: c.Drift, Destructive: c.Destructive, Reason: c.Reason, Fields: []fieldJSON{},
		}
		if c.Have != nil && !c.RecordOnly {
			change.ID = value.Scrub(c.Have.ID, c.Have.Properties)
		}
		for _, d := range c.Fields {
			field := fieldJSON{Name: d.Field.Name, Old: d.Old, New: d.New, Drift: d.Drift}
			if c.Action != plan.Create {
				field.Cost = d.Cost.String()
			}
			change.Fields = append(change.Fields, field)
		}
		all = append(all, change)
	}
	return all
}
