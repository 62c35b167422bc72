package cloudify

import (
	"path"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/lifecycle"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/cloudify/internal/dsl"
)

// describe returns the node of an operation that runs a script or commands. It holds all that running takes.
func (x *expansion) describe(s step, when string, read *[]*instance) *graph.Node {
	operation, now := s.operation, s.scope(read)
	_, recorded := x.world.Recall(s.address())
	in := *now
	in.later = when == lifecycle.Uninstall

	// An operation that has run is taken to keep the inputs that are not known just now, as while a domain
	// is being repaired. If they turn out otherwise, that is the time to ask whether it may run again.
	inputs := assume(x.evaluateEach(operation.Inputs, &in), recorded.Get("inputs"))
	properties := map[string]any{
		"when": when, "operation": s.name, "task": operation.Task, "runs_on": lifecycle.OpsHost,
		"inputs": inputs, "files": x.resources[operation],
		"max_retries":    x.evaluate(operation.MaxRetries, now),
		"retry_interval": x.evaluate(operation.RetryInterval, now),
		"timeout":        x.evaluate(operation.Timeout, now),
	}
	properties["path"], properties["script"] = x.script(s, inputs)

	compute := s.owner().host
	switch {
	case operation.Plugin != dsl.Script:
		properties["runs_on"] = lifecycle.SSH
		properties["host"], properties["machine"] = x.destination(s, now)
	case operation.Executor == dsl.Central:
	case compute == nil:
		x.faults.Addf(operation.Pos, "%s would run on the machine that contains %s, and no Compute node does; to run it on Damper's own host, set executor: %s",
			s.label(func(target *instance) string { return target.node.Name }), s.owner().node.Name, dsl.Central)
	default:
		agent, _ := x.property(compute, value.Strings("agent_config").Items(), &in)
		properties["runs_on"], properties["agent"] = lifecycle.SSH, overlay(value.Map(), agent)
		properties["host"], properties["machine"] = x.hostOf(compute, now)
	}
	properties["context"] = x.context(s, &in, recorded.Get("context"))

	described := value.Of(properties)
	machine := assume(described.Get("machine"), recorded.Get("machine"))
	if described = described.With("machine", machine); in.later && machine.IsKnown() {
		described = described.With("host", forNow(described.Get("host"), recorded.Get("host")))
	}
	return &graph.Node{Address: s.address(), Type: lifecycle.Operation, Pos: operation.Pos, Name: s.key(), Properties: described}
}

// forNow returns what can be known of v, for an uninstall operation: that is recorded before the things that v waits for are made.
func forNow(v, before value.Value) value.Value { return assume(v, before).WithoutUnknowns() }

// assume returns v with its unknown parts as they are in before, where that has them.
func assume(v, before value.Value) value.Value {
	switch {
	case v.IsKnown() || before.IsNull():
		return v
	case v.IsUnknown():
		return before
	case v.Kind() == value.KindList:
		items := slices.Clone(v.Items())
		for n, item := range items {
			items[n] = assume(item, before.Index(n))
		}
		return value.List(items...).At(v.Pos())
	}
	for _, entry := range v.Entries() {
		if old, had := before.Entry(entry.Key); had && entry.Value.IsUnknown() {
			v = v.With(entry.Key, old.Value)
		} else if !entry.Value.IsKnown() {
			v = v.With(entry.Key, assume(entry.Value, old.Value))
		}
	}
	return v
}

// script returns the path and the text of an operation's script, or else its commands, one a line.
func (x *expansion) script(s step, inputs value.Value) (location, text value.Value) {
	operation := s.operation
	if !operation.Inputs.Has("script_path") || operation.Plugin == dsl.Terminal {
		return value.Null, x.commands(operation, inputs)
	}
	probe := s.scope(nil)
	probe.later = true
	name := x.evaluate(operation.Inputs.Get("script_path"), probe).OrAt(operation.Pos)
	switch {
	case lifecycle.HasCalls(name) || name.HasSecret():
		x.faults.Add(diag.Unsupportedf(name.Pos(), "script_path cannot come from an attribute or a secret, since the plan has to show the script"))
	case name.IsUnknown():
	case name.Kind() != value.KindString:
		x.faults.Addf(name.Pos(), "script_path: expected a path, found %s", name.Kind())
	default:
		content, err := x.blueprint.Resource(name.Text(), name.Pos())
		if x.faults.AddAt(name.Pos(), "", err); err == nil {
			return value.String(path.Clean(name.Text())), value.String(string(content))
		}
		return name, value.Unknown("")
	}
	return value.Unknown(""), value.Unknown("")
}

