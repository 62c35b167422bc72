package local

import (
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var (
	softwareDeploymentKind = deploymentKind("OS::Heat::SoftwareDeployment",
		"Runs a config on a server. The config's outputs become attributes.")

	structuredDeploymentKind = deploymentKind("OS::Heat::StructuredDeployment",
		"A SoftwareDeployment that fills its inputs into a StructuredConfig.",
		providers.Field{Name: "input_key", Default: "get_input", Doc: "The function that stands for an input in the config."},
		providers.Field{Name: "input_values_validate", Default: "LAX", Allowed: []string{"LAX", "STRICT"}, Doc: "STRICT refuses an input that is not defined."},
	)
)

func deploymentKind(name, doc string, more ...providers.Field) *providers.Kind {
	rerun := []string{"config", "input_values", "actions", "name", providers.BootsField}
	return &providers.Kind{
		Type:       name,
		Doc:        doc,
		OwnTimeout: true,
		Fields: append([]providers.Field{
			{Name: "server", Required: true, Doc: "A server with user_data_format SOFTWARE_CONFIG."},
			{Name: "config", Embeds: true, Cost: providers.Update, CostOf: costOfInputs, Doc: "A config resource."},
			{Name: "input_values", Type: providers.Map, Cost: providers.Update, CostOf: costOfInputs, Doc: "Values for the config's inputs."},
			{
				Name: "actions", Type: providers.List, Item: &providers.Field{Allowed: allActions}, Default: []string{actionCreate, actionUpdate},
				Unordered: true, Cost: providers.Update, Doc: "When the config runs.",
			},
			{Name: "name", Cost: providers.Update, Doc: "A server runs its pending jobs in the order of their names."},
			{
				Name: "signal_transport", Default: cfnSignal, Allowed: []string{cfnSignal, tempURLSignal, heatSignal, zaqarSignal, noSignal},
				Doc: "With NO_SIGNAL nothing waits. Under any other the guest answers at Damper's URL.",
			},
			{
				Name: providers.BootsField, Type: providers.List, Internal: true, Cost: providers.Update, CostOf: costOfBoots,
				Doc: "Within a rolling update, when its server first booted. A rebuilt server gets the job again.",
			},
		}, more...),
		Attributes: []providers.Attribute{
			{Name: guest.Stdout, Follows: rerun, Doc: "What the latest run printed."},
			{Name: guest.Stderr, Follows: rerun, Doc: "What it printed as errors."},
			{Name: guest.StatusCode, Follows: rerun, Doc: "Its exit status."},
			heatsRow,
		},
		Prepare:     prepareDeployment,
		Declares:    declaresOutput,
		AwaitsGuest: func(value.Value) bool { return true }, // even NO_SIGNAL is delivered by polling
	}
}

func prepareDeployment(node *graph.Node) (value.Value, error) {
	p := node.Properties
	if config := p.Get("config"); config.Kind() == value.KindString && !config.IsEmpty() {
		return p, diag.Errorf(config.Pos(), "config %s is not a config resource of this stack; use get_resource", config)
	}
	if !value.List(part(p, "config").Get("inputs"), p.Get("input_key")).IsKnown() || p.Get("input_values").IsUnknown() {
		return p, nil
	}
	_, err := fillInputs(p, inputs(providers.Instance{Properties: p}, &state.Job{}, value.Null))
	return p, err
}

// declaresOutput reports whether the deployment's config has an output, or may turn out to.
func declaresOutput(properties value.Value, name string) bool {
	outputs := part(part(properties, "config"), "outputs")
	return outputs.IsUnknown() || slices.ContainsFunc(outputs.Items(), func(output value.Value) bool {
		return part(output, "name").IsUnknown() || plain(output, "name") == name
	})
}

// costOfBoots runs nothing for a group that only gains or loses its update policy.
func costOfBoots(have, want value.Value) providers.Cost {
	if have.Get(providers.BootsField).IsEmpty() || want.Get(providers.BootsField).IsEmpty() {
		return providers.Free
	}
	return providers.Update
}

func costOfInputs(have, want value.Value) providers.Cost {
	before := map[string]value.Value{}
	for _, input := range ownInputs(have) {
		before[plain(input, "name")] = input.Get("value")
	}
	for _, input := range ownInputs(want) {
		if old, ok := before[plain(input, "name")]; ok && input.Get("replace_on_change").Bool() && !old.Equal(input.Get("value")) {
			return providers.Replace
		}
	}
	return providers.Update
}

// runsOn reports whether a deployment has a job for an action. A component decides that itself.
func runsOn(properties value.Value, action string) bool {
	config := properties.Get("config")
	if plain(config, "group") != componentGroup {
		return contains(properties.Get("actions"), action)
	}
	return slices.ContainsFunc(config.Get("config").Get("configs").Items(), func(each value.Value) bool {
		return contains(each.Get("actions"), action)
	})
}
