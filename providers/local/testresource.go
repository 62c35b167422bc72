package local

import (
	"context"
	"slices"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

const probesHeat = "it puts load on Heat's own engine"

var testResourceKind = &providers.Kind{
	Type: "OS::Heat::TestResource",
	Doc:  "Stores a string, and is slow or fails on request.",
	Fields: []providers.Field{
		{Name: "value", Default: "test_string", Cost: providers.Update, CostOf: costOfTestValue, Doc: "The string."},
		{Name: "update_replace", Type: providers.Boolean, Default: false, Cost: providers.Update, Doc: "A new value replaces the resource."},
		{Name: "update_replace_value", Doc: "A change replaces the resource."},
		{Name: "fail", Type: providers.Boolean, Default: false, Cost: providers.Update, Doc: "Creating it, or changing its value, fails."},
		{Name: "wait_secs", Type: providers.Number, Default: 0, Cost: providers.Update, Doc: "Seconds that each action takes; -1 is for ever."},
		{Name: "action_wait_secs", Type: providers.Map, Cost: providers.Update, Doc: "wait_secs for single actions.", Fields: []providers.Field{
			{Name: "create", Type: providers.Number, Doc: "Seconds to create."},
			{Name: "update", Type: providers.Number, Doc: "Seconds to change the value."},
			{Name: "delete", Type: providers.Number, Doc: "Seconds to delete."},
		}},
		{Name: "attr_wait_secs", Type: providers.Number, Default: 0, Unsupported: probesHeat},
		{Name: "constraint_prop_secs", Type: providers.Number, Default: 0, Unsupported: probesHeat},
		{Name: "client_name", Unsupported: probesHeat},
		{Name: "entity_name", Unsupported: probesHeat},
	},
	Attributes: []providers.Attribute{{Name: "output", Follows: []string{"value"}, Doc: "The string."}},
}

func costOfTestValue(_, want value.Value) providers.Cost {
	if replace := want.Get("update_replace"); replace.Bool() || replace.IsUnknown() {
		return providers.Replace
	}
	return providers.Update
}

type testResource struct{ recorded }

func (testResource) Create(_ context.Context, want providers.Instance) (providers.Receipt, error) {
	result := receipt(want)
	result.Private = beginTest(want.Properties, "create")
	return result, nil
}

func (testResource) Update(_ context.Context, _, want providers.Instance, changed []string) (providers.Receipt, error) {
	if !slices.Contains(changed, "value") {
		return providers.Receipt{}, nil
	}
	return providers.Receipt{Private: beginTest(want.Properties, "update")}, nil
}

func (testResource) Read(_ context.Context, have providers.Instance, _ providers.Freshness) (providers.Object, error) {
	seconds, since := have.Private.Get("seconds").Float(), started(have)
	if have.Deleting {
		seconds, since = testSeconds(have.Properties, "delete").Float(), have.Since
	}
	switch {
	case seconds < 0 || !passed(seconds, since):
		return providers.Object{Status: providers.Busy, Note: "waiting, as wait_secs asks"}, nil
	case have.Deleting:
		return providers.Object{}, providers.ErrGone
	case have.Private.Get("fail").Bool():
		return providers.Object{Status: providers.Failed, Note: "its property fail is true"}, nil
	}
	return ready(map[string]any{"output": have.Properties.Get("value")}), nil
}

func beginTest(properties value.Value, action string) value.Value {
	return startNow(map[string]any{"seconds": testSeconds(properties, action), "fail": properties.Get("fail")})
}

func testSeconds(properties value.Value, action string) value.Value {
	if seconds := properties.Get("action_wait_secs").Get(action); !seconds.IsNull() {
		return seconds
	}
	return properties.Get("wait_secs")
}
