package local

import (
	"net/http"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// describeJob returns a job in the form that the guest's heat-config script reads.
func describeJob(deployment providers.Instance, job *state.Job, answerURL value.Value) (value.Value, error) {
	p := deployment.Properties
	source, all := p.Get("config"), inputs(deployment, job, answerURL)
	config, err := fillInputs(p, all)
	return value.Of(map[string]any{
		"id":            job.ID,
		"name":          firstOf(p.Get("name"), source.Get("name"), value.String(deployment.Stack.Name+"-"+deployment.Name)),
		"group":         firstOf(source.Get("group"), value.String(ungrouped)),
		"config":        config,
		"options":       firstOf(source.Get("options"), value.Map()),
		"inputs":        all,
		"outputs":       source.Get("outputs").Items(),
		"creation_time": job.Started.UTC().Format(time.RFC3339),
	}), err
}

// firstOf returns the first choice that is not empty, or else the last.
func firstOf(choices ...value.Value) value.Value {
	for len(choices) > 1 && choices[0].IsEmpty() {
		choices = choices[1:]
	}
	return choices[0]
}

// ownInputs returns the inputs that the template gives: those that the config declares, then the rest.
func ownInputs(properties value.Value) []value.Value {
	var all []value.Value
	given, declared := properties.Get("input_values"), map[string]bool{}
	for _, input := range properties.Get("config").Get("inputs").Items() {
		name := plain(input, "name")
		v := part(given, name)
		if !given.IsUnknown() && !given.Has(name) {
			v = input.Get("default")
		}
		all, declared[name] = append(all, input.With("value", v)), true
	}
	for _, entry := range given.Entries() {
		if !declared[entry.Key] {
			all = append(all, newInput(entry.Key, entry.Value))
		}
	}
	return all
}

// inputs adds those that tell the guest about the job. Given a URL and a verb, it answers
// there whatever the transport is called, so no transport needs Keystone or Zaqar.
func inputs(deployment providers.Instance, job *state.Job, answerURL value.Value) []value.Value {
	p := deployment.Properties
	all := append(ownInputs(p),
		newInput("deploy_server_id", p.Get("server")),
		newInput("deploy_action", job.Action),
		newInput("deploy_stack_id", deployment.Stack.Name+"/"+deployment.Stack.ID),
		newInput("deploy_resource_name", deployment.Name),
		newInput("deploy_signal_transport", p.Get("signal_transport")),
	)
	if plain(p, "signal_transport") == noSignal {
		return all
	}
	verb := http.MethodPut // heat-config-notify retries a PUT that meets a server error
	if plain(p, "signal_transport") == cfnSignal {
		verb = http.MethodPost
	}
	return append(all, newInput("deploy_signal_id", answerURL), newInput("deploy_signal_verb", verb))
}

func newInput(name string, v any) value.Value {
	return value.Of(map[string]any{"name": name, "type": "String", "value": v})
}

// fillInputs returns the text or map of a deployment's config. A StructuredDeployment,
// which alone has an input_key, gets each {get_input: name} replaced.
func fillInputs(properties value.Value, inputs []value.Value) (value.Value, error) {
	config := properties.Get("config").Get("config")
	if !properties.Has("input_key") {
		return firstOf(config, value.String("")), nil
	}
	values := make(map[string]value.Value, len(inputs))
	for _, input := range inputs {
		values[plain(input, "name")] = input.Get("value")
	}
	key, strict := plain(properties, "input_key"), plain(properties, "input_values_validate") == "STRICT"

	var faults diag.List
	var fill func(value.Value) value.Value
	fill = func(v value.Value) value.Value {
		name := v.Get(key)
		if v.Len() != 1 || name.Kind() != value.KindString {
			return v.Transform(fill)
		}
		found, ok := values[name.Reveal().Text()]
		if !ok && strict {
			faults.Addf(name.Pos(), "the config asks for input %s, which the deployment does not have", name)
		}
		return found
	}
	return firstOf(fill(config), value.Map()), faults.Err()
}
