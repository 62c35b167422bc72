package cloudify

import (
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/lifecycle"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/cloudify/internal/dsl"
	"github.com/damperhq/damper/source/cloudify/internal/plugin"
)

const monitoring = "cloudify.interfaces.monitoring."

// progress is how far an expansion has got with an instance.
type progress struct {
	stage  stage
	last   graph.Address // the latest link of its chain
	native bool          // it has a resource at its own address

	// runtime holds its runtime properties at this point of the chain, and given those that no script wrote.
	runtime, given value.Value
	// visits holds what the operations of relationships that lead to it wrote, by their source.
	visits map[*instance]value.Value
	// present is the patch of all that scripts have written, as of now.
	present value.Value

	// These map operations to their runs. An operation runs again after one that it follows has.
	origin  value.Value // the create of the instance, or else of what contains it
	own     value.Value // its latest operation that is not a relationship's
	leaders value.Value // own, and its relationships' operations since
}

type stage int

const (
	untouched stage = iota
	installing
	installed
)

// runtimeFor returns the runtime properties as an expression sees them. It does not see what the relationships
// of strangers wrote, or each new member of a group would change the inputs of all the others.
func (i *instance) runtimeFor(s *scope) value.Value {
	if s.output {
		return lifecycle.Apply(i.given, i.present)
	}
	reader, runtime := s.self, i.runtime
	if s.link != nil {
		reader = s.link.source
	}
	if reader == nil || len(i.visits) == 0 {
		return runtime
	}
	for _, l := range reader.links {
		runtime = lifecycle.Apply(runtime, i.visits[l.target])
	}
	return lifecycle.Apply(runtime, i.visits[reader])
}

// install places an instance's chain, after those of its targets.
func (x *expansion) install(i *instance) {
	if i.stage != untouched || x.halted {
		return
	}
	i.stage, x.installs = installing, append(x.installs, i)
	start := &graph.Node{Address: i.address.Start(), Type: graph.Barrier, Properties: value.Null.With("id", value.String(i.id))}
	for _, l := range i.links {
		x.install(l.target)
		start.Needs = append(start.Needs, l.target.last)
		if l.Types.Is(dsl.ContainedIn) {
			i.origin, i.own, i.leaders = l.target.origin, l.target.origin, l.target.origin
		}
	}
	x.extend(i, start, nil)
	if i.node.Unsupported {
		i.runtime, i.given = value.Unknown(""), value.Unknown("")
	}

	x.sequence(i)

	end := &graph.Node{Address: i.address, Type: graph.Barrier}
	if i.native {
		end.Address += "/started"
	}
	x.evaluateEach(i.node.Properties, &scope{self: i}) // for its faults, if no operation has
	x.extend(i, end, nil)
	i.stage, x.installs = installed, x.installs[:len(x.installs)-1]
}

// sequence is Cloudify's install. Read from the bottom up, the calls of arm are its uninstall.
func (x *expansion) sequence(i *instance) {
	own := func(name string) step { return step{instance: i, name: name, operation: i.node.Operations[name]} }
	related := func(do func(step), name string) {
		name = dsl.RelationshipLifecycle + name
		for _, l := range i.links {
			do(step{instance: i, name: name, link: l, operation: l.SourceOperations[name]})
			do(step{instance: i, name: name, link: l, operation: l.TargetOperations[name], onTarget: true})
		}
	}
	x.arm(own(dsl.Lifecycle + "postdelete"))
	x.run(own(dsl.Lifecycle + "precreate"))
	x.arm(own(dsl.Lifecycle + "delete"))
	x.run(own(dsl.Lifecycle + "create"))
	related(x.arm, "unlink")
	related(x.run, "preconfigure")
	x.run(own(dsl.Lifecycle + "configure"))
	related(x.run, "postconfigure")
	if start, stop := own(dsl.Lifecycle+"start"), own(dsl.Lifecycle+"stop"); start.operation != nil && plugin.Handles(start.operation) {
		x.run(start) // a script that stops a domain needs it to be there still
		x.arm(stop)
	} else {
		x.arm(stop)
		x.run(start)
	}
	x.run(own(dsl.Lifecycle + "poststart"))
	x.arm(own(dsl.Lifecycle + "prestop"))
	x.arm(own(monitoring + "stop"))
	x.run(own(monitoring + "start"))
	related(x.run, "establish")
}

// extend adds a node to an instance's chain. It also needs the instances whose attributes it has read.
func (x *expansion) extend(i *instance, node *graph.Node, read []*instance) graph.Outcome {
	for _, other := range append(read, i) {
		if other.last != "" {
			node.Needs = append(node.Needs, other.last)
		}
	}
	if node.Name == "" {
		node.Name, node.DefaultName, node.Pos, node.TypePos = i.node.Name, i.id, i.node.Pos, i.node.TypePos
	}
	i.last = node.Address
	return x.place(node)
}

// step is the place of one operation in an instance's chain.
type step struct {
	instance  *instance
	name      string
	operation *dsl.Operation // nil if the blueprint has none
	link      *link
	onTarget  bool
}

func (s step) scope(read *[]*instance) *scope {
	if s.link != nil {
		return &scope{link: s.link, read: read}
	}
	return &scope{self: s.instance, read: read}
}

