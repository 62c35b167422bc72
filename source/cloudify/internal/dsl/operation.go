package dsl

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

const scriptTask = "script_runner.tasks.run"

// modules tells a plugin by the Python package of its tasks, so that a copy of its plugin.yaml works too.
var modules = map[string]Plugin{
	"script_runner": Script, "fabric_plugin": Fabric, "cloudify_terminal": Terminal, "cloudify_libvirt": Libvirt, "cloudify_cloudinit": CloudInit,
}

// The operations that install and uninstall run.
var (
	nodeOperations = []string{
		Lifecycle + "precreate", Lifecycle + "create", Lifecycle + "configure", Lifecycle + "start", Lifecycle + "poststart",
		Lifecycle + "prestop", Lifecycle + "stop", Lifecycle + "delete", Lifecycle + "postdelete",
		"cloudify.interfaces.monitoring.start", "cloudify.interfaces.monitoring.stop",
	}
	relationshipOperations = []string{
		RelationshipLifecycle + "preconfigure", RelationshipLifecycle + "postconfigure", RelationshipLifecycle + "establish", RelationshipLifecycle + "unlink",
	}
)

// mapping is an operation as one type or template gives it.
type mapping struct {
	pos            diag.Pos
	implementation string
	schema         schema      // of a type's inputs
	inputs         value.Value // a template's
	settings       value.Value // a map of executor, max_retries, retry_interval and timeout
}

func (m *mapping) disables() bool {
	return m.implementation == "" && m.inputs.Len() == 0 && m.settings.Len() == 0
}

// readPlugins heeds only the executor. The rest of a definition says how to install Python code.
func (r *reader) readPlugins() {
	for _, e := range r.sections["plugins"].Entries() {
		r.is(e, named("plugin", e.Key), value.KindMap)
		r.plugins[e.Key] = cmp.Or(r.readExecutor(e.Value), Central)
	}
}

func (r *reader) readExecutor(parent value.Value) Executor {
	executor := Executor(r.text(parent, "executor"))
	switch executor {
	case "", Central, HostAgent:
		return executor
	case "auto":
		r.refuse(field(parent, "executor").Pos, "the executor auto is not supported; choose %s or %s", Central, HostAgent)
	default:
		r.faults.Addf(field(parent, "executor").Pos, "executor must be %s or %s, not %q", Central, HostAgent, executor)
	}
	return Central
}

// readInterfaces returns the operations under a key, by their full names.
func (r *reader) readInterfaces(parent value.Value, key string, inType bool) map[string]*mapping {
	mappings := map[string]*mapping{}
	for _, group := range r.entries(parent, key) {
		r.is(group, named("interface", group.Key), value.KindMap)
		if !r.spend(group.Value.Len()) {
			break
		}
		for _, e := range group.Value.Entries() {
			mappings[group.Key+"."+e.Key] = r.readMapping(e, inType)
		}
	}
	return mappings
}

func (r *reader) readMapping(e value.Entry, inType bool) *mapping {
	m := &mapping{pos: e.Pos, settings: value.Map()}
	if e.Value.Kind() == value.KindString {
		m.implementation = strings.TrimSpace(e.Value.Text())
		return m
	}
	r.fields(e, named("operation", e.Key), "implementation", "inputs", "executor", "max_retries", "retry_interval", "timeout", "timeout_recoverable")
	m.implementation = strings.TrimSpace(r.text(e.Value, "implementation"))
	if inType {
		m.schema = r.readSchema(r.entries(e.Value, "inputs"), nil)
	} else {
		m.inputs = r.child(e.Value, "inputs", value.KindMap)
	}
	if executor := r.readExecutor(e.Value); executor != "" {
		m.settings = m.settings.With("executor", value.String(string(executor)))
	}
	if r.flag(e.Value, "timeout_recoverable", false) {
		r.refuse(field(e.Value, "timeout_recoverable").Pos, "timeout_recoverable is not supported")
	}
	for key, least := range map[string]float64{"max_retries": -1, "retry_interval": 0, "timeout": 0} {
		r.since(1, e.Value, key)
		switch n := e.Value.Get(key); {
		case n.IsNull():
		case n.Float() >= least && (n.Kind() == value.KindInt || n.Kind() == value.KindFloat && key != "max_retries"):
			m.settings = m.settings.With(key, n)
		default:
			r.faults.Addf(field(e.Value, key).Pos, "%s must be a number from %v up, not %s", key, least, n)
		}
	}
	return m
}

