package reconcile

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
)

// explain is Describe for changes of the result that people will read, and perhaps approve.
func (r *Result) explain(changes []*plan.Change) []api.Change {
	var all []api.Change
	for _, c := range changes {
		whole := *c
		whole.Fields = slices.Concat(c.Fields, c.Parting())
		change := Describe([]*plan.Change{&whole})[0]
		for i, d := range whole.Fields {
			field := &change.Fields[i]
			if old, wanted := r.word(d); !bytes.Equal(old, field.Old) || !bytes.Equal(wanted, field.New) {
				field.ShownOld, field.ShownNew = old, wanted
			}
		}
		all = append(all, change)
	}
	return all
}

// word puts a difference as the terminal does. Of a list with no order, it keeps the items that come and go.
func (r *Result) word(d plan.Difference) (old, wanted json.RawMessage) {
	isList := func(v value.Value) bool { return v.IsNull() || v.Kind() == value.KindList && !v.IsSecret() }
	if d.Field.Unordered && isList(d.Old) && isList(d.New) {
		if missing, extra := d.Field.Unmatched(d.New, d.Old, d.Live); len(missing)+len(extra) > 0 {
			return r.wordItems(d.Field.Item, extra), r.wordItems(d.Field.Item, missing)
		}
	}
	return masked(r.wordValue(d.Field, d.Old)), masked(r.wordValue(d.Field, d.New))
}

func (r *Result) wordItems(field *providers.Field, items []value.Value) json.RawMessage {
	if len(items) == 0 {
		return masked(value.Null)
	}
	return masked(value.List(items...).Transform(func(item value.Value) value.Value { return r.wordValue(field, item) }))
}

func (r *Result) wordValue(field *providers.Field, v value.Value) value.Value {
	if r.Plan != nil && !v.IsSecret() {
		v = plan.Labelled(r.Plan, v)
	}
	if field != nil && field.Describe != nil && !v.IsNull() && !v.HasSecret() && !v.IsUnknown() {
		return value.String(field.Describe(v))
	}
	return v
}
