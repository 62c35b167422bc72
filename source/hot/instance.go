package hot

import (
	"errors"
	"fmt"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/internal/load"
)

// definition is a resource or a group's member, with its functions evaluated.
type definition struct {
	in      scope
	name    string
	address graph.Address
	pos     diag.Pos
	file    string // the template that declares it, or its group
	needs   []graph.Address

	typeName, properties, metadata, updatePolicy, externalID value.Value
	retained                                                 bool
	// takesParameters means that a nested template gets the properties as a top one would get its parameters.
	takesParameters bool
}

// instance is a placed resource, nested stack or group, as functions see it.
type instance interface {
	reference() value.Value
	attribute(name string, path []value.Value) (value.Value, error)
	attributes() value.Value
}

// object is a resource that the world knows how to make.
type object struct {
	outcome graph.Outcome
	dynamic bool // its attributes depend on its properties, so Heat does not validate their names
}

func (o object) reference() value.Value  { return o.outcome.Reference() }
func (o object) attributes() value.Value { return o.outcome.Attributes() }

func (o object) attribute(name string, path []value.Value) (value.Value, error) {
	v, err := o.outcome.Attribute(name)
	return descend(v, path), err
}

// undecided stands for a resource whose existence or shape is not known yet, or that is faulty.
type undecided struct{}

func (undecided) reference() value.Value  { return unknown }
func (undecided) attributes() value.Value { return unknown }

func (undecided) attribute(string, []value.Value) (value.Value, error) { return unknown, nil }

// instantiate places a resource as whatever its type turns out to be.
func (x *expansion) instantiate(d *definition) instance {
	if d.typeName.IsUnknown() || x.halted {
		return x.postpone(d)
	}
	target, key, err := x.resolveType(d)
	if x.fault(d.typeName.OrAt(d.pos).Pos(), d.address, err); err != nil || target.IsUnknown() {
		return x.postpone(d)
	}
	typeName := target.Text()
	expand := expanderOf(typeName)
	if expand == nil && !IsTemplateName(typeName) {
		if !d.updatePolicy.IsEmpty() && typeName != "OS::Heat::None" {
			x.fault(d.pos, d.address, diag.Unsupportedf(d.updatePolicy.Pos(), "update_policy is not supported on %s", typeName))
		}
		return x.place(x.node(d, typeName))
	}
	if !d.externalID.IsNull() {
		x.fault(d.pos, d.address, diag.Unsupportedf(d.externalID.Pos(), "external_id is not supported on a group or a nested stack"))
	}
	if d.in.depth >= maxNesting {
		x.halt(d.pos, "stacks and groups are nested deeper than the limit of %d", maxNesting)
		return undecided{}
	}
	if expand != nil {
		return expand(x.newGroup(d, typeName))
	}
	return x.nest(d, x.templates[typeName], key)
}

// resolveType is registry.resolve, and also finds the template that a type names directly.
func (x *expansion) resolveType(d *definition) (target value.Value, key string, err error) {
	name := d.typeName.Text()
	switch {
	case d.typeName.HasSecret():
		return unknown, "", errors.New("a type cannot come from a hidden parameter")
	case !IsTemplateName(name):
		target, key, err = d.in.registry.resolve(name, d.name)
		if strings.HasSuffix(target.Text(), ".yml") {
			err = fmt.Errorf("%s cannot be a type: as in Heat, a nested template's name ends in .yaml or .template", target.Text())
		}
		return target, key, err
	}
	// A definition that came through a parameter names its file relative to where it was written.
	for _, base := range []string{d.typeName.Pos().File, d.file} {
		location, err := load.Locate(base, name)
		if _, read := x.templates[location]; x.templates[base] != nil && (read || err != nil) {
			if err != nil {
				return unknown, "", err
			}
			return value.String(location), "", nil
		}
	}
	return unknown, "", diag.Unsupportedf(diag.Pos{}, "the computed file name %s is not supported; give the file a type in the resource_registry", name)
}

func (x *expansion) node(d *definition, typeName string) *graph.Node {
	node := &graph.Node{
		Address: d.address, Type: typeName, Pos: d.pos, TypePos: d.typeName.OrAt(d.pos).Pos(),
		Properties: d.properties, Metadata: d.metadata, ExternalID: d.externalID, Needs: d.needs,
		Name: d.name, DefaultName: x.physicalName(d.in.identity.Name, d.name, d.address), Stack: d.in.identity,
		Timeout: d.in.timeout,
	}
	if node.Properties.IsNull() {
		node.Properties = value.Map().At(d.pos)
	}
	if typeName == softwareDeploymentType || typeName == structuredDeploymentType {
		node.Member = d.in.member
	}
	if d.retained || d.in.retained {
		node.OnDelete = graph.Retain
	}
	return node
}

func (x *expansion) barrier(d *definition, address graph.Address, needs []graph.Address, memory value.Value) *graph.Node {
	if address == d.address.Start() {
		memory = memory.Merge(x.inheritedIdentity(d.address))
	}
	return &graph.Node{Address: address, Type: graph.Barrier, Pos: d.pos, Properties: memory, Needs: needs, Name: d.name, Stack: d.in.identity}
}

// postpone holds a resource's place, so that nothing recorded there is pruned.
func (x *expansion) postpone(d *definition) instance {
	node := x.barrier(d, d.address, d.needs, value.Map())
	node.Deferred = true
	x.place(node)
	return undecided{}
}

// inner returns the scope inside a nested stack or group. key is the registry's key that led to it.
func (x *expansion) inner(d *definition, key string) scope {
	return scope{
		address:  d.address,
		identity: x.identityOf(d),
		registry: d.in.registry.within(d.name, key),
		depth:    d.in.depth + 1,
		retained: d.retained || d.in.retained,
		sampled:  d.in.sampled,
		timeout:  d.in.timeout,
		member:   d.in.member,
	}
}