// operationsOf merges the operations under a key of a template with those of its type.
func (r *reader) operationsOf(t *entityType, template value.Entry, key string, run []string) Operations {
	inherited, own := t.interfaces[key], r.readInterfaces(template.Value, key, false)
	operations := Operations{}
	if !r.spend(len(inherited)) {
		return operations
	}
	for _, name := range run {
		if operation := r.mergeOperation(name, inherited[name], own[name], template.Pos, t.open); operation != nil {
			operations[name] = operation
		}
	}
	for _, mappings := range []map[string]*mapping{inherited, own} {
		for _, name := range keysOf(mappings)() {
			if m := mappings[name]; !slices.Contains(run, name) && !m.disables() && !r.vendored[m.pos.File] {
				r.warnOfIdle(name, m.pos, run)
			}
		}
	}
	return operations
}

func (r *reader) warnOfIdle(name string, pos diag.Pos, run []string) {
	if slices.ContainsFunc(r.Warnings, func(w *diag.Error) bool { return w.Pos == pos }) || len(r.Warnings) >= mostHints {
		return
	}
	near := slices.DeleteFunc(slices.Clone(run), func(other string) bool { return diag.Distance(other, name[:min(len(name), longestPath)]) > 2 })
	r.Warnings.Addf(pos, "operation %s never runs: it is no part of install or uninstall%s", name, diag.Suggest(name, near))
}

// mergeOperation returns nil for one with no implementation. A template that changes the implementation inherits nothing.
func (r *reader) mergeOperation(name string, inherited, own *mapping, pos diag.Pos, openType bool) *Operation {
	if own != nil && own.disables() || own == nil && inherited == nil {
		return nil
	}
	own = cmp.Or(own, &mapping{})
	if inherited == nil || own.implementation != "" && own.implementation != inherited.implementation {
		inherited = &mapping{implementation: own.implementation}
	}
	pos = cmp.Or(own.pos, inherited.pos, pos)
	if inherited.implementation == "" {
		if own.pos != (diag.Pos{}) && !openType {
			r.Warnings.Addf(pos, "operation %s never runs: it has no implementation", name)
		}
		return nil
	}
	settings := inherited.settings.Merge(own.settings)
	operation := &Operation{
		Name: name, Pos: pos, Executor: Executor(settings.Get("executor").Text()),
		Inputs:     r.fill(own.inputs.OrAt(pos), value.Null, inherited.schema, place{pos: pos, owner: "operation " + name, open: true}),
		MaxRetries: settings.Get("max_retries"), RetryInterval: settings.Get("retry_interval"), Timeout: settings.Get("timeout"),
	}
	r.implement(operation, inherited.implementation)
	return operation
}

// implement sets the plugin and the task, from "plugin.module.function" or the name of a script.
func (r *reader) implement(operation *Operation, implementation string) {
	plugin, task := r.splitTask(implementation)
	module, _, _ := strings.Cut(task, ".")
	switch first, _, _ := strings.Cut(implementation, "."); {
	case plugin != "" && modules[module] != "":
		operation.Plugin, operation.Task = modules[module], task
	case plugin != "" || r.Incomplete && looksLikeTask(implementation):
		operation.Plugin, operation.Task = Foreign, task
		r.refuse(operation.Pos, "the task %s is not supported", implementation)
	case strings.Contains(implementation, "\n"):
		operation.Plugin = Foreign
		r.refuse(operation.Pos, "a script in place of an implementation is not supported; move it to a file")
	case looksLikeTask(implementation) && !r.isFile(path.Join(path.Dir(r.File), implementation)):
		operation.Plugin = Foreign
		r.faults.Addf(operation.Pos, "%s is not a file, and there is no plugin %q%s", implementation, first,
			cmp.Or(importHint("plugins", first), r.hint(first, keysOf(r.plugins))))
	default:
		if given, set := operation.Inputs.Entry("script_path"); set {
			r.faults.Addf(cmp.Or(given.Pos, operation.Pos), "script_path cannot be an input where the implementation names the script")
		}
		plugin, operation.Plugin, operation.Task = "script", Script, scriptTask
		operation.Inputs = operation.Inputs.Merge(value.Map(value.Entry{Key: "script_path", Value: value.String(implementation).At(operation.Pos), Pos: operation.Pos}))
	}
	operation.Executor = cmp.Or(operation.Executor, r.plugins[plugin], HostAgent)
}

// splitTask returns no plugin for the name of a script, even one such as "fabric.sh".
func (r *reader) splitTask(implementation string) (plugin, task string) {
	for i, c := range implementation[:min(len(implementation), longestPath)] {
		if c == '.' && r.plugins[implementation[:i]] != "" && strings.Contains(implementation[i+1:], ".") {
			return implementation[:i], implementation[i+1:]
		}
	}
	return "", implementation
}

func looksLikeTask(implementation string) bool {
	return strings.Count(implementation, ".") >= 2 && !strings.ContainsAny(implementation, "/ \n") &&
		!slices.Contains([]string{".sh", ".py"}, path.Ext(implementation))
}
