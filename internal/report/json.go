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
