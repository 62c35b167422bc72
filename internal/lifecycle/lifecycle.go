// Package lifecycle is what the blueprint compiler and the provider that runs scripts agree on:
// the words of an operation's properties, and how runtime properties are read and changed.
package lifecycle

import (
	"slices"

	"github.com/damperhq/damper/internal/value"
)

// Operation is the type of the node that stands for one operation of one instance.
const Operation = "Damper::Cloudify::Operation"

// When an operation runs.
const (
	Install   = "install"   // as its node is created
	Uninstall = "uninstall" // as its node is deleted
	// Never is for an uninstall operation that the blueprint has dropped from an instance which stays.
	Never = "never"
)

// Where an operation runs.
const (
	OpsHost = "ops-host"
	SSH     = "ssh"
)

// The functions that may be left in an uninstall operation, since only its run can tell their values.
const (
	GetAttribute = "get_attribute" // takes an instance's ID and then a path
	Concat       = "concat"
)

// Later returns a call that Resolve will evaluate.
func Later(function string, arguments ...value.Value) value.Value {
	return value.Null.With(function, value.List(arguments...))
}

func isCall(v value.Value) bool {
	return v.Len() == 1 && (v.Get(GetAttribute).Kind() == value.KindList || v.Get(Concat).Kind() == value.KindList)
}

// HasCalls reports whether v holds anything for Resolve to do.
func HasCalls(v value.Value) bool {
	return isCall(v) || slices.ContainsFunc(v.Items(), HasCalls) ||
		slices.ContainsFunc(v.Entries(), func(e value.Entry) bool { return HasCalls(e.Value) })
}

// Resolve evaluates the calls that Later made.
func Resolve(v value.Value, attribute func(id string, path []value.Value) value.Value) value.Value {
	called := isCall(v)
	v = v.Transform(func(part value.Value) value.Value { return Resolve(part, attribute) })
	switch arguments := v.Get(GetAttribute).Items(); {
	case !called:
		return v
	case len(arguments) > 0:
		return attribute(arguments[0].Text(), arguments[1:]).At(v.Pos())
	}
	return value.Concat(v.Get(Concat).Items()...).At(v.Pos())
}

// Attribute returns what get_attribute gives: the instance's ID for node_instance_id, else a runtime property, or else the node's property.
func Attribute(id string, runtime value.Value, path []value.Value, property func() value.Value) value.Value {
	if len(path) == 1 && path[0].Text() == "node_instance_id" {
		return value.String(id)
	}
	if found, _ := Dig(runtime, path); !found.IsNull() {
		return found
	}
	return property()
}

// Dig follows a path of keys and indices, and reports whether it leads anywhere. Below an unknown, all is unknown.
func Dig(v value.Value, path []value.Value) (found value.Value, ok bool) {
	for _, step := range path {
		key, index := step.Reveal().PythonText().Text(), int(step.Int())
		if index < 0 {
			index += v.Len()
		}
		switch {
		case v.IsUnknown() || step.IsUnknown():
			return value.Unknown("").DerivedFrom(v), true
		case v.Has(key):
			v = v.Get(key)
		case v.Kind() == value.KindList && step.Kind() == value.KindInt && index >= 0 && index < v.Len():
			v = v.Index(index)
		default:
			return value.Null, false
		}
	}
	return v, true
}
