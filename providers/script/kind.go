package script

import (
	"errors"
	"regexp"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/lifecycle"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/script/internal/runner"
)

var tasks = []runner.Task{runner.Script, runner.FabricScript, runner.FabricCommands, runner.Terminal}

// causes are the fields whose update runs an install operation again.
var causes = []string{"task", "runs_on", "machine", "path", "script", "inputs", "files", "follows"}

var operationKind = &providers.Kind{
	Type: lifecycle.Operation,
	Doc:  "One operation of a blueprint, on one instance; see [Scripts](scripts.md). A template cannot name this type.",
	Fields: []providers.Field{
		{
			Name: "when", Required: true, Allowed: []string{lifecycle.Install, lifecycle.Uninstall, lifecycle.Never}, Cost: providers.Update, Reviewed: true,
			Doc: "Whether it runs as it is created or as it is deleted.",
		},
		{Name: "operation", Required: true, Cost: providers.Free, Doc: "Its interface and name."},
		{Name: "task", CostOf: cause("task", alike), Doc: "The plugin's function."},
		{Name: "runs_on", Allowed: []string{lifecycle.OpsHost, lifecycle.SSH}, CostOf: cause("runs_on", alike), Reviewed: true, Doc: "Where it runs."},
		{Name: "host", Type: providers.Any, Cost: providers.Free, Reviewed: true, Doc: "The address that it logs in to."},
		{Name: "machine", Type: providers.Any, CostOf: cause("machine", value.Value.Equal), Doc: "What `host` stands for: an address, an instance or an attribute."},
		{Name: "path", CostOf: cause("path", alike), Reviewed: true, Doc: "The script's path in the blueprint."},
		{Name: "script", CostOf: cause("script", alike), Reviewed: true, Doc: "The script's text, or the commands, one a line."},
		{Name: "inputs", Type: providers.Map, CostOf: cause("inputs", alikeInputs), Reviewed: true, Doc: "The operation's inputs."},
		{Name: "files", Type: providers.Map, CostOf: cause("files", alike), Doc: "The other files that it may read, by path."},
		{Name: "follows", Type: providers.Map, CostOf: cause("follows", sameRuns), Doc: "The runs of the operations after which it runs again."},
		{Name: "agent", Type: providers.Map, Cost: providers.Free, Doc: "The `agent_config` of the machine."},
		{Name: "max_retries", Type: providers.Integer, Cost: providers.Free, Clean: atLeast(-1), Doc: "How many attempts may follow the first."},
		{Name: "retry_interval", Type: providers.Number, Cost: providers.Free, Clean: atLeast(0), Doc: "The seconds between attempts."},
		{Name: "timeout", Type: providers.Number, Cost: providers.Free, Clean: atLeast(0), Doc: "The seconds that one attempt may take."},
		{
			Name: "context", Type: providers.Map, Cost: providers.Free, Doc: "The instances that `ctx` shows.",
			Describe: func(context value.Value) string { return value.Strings(context.Get("instances").Keys()...).String() },
		},
	},
	Attributes: []providers.Attribute{
		{Name: "run", Follows: causes, Doc: "A name for its latest run."},
		{Name: "wrote", Follows: causes, Doc: "What it changed in the runtime properties, by instance."},
		{Name: "patches", Follows: causes, Doc: "What all scripts have changed in them, by instance."},
	},
	DataOf: func(properties value.Value) providers.Data {
		if when(properties) == lifecycle.Uninstall {
			return providers.Disposable
		}
		return providers.NoData
	},
	OwnTimeout: true,
	Prepare:    prepare,
}

func when(properties value.Value) string { return properties.Get("when").Text() }

func prepare(node *graph.Node) (value.Value, error) {
	p := hideCredentials(node.Properties)
	task := runner.Task(p.Get("task").Text())
	switch {
	case !node.Generated:
		return p, diag.Errorf(node.TypePos, "%s stands for a blueprint's operations, and a template cannot name it", lifecycle.Operation)
	case when(p) == lifecycle.Never:
		return p, nil
	case !slices.Contains(tasks, task):
		return p, diag.Unsupportedf(node.Pos, "task %s is not supported", task)
	}
	return p, runner.Check(settingsOf(p))
}