func (x *expansion) commands(operation *dsl.Operation, inputs value.Value) value.Value {
	commands, calls := inputs.Get("commands"), inputs.Get("calls")
	if commands.IsUnknown() || calls.IsUnknown() {
		return value.Unknown("")
	}
	lines := commands.Items()
	for _, call := range calls.Items() {
		template := x.resources[operation].Get(path.Clean(call.Get("template").Text()))
		choices := []value.Value{call.Get("action"), template, call.Get("template_text")}
		if call.IsUnknown() || lifecycle.HasCalls(call) && call.Len() == 1 && !call.Has("action") {
			lines = append(lines, call)
		} else if n := slices.IndexFunc(choices, func(v value.Value) bool { return !v.IsEmpty() }); n >= 0 {
			lines = append(lines, choices[n])
		}
	}
	var text value.Builder
	for _, line := range lines {
		text.Write(line)
		text.WriteString("\n")
	}
	return text.Value()
}

// destination returns the host that fabric or the terminal logs in to, and what it stands for. Only a
// change in the latter is a reason to run again: a machine is the same after it has got another address.
func (x *expansion) destination(s step, now *scope) (host, machine value.Value) {
	input, keys, subject := "fabric_env", []string{"host_string", "host"}, s.owner()
	terminal := s.operation.Plugin == dsl.Terminal
	if terminal {
		input, keys = "terminal_auth", []string{"ip"}
		if s.link != nil {
			subject = s.link.target // from source_interfaces too
		}
	}
	later := *now
	later.later = true
	named := func(in *scope) value.Value {
		var ofNode value.Value
		if terminal { // fabric reads no property
			ofNode, _ = x.property(subject, value.Strings(input).Items(), in)
		}
		for _, settings := range []value.Value{x.evaluate(s.operation.Inputs.Get(input), in), ofNode} {
			if settings.IsUnknown() || settings.Has(lifecycle.GetAttribute) {
				return settings
			}
			for _, key := range keys {
				if host := settings.Get(key); !host.IsEmpty() {
					return host
				}
			}
			if slices.ContainsFunc(keys, settings.Has) { // an empty input hides the property
				break
			}
		}
		return value.Null
	}
	if machine = named(&later); machine.IsNull() {
		return x.hostOf(subject.host, now)
	}
	if host = named(now); host.Kind() == value.KindList {
		host = host.Index(0)
	}
	return host, machine
}

// hostOf is destination for a Compute instance, which may be nil.
func (x *expansion) hostOf(compute *instance, now *scope) (host, machine value.Value) {
	if compute == nil {
		return value.Null, value.Null
	}
	ip, later := value.Strings("ip").Items(), *now
	later.later = true
	if machine, _ = x.property(compute, ip, &later); machine.IsEmpty() {
		machine = value.String(compute.id)
	}
	return x.attribute(compute, ip, now), machine
}

// context returns what ctx shows to a script, but for what other scripts wrote: that is in the state.
func (x *expansion) context(s step, in *scope, recorded value.Value) value.Value {
	context := value.Of(map[string]any{"blueprint": x.blueprint.File, "instance": s.instance.id})
	subjects := []*instance{s.instance}
	if s.link != nil {
		subjects = append(subjects, s.link.target)
		context = context.With("target", value.String(s.link.target.id)).With("on_target", value.Bool(s.onTarget))
	}
	visible := slices.Concat(subjects, *in.read)
	for _, subject := range subjects {
		for _, l := range subject.links {
			visible = append(visible, l.target)
		}
	}
	var instances []value.Entry
	shown := map[*instance]bool{nil: true}
	for ; len(visible) > 0 && !x.halted; visible = visible[1:] {
		i, read := visible[0], len(*in.read)
		if shown[i] {
			continue
		}
		described := x.show(i, slices.Contains(subjects, i), in)
		if shown[i], visible = true, append(visible, i.host); in.later {
			visible = append(visible, (*in.read)[read:]...)
			described = described.With("runtime", forNow(i.given, recorded.Get("instances").Get(i.id).Get("runtime")))
		}
		instances = append(instances, value.Entry{Key: i.id, Value: described})
	}
	return context.With("instances", value.Map(instances...))
}

func (x *expansion) show(i *instance, withLinks bool, in *scope) value.Value {
	shown := map[string]any{
		"node": i.node.Name, "types": rootFirst(i.node.Types), "anchor": i.address.Start(),
		"properties": x.evaluateEach(i.node.Properties, in.of(i)), "runtime": i.given,
	}
	if i.host != nil {
		shown["host"] = i.host.id
	}
	if withLinks {
		links := make([]any, len(i.links))
		for n, l := range i.links {
			links[n] = map[string]any{"types": rootFirst(l.Types), "target": l.target.id}
		}
		shown["relationships"] = links
	}
	return value.Of(shown)
}

func rootFirst(types dsl.Hierarchy) []string {
	reversed := slices.Clone(types)
	slices.Reverse(reversed)
	return reversed
}
