package reconcile

import (
	"encoding/json"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/reconcile/plan"
)

// Describe returns changes as programs see them, with secrets masked.
func Describe(changes []*plan.Change) []api.Change {
	all := []api.Change{}
	for _, c := range changes {
		change := api.Change{
			Action: string(c.Action), Address: string(c.Address), Type: c.Type,
			Drift: c.Drift, Destructive: c.Destructive, Reason: c.Reason, Fields: []api.Field{},
		}
		if c.Have != nil && !c.RecordOnly {
			change.ID = value.Scrub(c.Have.ID, c.Have.Properties)
		}
		for _, d := range c.Fields {
			field := api.Field{Name: d.Field.Name, Old: masked(d.Old), New: masked(d.New), Drift: d.Drift}
			if c.Action != plan.Create {
				field.Cost = d.Cost.String()
			}
			change.Fields = append(change.Fields, field)
		}
		all = append(all, change)
	}
	return all
}

func masked(v value.Value) json.RawMessage {
	encoded, _ := v.MarshalJSON() // every value has a form in JSON
	return encoded
}

func describeFindings(findings []policy.Finding) (all []api.Finding) {
	for _, f := range findings {
		all = append(all, api.Finding{
			Rule: f.Rule, Severity: string(f.Severity), Resource: f.Resource, File: f.File, Line: f.Line,
			Message: f.Message, Live: f.Live, Mandatory: f.Mandatory,
		})
	}
	return all
}
