package plugin

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/cloudify/internal/dsl"
)

const libvirtTasks = "cloudify_libvirt."

// object is a kind of thing that the libvirt plugin makes.
type object struct {
	noun, nativeType string
	tasks            []string // those that install may run
	defines          string   // the task that takes a template
	// params holds those that the plugin knows, each with the keys of its items.
	params     map[string][]string
	takesXML   bool
	boots      bool
	fills      bool // it writes into another node's object, and has none of its own
	properties func(t *task, params value.Value) fields
	// learn returns params with what the plugin adds to them once the object exists.
	learn func(t *task, params value.Value, made graph.Outcome) value.Value
}

var objects = map[string]*object{
	"domain_tasks": &domain, "network_tasks": &network, "pool_tasks": &pool, "volume_tasks": &volume, "iso9660_tasks": &iso9660,
}

var templateInputs = []string{"template_resource", "template_content"}

// libvirt runs a task such as "domain_tasks.create". Every task stores its settings, and one places the object.
func (t *task) libvirt(name string) {
	module, function, _ := strings.Cut(name, ".")
	o := objects[module]
	if o == nil || !slices.Contains(o.tasks, function) || !strings.HasPrefix(t.Operation.Name, dsl.Lifecycle) {
		t.refuse(t.Operation.Pos, "the task %s is not supported in %s", t.Operation.Task, t.Operation.Name)
		return
	}
	definer := t.operationWith(module, o.defines)
	t.checkInputs(o, definer)
	params := t.storeSettings(o)

	// A domain is placed where it starts, so that all that comes before in the sequence is done when it boots.
	placer := definer
	if starter := t.operationWith(module, "start"); o.boots && definer != nil && starter != nil {
		placer = starter
	}
	if t.Operation == definer && definer != placer {
		for _, key := range templateInputs {
			if t.Inputs.Has(key) {
				t.set(key, t.Inputs.Get(key))
			}
		}
	}
	if t.Operation == placer {
		t.place(o, module, params)
	}
}

// operationWith returns the first of the node's operations that runs a task, or nil.
func (t *task) operationWith(module, function string) *dsl.Operation {
	for _, name := range []string{"precreate", "create", "configure", "start", "poststart", "prestop", "stop", "delete", "postdelete"} {
		if operation := t.Node.Operations[dsl.Lifecycle+name]; operation != nil && operation.Task == libvirtTasks+module+"."+function {
			return operation
		}
	}
	return nil
}

// checkInputs faults what nothing would read. A template may read any param.
func (t *task) checkInputs(o *object, definer *dsl.Operation) {
	known := []string{"params", "libvirt_auth", "resource_id", "use_external_resource"}
	if t.Operation == definer {
		known = append(known, templateInputs...)
	}
	for _, e := range t.Inputs.Entries() {
		if !slices.Contains(known, e.Key) && !e.Value.IsEmpty() {
			t.faults.Addf(e.Pos, "the input %q has no effect on %s%s", e.Key, t.Operation.Task, diag.Suggest(e.Key, known))
		}
	}
	for _, e := range slices.Concat(t.Properties.Get("params").Entries(), t.Inputs.Get("params").Entries()) {
		if e.Key == "instance_uuid" && !e.Value.IsEmpty() {
			t.refuse(e.Pos, "the param instance_uuid is not supported: Damper knows its own objects by their UUIDs")
		} else if !t.hasTemplate() && !e.Value.IsEmpty() {
			t.checkParam(o, e)
		}
	}
}

func (t *task) checkParam(o *object, param value.Entry) {
	keys, known := o.params[param.Key]
	if !known {
		t.faults.Addf(param.Pos, "a %s has no param %q%s", o.noun, param.Key, diag.Suggest(param.Key, slices.Collect(maps.Keys(o.params))))
	}
	for _, item := range param.Value.Items() {
		for _, e := range item.Entries() {
			if keys != nil && !slices.Contains(keys, e.Key) {
				t.faults.Addf(e.Pos, "an item of %s has no key %q%s", param.Key, e.Key, diag.Suggest(e.Key, keys))
			}
		}
	}
}

