package hot

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// scope is what a stack or a group hands down to the resources in it.
type scope struct {
	address  graph.Address // empty at the top
	identity graph.Identity
	registry registry
	depth    int
	retained bool
	timeout  time.Duration
	member   graph.Address // the innermost one of a rolling update that this lies in
	// sampled holds the templates entered on the way here since it became unknown whether all this will exist.
	// It is nil in a part of the stack that is certain.
	sampled []*template
}

// stack is a template being expanded, at the top or nested.
type stack struct {
	*expansion
	scope
	template *template
	facade   *definition // the resource that a nested stack implements

	parameters map[string]value.Value
	verdicts   map[string]value.Value
	placed     map[string]instance // nil for a resource whose condition is false
	begun      map[string]bool
	trail      []string // the resources being evaluated, each waiting for the next
}

func (x *expansion) newStack(t *template, in scope) *stack {
	return &stack{
		expansion: x, scope: in, template: t,
		parameters: make(map[string]value.Value, len(t.parameters)), verdicts: map[string]value.Value{},
		placed: make(map[string]instance, len(t.resources)), begun: make(map[string]bool, len(t.resources)),
	}
}

func (s *stack) addressOf(name string) graph.Address {
	if s.address == "" {
		return graph.Address(name)
	}
	return s.address.Start() + graph.Address(name)
}

// placeResources returns the addresses of the resources that exist.
func (s *stack) placeResources() (addresses []graph.Address) {
	for _, name := range s.template.resourceNames {
		if !s.begun[name] {
			s.placeResource(s.template.resources[name])
		}
		if s.placed[name] != nil {
			addresses = append(addresses, s.addressOf(name))
		}
	}
	return addresses
}

// placeResource evaluates a resource, which first places all that it refers to.
func (s *stack) placeResource(r *resource) (placed instance) {
	s.begun[r.name], s.trail = true, append(s.trail, r.name)
	defer func() { s.placed[r.name], s.trail = placed, s.trail[:len(s.trail)-1] }()

	e := &evaluation{stack: s}
	d := &definition{in: s.scope, name: r.name, address: s.addressOf(r.name), pos: r.pos, file: s.template.file, typeName: r.typeName}
	verdict := e.holds(r.condition)
	switch {
	case !s.spend(r.pos, nodeWeight*nodeWeight):
		return undecided{}
	case !verdict.IsUnknown() && !verdict.Bool():
		e.report(r.pos, d.address)
		return nil
	case verdict.IsUnknown() && !s.allowUnset && len(s.faults)+len(e.invalid) == 0:
		// With a fault nothing will be applied, so it is better to look for more.
		d.typeName = unknown
	default:
		if e.doubtful = verdict.IsUnknown(); e.doubtful {
			d.in = d.in.sampling()
		}
		e.define(r, d)
	}
	e.report(r.pos, d.address)
	if d.needs = e.needs; s.facade != nil {
		d.needs = append(d.needs, s.address.Start())
	}
	return s.instantiate(d)
}

func (in scope) sampling() scope {
	if in.sampled == nil {
		in.sampled = []*template{}
	}
	return in
}

func (e *evaluation) define(r *resource, d *definition) {
	if _, clash := e.template.parameters[r.name]; clash {
		e.invalid.Addf(r.pos, "a parameter and a resource are both named %s", r.name)
	}
	for _, name := range r.dependsOn {
		e.need(name.Pos(), name)
	}
	field := func(x *expr, what string, kind value.Kind) value.Value {
		v := e.evaluate(x)
		if err := expect(v, what, kind, value.KindNull); err != nil {
			e.failed.Add(err)
			return unknown
		}
		return v
	}
	d.properties = field(r.properties, "properties", value.KindMap)
	d.metadata = field(r.metadata, "metadata", value.KindMap)
	d.updatePolicy = field(r.updatePolicy, "update_policy", value.KindMap)
	d.externalID = field(r.externalID, "external_id", value.KindString)
	var err error
	d.retained, err = retains(field(r.deletionPolicy, "deletion_policy", value.KindString), e.template.version)
	e.failed.AddAt(r.deletionPolicy.literal.Pos(), "", err)
}

// retains reads a deletion_policy. One that is not known yet is taken to be the one that destroys nothing.
func retains(policy value.Value, v version) (bool, error) {
	valid := []string{"Delete", "Retain", "Snapshot", "delete", "retain", "snapshot"}
	if v < newton {
		valid = valid[:3]
	}
	switch text := plain(policy); {
	case policy.Kind() != value.KindString:
		return policy.IsUnknown(), nil
	case !slices.Contains(valid, text):
		return true, fmt.Errorf("unknown deletion_policy %s%s", show(policy), diag.Suggest(policy.Text(), valid))
	case strings.EqualFold(text, "Snapshot"):
		return true, diag.Unsupportedf(diag.Pos{}, "deletion_policy Snapshot is not supported; use Retain")
	default:
		return strings.EqualFold(text, "Retain"), nil
	}
}

// evaluateOutput returns null and the reason for an output that fails, which as in Heat does not stop the stack.
func (s *stack) evaluateOutput(o output) (v value.Value, failure error) {
	e := &evaluation{stack: s}
	switch verdict := e.holds(o.condition); {
	case verdict.IsUnknown():
		e.doubtful = true
		v = unknown.DerivedFrom(e.evaluate(o.value))
	case verdict.Bool():
		v = e.evaluate(o.value)
	}
	s.fault(o.pos, s.address, e.invalid.Err())
	if !s.admit(o.pos, v) {
		return unknown, nil
	}
	if len(e.failed) > 0 {
		return value.Null, e.failed.Err()
	}
	if witness, ok := s.world.(graph.Witness); ok {
		witness.Evaluated(graph.Output{Name: o.name, Stack: s.address, Pos: o.pos, Value: v, Needs: e.needs})
	}
	return v, nil
}