// owner returns the instance on whose host the operation runs.
func (s step) owner() *instance {
	if s.onTarget {
		return s.link.target
	}
	return s.instance
}

// address is "web/create", "web/establish:db", or for one of target_interfaces "web/establish:db:target".
func (s step) address() graph.Address {
	return s.instance.address.Start() + graph.Address(s.label(func(target *instance) string {
		for _, r := range slices.Backward(s.instance.copies) {
			if near, ok := strings.CutPrefix(string(target.address), r.prefix()); ok && r.members[target.node] != nil {
				return near
			}
		}
		return string(target.address)
	}))
}

// key names the step in a way that no move changes.
func (s step) key() string {
	return s.instance.id + "/" + s.label(func(target *instance) string { return target.id })
}

func (s step) label(name func(target *instance) string) string {
	label := s.name[strings.LastIndex(s.name, ".")+1:]
	if strings.HasPrefix(s.name, monitoring) {
		label += "_monitoring"
	}
	if s.link != nil {
		label += ":" + name(s.link.target) + s.link.repeat
	}
	if s.onTarget {
		label += ":target"
	}
	return label
}

// run places an operation of the install.
func (x *expansion) run(s step) {
	switch i := s.instance; {
	case s.operation == nil:
	case s.operation.Plugin == dsl.Foreign:
		i.runtime, i.given = value.Unknown(""), value.Unknown("")
	case plugin.Handles(s.operation):
		x.runPlugin(s)
	default:
		x.runScript(s)
	}
}

func (x *expansion) runPlugin(s step) {
	i := s.instance
	var read []*instance
	in := s.scope(&read)
	properties, inputs := x.evaluateEach(i.node.Properties, in.of(i)), x.evaluateEach(s.operation.Inputs, in)
	var target value.Value
	if s.link != nil {
		target = s.link.target.runtimeFor(in)
	}
	set, err := plugin.Run(plugin.Call{
		Blueprint: x.blueprint, Node: i.node, Operation: s.operation, Deployment: x.stack.Name,
		InstanceID: i.id, Properties: properties, Inputs: inputs, Runtime: i.runtime, Target: target,
		Place: func(node *graph.Node) graph.Outcome {
			node.Address, i.native = i.address, true
			return x.extend(i, node, read)
		},
	})
	x.faults.AddAt(s.operation.Pos, string(i.address), err)
	i.runtime, i.given = overlay(i.runtime, set), overlay(i.given, set)
}

func overlay(below, above value.Value) value.Value {
	if below.IsUnknown() || above.IsUnknown() {
		return value.Unknown("")
	}
	return below.Merge(above)
}

func (x *expansion) runScript(s step) {
	i := s.instance
	var read []*instance
	node := x.describe(s, lifecycle.Install, &read)
	follows := i.leaders
	if s.link != nil {
		follows = i.own.Merge(s.link.target.origin)
		node.Needs = append(node.Needs, s.link.target.last)
	}
	node.Properties = node.Properties.With("follows", follows)
	outcome := x.extend(i, node, read)

	attribute := func(name string, path ...string) value.Value {
		v, _ := outcome.Attribute(name) // the world has reported a kind that it lacks
		found, _ := lifecycle.Dig(v, value.Strings(path...).Items())
		return found
	}
	i.runtime, i.present = lifecycle.Apply(i.runtime, attribute("wrote", i.id)), attribute("patches", i.id)
	run := value.Null.With(s.key(), attribute("run"))
	if s.link == nil {
		if i.leaders, i.own = run, run; s.name == dsl.Lifecycle+"create" {
			i.origin = run
		}
		return
	}
	i.leaders = i.leaders.Merge(run)
	target := s.link.target
	if target.visits == nil {
		target.visits = map[*instance]value.Value{}
	}
	if wrote := attribute("wrote", target.id); wrote.IsUnknown() || target.visits[i].IsUnknown() {
		target.visits[i] = value.Unknown("")
	} else {
		target.visits[i] = lifecycle.Then(target.visits[i], wrote)
	}
	target.present = attribute("patches", target.id)
}

// arm gives an uninstall operation its link in the chain. It is placed last, when the most is known.
func (x *expansion) arm(s step) {
	wanted := s.operation != nil && s.operation.Plugin != dsl.Foreign && !plugin.Handles(s.operation)
	i, address := s.instance, s.address()
	_, recorded := x.world.Recall(address)
	if !wanted && recorded.Get("when").Text() != lifecycle.Uninstall {
		return
	}
	needs := []graph.Address{i.last}
	if s.link != nil {
		needs = append(needs, s.link.target.last)
	}
	i.last = address
	x.armed = append(x.armed, func() {
		// To prune one that the blueprint has dropped would run it, on an instance that stays.
		node := &graph.Node{
			Address: address, Type: lifecycle.Operation, Pos: i.node.Pos, Name: s.key(),
			Properties: value.Of(map[string]any{"when": lifecycle.Never, "operation": s.name}),
		}
		if wanted {
			node = x.describe(s, lifecycle.Uninstall, new([]*instance))
		}
		node.Needs = needs
		x.place(node)
	})
}
