package script

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/lifecycle"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/script/internal/runner"
)

const (
	computeType = "cloudify.nodes.Compute"
	// maxWritten bounds what scripts keep with one instance.
	maxWritten = 4 << 20
)

// subjects returns the IDs of an operation's instance and, for a relationship's, of the target.
func subjects(properties value.Value) []string {
	context := properties.Get("context")
	return slices.DeleteFunc([]string{context.Get("instance").Text(), context.Get("target").Text()}, func(id string) bool { return id == "" })
}

func instanceKey(operation providers.Instance, id string) string {
	return operation.Stack.ID + "/" + id
}

// view is the instances of an operation's context, with what scripts have written, as one attempt finds them.
type view struct {
	operation providers.Instance
	described value.Value
	instances map[string]*runner.Instance
	// machines holds the Compute instances that the stack made, by address, and pins their host keys.
	machines, pins map[string]string
}

func look(ctx context.Context, store *state.Store, operation providers.Instance) (*view, error) {
	v := &view{
		operation: operation, described: operation.Properties.Get("context").Get("instances"),
		instances: map[string]*runner.Instance{}, machines: map[string]string{}, pins: map[string]string{},
	}
	for _, entry := range v.described.Entries() {
		kept, err := store.NodeInstance(ctx, instanceKey(operation, entry.Key))
		if err != nil {
			return nil, err
		}
		described := entry.Value
		instance := &runner.Instance{
			ID: entry.Key, Node: described.Get("node").Text(), Types: texts(described.Get("types")), Properties: described.Get("properties"),
			Runtime: lifecycle.Apply(value.Map().Merge(described.Get("runtime")), value.Value(kept.Patch)),
		}
		v.instances[entry.Key] = instance
		if address := instance.Runtime.Get("ip").Reveal().Text(); address != "" && slices.Contains(instance.Types, computeType) {
			v.machines[address], v.pins[address] = entry.Key, kept.HostKey
		}
	}
	for _, id := range v.described.Keys() {
		v.instances[id].Properties = v.instances[id].Properties.Transform(resolver(operation.Properties, v.attribute))
	}
	for id, instance := range v.instances {
		described := v.described.Get(id)
		instance.HostIP = v.attribute(described.Get("host").Text(), value.Strings("ip").Items()).Reveal().Text()
		for _, r := range described.Get("relationships").Items() {
			instance.Relationships = append(instance.Relationships, runner.Relationship{Types: texts(r.Get("types")), Target: v.instances[r.Get("target").Text()]})
		}
	}
	return v, nil
}

func texts(list value.Value) []string {
	var all []string
	for _, item := range list.Items() {
		all = append(all, item.Text())
	}
	return all
}

func (v *view) attribute(id string, at []value.Value) value.Value {
	instance := v.instances[id]
	if instance == nil {
		return value.Null
	}
	return lifecycle.Attribute(id, instance.Runtime, at, func() value.Value {
		if found, _ := lifecycle.Dig(instance.Properties, at); !lifecycle.HasCalls(found) {
			return found
		}
		return value.Null
	})
}

// masker knows every secret that the attempt can come by through Damper.
func (v *view) masker() *value.Masker {
	visible := []value.Value{v.operation.Properties}
	for _, instance := range v.instances {
		visible = append(visible, instance.Runtime)
	}
	return value.NewMasker(visible...)
}

func (v *view) job() runner.Job {
	p := v.operation.Properties
	context := p.Get("context")
	job := runner.Job{
		Task: runner.Task(p.Get("task").Text()), Operation: p.Get("operation").Text(), Read: v.read, Pins: v.pins,
		Deployment: v.operation.Stack.Name, Blueprint: context.Get("blueprint").Text(), OnTarget: context.Get("on_target").Bool(),
	}
	resolve := resolver(p, v.attribute)
	job.Inputs, job.Agent = p.Get("inputs").Transform(resolve), resolve(p.Get("agent"))
	if own := v.instances[context.Get("instance").Text()]; context.Has("target") {
		job.Source, job.Target = own, v.instances[context.Get("target").Text()]
	} else {
		job.Instance = own
	}
	return job
}

func (v *view) read(name string) ([]byte, error) {
	p := v.operation.Properties
	content, ok := p.Get("files").Entry(path.Clean(name))
	switch {
	case path.Clean(name) == p.Get("path").Text():
		content.Value = p.Get("script")
	case !ok:
		return nil, fmt.Errorf("the operation has no file %s; it has those whose path or folder is written out in its script, its inputs or its node's properties", name)
	}
	return []byte(content.Value.Reveal().Text()), nil
}

// keep stores what an attempt has changed, with the secrets that it copied marked as such.
func (v *view) keep(ctx context.Context, store *state.Store, operation string, result runner.Result, masker *value.Masker) error {
	var faults []error
	change := func(id string, edit func(*state.NodeInstance)) {
		anchor := graph.Address(v.described.Get(id).Get("anchor").Text())
		faults = append(faults, store.ChangeNodeInstance(ctx, v.operation.Stack.Name, instanceKey(v.operation, id), anchor, edit))
	}
	for id, after := range result.Runtime {
		edits := lifecycle.Diff(v.instances[id].Runtime, after).Transform(func(edit value.Value) value.Value {
			if !edit.Has("value") {
				return edit
			}
			return edit.With("value", masker.Mark(edit.Get("value")))
		})
		if edits.Len() == 0 {
			continue
		}
		change(id, func(kept *state.NodeInstance) {
			patch := lifecycle.Then(value.Value(kept.Patch), edits)
			if patch.Weight(maxWritten) > maxWritten {
				faults = append(faults, fmt.Errorf("the runtime properties of %s are larger than the limit of %d MiB", id, maxWritten>>20))
				return
			}
			kept.Patch, kept.Wrote[operation] = value.Stored(patch), value.Stored(lifecycle.Then(value.Value(kept.Wrote[operation]), edits))
		})
	}
	for address, key := range result.Pins {
		if id, ok := v.machines[address]; ok {
			change(id, func(kept *state.NodeInstance) { kept.HostKey = key })
		}
	}
	return errors.Join(faults...)
}
