package hot

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// referenceOutput, if a nested template has it, is what get_resource gives.
const referenceOutput = "OS::stack_id"

// nested is a template that was expanded as a resource.
type nested struct {
	*stack
	outputs  value.Value
	failures map[string]error // by output; they count only if the output is used
}

// nest expands t, which is nil if the compiler found it faulty, in place of a resource.
func (x *expansion) nest(d *definition, t *template, key string) instance {
	// A template may nest itself until a condition ends it, which an unknown condition never does.
	if t == nil || slices.Contains(d.in.sampled, t) {
		return x.postpone(d)
	}
	n := &nested{stack: x.newStack(t, x.inner(d, key)), failures: map[string]error{}}
	if n.facade = d; n.sampled != nil {
		n.sampled = append(slices.Clip(n.sampled), t)
	}
	x.place(x.barrier(d, d.address.Start(), d.needs, n.bind(d.properties)))
	members := n.placeResources()

	outputs := make([]value.Entry, len(t.outputs))
	for i, o := range t.outputs {
		outputs[i].Key = o.name
		outputs[i].Value, n.failures[o.name] = n.evaluateOutput(o)
	}
	n.outputs = value.Map(outputs...)

	memory := value.Map()
	if n.outputs.Has(referenceOutput) {
		memory = memory.With(referenceOutput, n.outputs.Get(referenceOutput)) // for removal policies
	}
	x.place(x.barrier(d, d.address, append(members, d.address.Start()), memory))
	return n
}

func (n *nested) reference() value.Value {
	if n.outputs.Has(referenceOutput) && n.failures[referenceOutput] == nil {
		return n.outputs.Get(referenceOutput)
	}
	return n.arn()
}

func (n *nested) arn() value.Value {
	path := ":stacks/" + url.PathEscape(n.identity.Name) + "/" + n.identity.ID
	return value.Concat(value.String("arn:openstack:heat::"), n.world.Project(), value.String(path))
}

func (n *nested) attributes() value.Value { return n.outputs }

func (n *nested) attribute(name string, path []value.Value) (value.Value, error) {
	switch {
	case strings.HasPrefix(name, memberPrefix):
		return memberAttribute(name, path, func(name string) instance { return n.placed[name] })
	case n.failures[name] != nil:
		cause := diag.Split(n.failures[name])[0]
		return unknown, &diag.Error{Message: fmt.Sprintf("output %s fails at %v", name, cause), Unsupported: cause.Unsupported}
	case !n.outputs.Has(name) && name != "show":
		return unknown, fmt.Errorf("%s has no output %q%s", n.template.file, name, n.hint(name, n.outputs.Keys))
	}
	return descend(n.outputs.Get(name), path), nil
}

const memberPrefix = "resource."

// memberAttribute gives resource.NAME, a member's reference, and resource.NAME.ATTRIBUTE.
func memberAttribute(name string, path []value.Value, find func(name string) instance) (value.Value, error) {
	memberName, attribute, dotted := strings.Cut(strings.TrimPrefix(name, memberPrefix), ".")
	member := find(memberName)
	switch {
	case member == nil:
		return unknown, fmt.Errorf("there is no member %q", memberName)
	case dotted:
		return member.attribute(attribute, path)
	case len(path) > 0:
		return attributeAt(member, path)
	}
	return member.reference(), nil
}

// attributeAt reads the attribute that a path starts with.
func attributeAt(member instance, path []value.Value) (value.Value, error) {
	if err := expect(path[0], "the attribute's name", value.KindString); err != nil || path[0].IsUnknown() {
		return unknown, err
	}
	return member.attribute(path[0].Text(), path[1:])
}