// settingsOf returns what can be known before a run of all that configures it.
func settingsOf(p value.Value) (task runner.Task, inputs, node, agent value.Value) {
	task = runner.Task(p.Get("task").Text())
	context := p.Get("context")
	subject := context.Get("instance")
	if context.Has("target") && (context.Get("on_target").Bool() || task == runner.Terminal) {
		subject = context.Get("target")
	}
	resolve := resolver(p, func(string, []value.Value) value.Value { return value.Unknown("") })
	properties := context.Get("instances").Get(subject.Text()).Get("properties")
	return task, p.Get("inputs").Transform(resolve), properties.Transform(resolve), resolve(p.Get("agent"))
}

var (
	logins      = []string{"agent", "agent_config", "fabric_env", "terminal_auth"}
	credentials = []string{"password", "sudo_password", "key", "key_content"}
	// YAML reads a password of digits as a number.
	spellable = []value.Kind{value.KindString, value.KindInt, value.KindFloat}
)

// hideCredentials marks what an operation logs in with as secret, since blueprints often take it as a plain input.
func hideCredentials(v value.Value) value.Value {
	for _, name := range logins {
		for _, key := range credentials {
			if login := v.Get(name); slices.Contains(spellable, login.Get(key).Kind()) {
				v = v.With(name, login.With(key, login.Get(key).Secret()))
			}
		}
	}
	return v.Transform(hideCredentials)
}

// resolver evaluates the calls that an uninstall operation holds. In any other, what looks like one is data.
func resolver(p value.Value, attribute func(id string, path []value.Value) value.Value) func(value.Value) value.Value {
	return func(v value.Value) value.Value {
		if when(p) != lifecycle.Uninstall {
			return v
		}
		return lifecycle.Resolve(v, attribute)
	}
}

func atLeast(least float64) func(value.Value) (value.Value, error) {
	return func(v value.Value) (value.Value, error) {
		if v.Float() < least {
			return v, errors.New("it is too small")
		}
		return v, nil
	}
}

// cause returns the cost of a field that an operation runs with. To run again may overwrite what the first run made.
func cause(field string, same func(a, b value.Value) bool) func(have, want value.Value) providers.Cost {
	return func(have, want value.Value) providers.Cost {
		switch {
		case same(have.Get(field), want.Get(field)):
			return providers.Free
		case when(want) != lifecycle.Install:
			return providers.Update
		}
		return providers.Rebuild
	}
}

// masks matches a secret of any number of lines.
var masks = regexp.MustCompile(`(` + regexp.QuoteMeta(value.Mask) + `\s*)+`)

// alike reports whether two values differ in nothing but their secrets, which may be rotated.
func alike(a, b value.Value) bool {
	switch {
	case a.Equal(b), a.IsSecret() && b.IsSecret():
		return true
	case a.Kind() != b.Kind() || !a.HasSecret() || !b.HasSecret():
		return false
	case a.Kind() == value.KindString:
		return masks.ReplaceAllString(a.Text(), value.Mask) == masks.ReplaceAllString(b.Text(), value.Mask)
	case a.Kind() == value.KindList:
		return slices.EqualFunc(a.Items(), b.Items(), alike)
	}
	differs := func(e value.Entry) bool { return !b.Has(e.Key) || !alike(e.Value, b.Get(e.Key)) }
	return a.Kind() == value.KindMap && a.Len() == b.Len() && !slices.ContainsFunc(a.Entries(), differs)
}

// alikeInputs leaves out how the operation logs in. Where it does is the field machine.
func alikeInputs(a, b value.Value) bool {
	return !b.IsUnknown() && alike(a.Without("fabric_env", "terminal_auth"), b.Without("fabric_env", "terminal_auth"))
}

// sameRuns does not count an operation that has come or gone, as a relationship's does when its target scales.
func sameRuns(a, b value.Value) bool {
	return !slices.ContainsFunc(a.Entries(), func(e value.Entry) bool { return b.Has(e.Key) && !e.Value.Equal(b.Get(e.Key)) })
}