// storeSettings sets the runtime properties that every task does, and returns the effective params.
func (t *task) storeSettings(o *object) value.Value {
	params := t.merged("params")
	if !o.fills {
		params = with(params, "name", or(params.Get("name"), value.String(t.InstanceID)))
	}
	t.set("params", params)
	t.set("libvirt_auth", t.setting("libvirt_auth"))

	external, id := get(t.Inputs, "use_external_resource"), get(t.Inputs, "resource_id")
	if !external.IsNull() {
		t.set("use_external_resource", external)
	}
	if !id.IsEmpty() {
		t.set("resource_id", id)
	}
	return params
}

// externalName returns the name of the existing object that the node stands for, or null.
func (t *task) externalName() value.Value {
	external, name := t.setting("use_external_resource"), t.setting("resource_id")
	switch {
	case external.IsUnknown() && !t.mayBeExternal():
		return value.Null
	case external.IsUnknown():
		return unknownFrom(name)
	case isTrue(external) && name.IsEmpty():
		t.faults.Addf(external.Pos(), "use_external_resource needs a resource_id")
		return unknownFrom()
	case isTrue(external):
		return name
	case !name.IsEmpty() && !name.IsUnknown():
		t.refuse(name.Pos(), "resource_id is supported only with use_external_resource; params.name names a new object")
	}
	return value.Null
}

// mayBeExternal reports whether the blueprint says so anywhere. A script that has yet to run is taken not to.
func (t *task) mayBeExternal() bool {
	for _, operation := range t.Node.Operations {
		if isTrue(operation.Inputs.Get("use_external_resource")) {
			return true
		}
	}
	return isTrue(t.Node.Properties.Get("use_external_resource"))
}

func (t *task) place(o *object, module string, params value.Value) {
	node := &graph.Node{Type: o.nativeType, ExternalID: t.externalName()}
	properties := fields{}
	if !node.ExternalID.IsNull() && o.fills {
		t.refuse(t.Operation.Pos, "use_external_resource is not supported for an image, which is written into a volume of this stack")
	} else if node.ExternalID.IsNull() {
		properties = t.nativeProperties(o, params)
	}
	if _, inPool := o.params["pool"]; inPool {
		properties["pool"] = t.required(params, "pool", o.noun)
	}
	properties["uri"] = t.uri()
	if !o.fills && t.operationWith(module, "delete") == nil {
		node.OnDelete = graph.Retain
	}
	node.Properties = properties.value()

	made := t.Place(node)
	if o.learn != nil {
		t.set("params", o.learn(t, params, made))
	}
	if !o.fills {
		t.set("resource_id", or(node.ExternalID, t.attribute(made, "name")))
		t.set("use_external_resource", value.Bool(!node.ExternalID.IsNull()))
	}
}

func (t *task) nativeProperties(o *object, params value.Value) fields {
	var properties fields
	if document := t.document(o, params); document.IsNull() {
		properties = o.properties(t, params)
	} else {
		properties = fields{"xml": document, "name": or(nameIn(document).Conceal(params), get(params, "name"))}
	}
	if o.boots {
		maps.Copy(properties, t.domainPower(params))
	}
	return properties
}

// uri leaves the host to the operator unless the blueprint names one.
func (t *task) uri() value.Value {
	uri := t.runtime("libvirt_auth")
	if declared := t.Node.Properties.Get("libvirt_auth"); declared.Pos() == (diag.Pos{}) && uri.Equal(declared) {
		return value.Null
	}
	return uri
}

func (t *task) required(params value.Value, key, noun string) value.Value {
	if get(params, key).IsEmpty() {
		t.faults.Addf(cmp.Or(t.Inputs.Get("params").Pos(), t.Operation.Pos), "a %s needs the param %s", noun, key)
	}
	return or(get(params, key), unknownFrom())
}

func (t *task) attribute(made graph.Outcome, name string) value.Value {
	v, err := made.Attribute(name)
	if t.faults.Add(err); err != nil {
		return unknownFrom()
	}
	return v
}
