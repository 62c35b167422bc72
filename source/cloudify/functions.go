package cloudify

import (
	"maps"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/lifecycle"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/cloudify/internal/dsl"
)

// scope is where an expression stands.
type scope struct {
	self *instance // in a node's operation or properties
	link *link     // in a relationship's operation
	// later leaves each get_attribute for the operation's run to evaluate.
	later  bool
	output bool
	// read, if set, gathers the instances whose attributes were asked for.
	read *[]*instance
}

// of returns the scope of an instance's properties, as seen from s.
func (s *scope) of(i *instance) *scope {
	inner := *s
	inner.self, inner.link = i, nil
	return &inner
}

func (s *scope) note(i *instance) {
	if s.read != nil {
		*s.read = append(*s.read, i)
	}
}

var functions = []string{"get_input", "get_secret", "get_property", "get_attribute", "get_attributes_list", "concat"}

// evaluateEach evaluates the values of a map, whose keys are names even if one is that of a function.
func (x *expansion) evaluateEach(v value.Value, s *scope) value.Value {
	return v.Transform(func(part value.Value) value.Value { return x.evaluate(part, s) })
}

func (x *expansion) evaluate(v value.Value, s *scope) value.Value {
	if x.halted {
		return value.Unknown("")
	}
	evaluated := x.evaluateEach(v, s)
	if !dsl.IsCall(v) {
		x.admit(v.Pos(), value.Null)
		return evaluated
	}
	call := evaluated.Entries()[0]
	result, err := x.call(call.Key, call.Value, call.Pos, s)
	if err != nil {
		faults := diag.Split(err)
		for _, fault := range faults {
			fault.Message = call.Key + ": " + fault.Message
		}
		x.faults.AddAt(call.Pos, "", faults)
	}
	if err != nil || !x.admit(call.Pos, result) {
		result = value.Unknown("")
	}
	return result.At(call.Pos)
}

func (x *expansion) call(function string, argument value.Value, pos diag.Pos, s *scope) (value.Value, error) {
	arguments := argument.Items()
	switch {
	case function == "get_capability":
		return value.Null, diag.Unsupportedf(pos, "it is not supported; declare an input, and set it with from_stack in damper.yaml")
	case !slices.Contains(functions, function):
		return value.Null, diag.Unsupportedf(pos, "it is not supported")
	case function == "concat":
		return concat(argument, pos, s)
	case !argument.IsKnown():
		return value.Unknown("").DerivedFrom(argument, secrecy(function)), nil
	case lifecycle.HasCalls(argument):
		return value.Null, diag.Unsupportedf(pos, "in an uninstall operation, its arguments cannot come from get_attribute")
	case function == "get_input" || function == "get_secret":
		return x.named(function, argument, pos)
	case len(arguments) < 2 || arguments[0].Kind() != value.KindString:
		return value.Null, diag.Errorf(pos, "expected a list of a node and a path, such as [SELF, ip], found %s", argument)
	}
	node, instances, err := x.subject(arguments[0], s)
	switch path := arguments[1:]; {
	case err != nil && node == nil && x.blueprint.Incomplete: // a missing import may define the node
		return value.Unknown(""), nil
	case err != nil:
		return value.Null, err
	case function == "get_property":
		return x.getProperty(node, instances, path, s)
	case x.whole == nil:
		return value.Null, diag.Errorf(pos, "it cannot be used in an input or a number of instances")
	case function == "get_attributes_list":
		values := make([]value.Value, len(instances))
		for n, i := range instances {
			values[n] = x.attribute(i, path, s)
		}
		return value.List(values...), nil
	case len(instances) == 1:
		return x.attribute(instances[0], path, s), nil
	case len(instances) == 0:
		return value.Null, nil
	}
	ambiguity := "%s has %d instances, and nothing says which is meant; get_attributes_list gives them all"
	if s.output { // which must not keep a group from growing
		x.world.Warn(diag.Errorf(pos, "get_attribute: "+ambiguity, node.Name, len(instances)))
		return value.Null, nil
	}
	return value.Null, diag.Errorf(pos, ambiguity, node.Name, len(instances))
}

// secrecy returns a value that is secret if the function's results are.
func secrecy(function string) value.Value {
	if function == "get_secret" {
		return value.Unknown("").Secret()
	}
	return value.Null
}

func concat(argument value.Value, pos diag.Pos, s *scope) (value.Value, error) {
	switch {
	case argument.IsUnknown():
		return value.Unknown("").DerivedFrom(argument), nil
	case argument.Kind() != value.KindList:
		return value.Null, diag.Errorf(pos, "expected a list, found %s", argument.Kind())
	case s.later && lifecycle.HasCalls(argument):
		return lifecycle.Later(lifecycle.Concat, argument.Items()...), nil
	case argument.Weight(maxValue) > maxValue:
		return argument, nil // which is refused for its size
	}
	return value.Concat(argument.Items()...), nil
}

// named evaluates get_input and get_secret, which take a name, or a list of a name and a path.
func (x *expansion) named(function string, argument value.Value, pos diag.Pos) (value.Value, error) {
	name, path := argument, []value.Value(nil)
	if argument.Kind() == value.KindList && argument.Len() > 0 {
		name, path = argument.Index(0), argument.Items()[1:]
	}
	var whole value.Value
	switch text := name.Reveal().Text(); {
	case name.Kind() != value.KindString:
		return value.Null, diag.Errorf(pos, "expected a name, or a list of a name and a path, found %s", argument)
	case function == "get_secret":
		whole = x.getSecret(text, pos)
		var structured value.Value
		if len(path) > 0 && structured.UnmarshalJSON([]byte(whole.Reveal().Text())) == nil {
			whole = structured.Secret()
		}
	case !x.blueprint.Inputs.Has(text) && x.blueprint.Incomplete:
		return value.Unknown(""), nil
	case !x.blueprint.Inputs.Has(text):
		return value.Null, diag.Errorf(pos, "there is no input %s%s", name, diag.Suggest(name.Text(), x.blueprint.Inputs.Keys()))
	default:
		whole = x.input(text, pos)
	}
	found, ok := lifecycle.Dig(whole, path)
	if !ok {
		return value.Null, diag.Errorf(pos, "%s has nothing at %s", name, value.List(path...))
	}
	return found, nil
}

func (x *expansion) input(name string, pos diag.Pos) value.Value {
	if v, ok := x.inputs[name]; ok {
		return v
	}
	written := x.blueprint.Inputs.Get(name)
	v, err := x.blueprint.CheckInput(name, x.once("input "+name, pos, written, &scope{}))
	if x.faults.AddAt(written.OrAt(pos).Pos(), "", err); err != nil {
		v = value.Unknown("").DerivedFrom(v)
	}
	x.inputs[name] = v
	return v
}

// once evaluates what has a name, unless that is under way already.
func (x *expansion) once(what string, pos diag.Pos, written value.Value, s *scope) value.Value {
	if x.evaluating[what] {
		x.faults.Addf(written.OrAt(pos).Pos(), "%s depends on itself", what)
		return value.Unknown("")
	}
	x.evaluating[what] = true
	defer delete(x.evaluating, what)
	return x.evaluate(written, s)
}

// secret is an answer of Options.Secret.
type secret struct {
	value value.Value
	err   error
}

func (x *expansion) getSecret(name string, pos diag.Pos) value.Value {
	found, ok := x.secrets[name]
	if !ok && x.secret != nil {
		found.value, found.err = x.secret(name)
		x.secrets[name] = found
	}
	if x.faults.AddAt(pos, "", found.err); x.secret == nil || found.err != nil {
		return value.Unknown("").Secret()
	}
	return found.value.Secret()
}

// subject returns the node that a function's first argument names, and the instances that it may mean.
func (x *expansion) subject(name value.Value, s *scope) (*dsl.Node, []*instance, error) {
	from := s.self
	switch text := name.Text(); {
	case text == "SELF" && s.self == nil:
		return nil, nil, diag.Errorf(name.Pos(), "SELF is for a node's properties and operations; a relationship has SOURCE and TARGET")
	case (text == "SOURCE" || text == "TARGET") && s.link == nil:
		return nil, nil, diag.Errorf(name.Pos(), "%s is for a relationship's operations", text)
	case text == "SELF":
		return from.node, []*instance{from}, nil
	case s.link != nil && (text == "TARGET" || text == s.link.target.node.Name):
		return s.link.target.node, []*instance{s.link.target}, nil
	case text == "SOURCE":
		return s.link.source.node, []*instance{s.link.source}, nil
	case s.link != nil:
		from = s.link.source
	}
	node := x.nodes[name.Reveal().Text()]
	switch {
	case node == nil:
		return nil, nil, diag.Errorf(name.Pos(), "there is no node %s%s", name, diag.Suggest(name.Text(), slices.Sorted(maps.Keys(x.nodes))))
	case x.whole == nil:
		return node, nil, nil
	case from == nil || from.id == "":
		return node, x.whole.members[node], nil
	}
	return node, from.candidates(node), nil
}

func (x *expansion) getProperty(node *dsl.Node, instances []*instance, path []value.Value, s *scope) (value.Value, error) {
	i := standIn(node)
	if len(instances) > 0 {
		i = instances[0]
	}
	found, ok := x.property(i, path, s)
	if !ok && !node.Unsupported {
		return value.Null, diag.Errorf(diag.Pos{}, "%s has no property %s%s", node.Name, value.List(path...), diag.Suggest(path[0].Text(), node.Properties.Keys()))
	}
	if !ok {
		found = value.Unknown("")
	}
	return found, nil
}

// standIn is what SELF means in the properties of a node that has no instance, or none yet.
func standIn(node *dsl.Node) *instance {
	return &instance{node: node, progress: progress{stage: installed}}
}

// property evaluates no more than the path needs, since one part of a property may refer to another.
func (x *expansion) property(i *instance, path []value.Value, s *scope) (value.Value, bool) {
	written, depth := i.node.Properties, 0
	for ; depth < len(path) && (depth == 0 || !dsl.IsCall(written)); depth++ {
		var ok bool
		if written, ok = lifecycle.Dig(written, path[depth:depth+1]); !ok {
			return value.Null, false
		}
	}
	found := x.once("property "+value.List(path[:depth]...).String()+" of "+i.node.Name, i.node.Pos, written, s.of(i))
	if s.later && depth < len(path) && found.Has(lifecycle.GetAttribute) && lifecycle.HasCalls(found) {
		return lifecycle.Later(lifecycle.GetAttribute, slices.Concat(found.Get(lifecycle.GetAttribute).Items(), path[depth:])...), true
	}
	return lifecycle.Dig(found, path[depth:])
}

func (x *expansion) attribute(i *instance, path []value.Value, s *scope) value.Value {
	if s.note(i); s.later {
		return lifecycle.Later(lifecycle.GetAttribute, append([]value.Value{value.String(i.id)}, path...)...)
	}
	// Cloudify would race with a node that is not related. To wait for it gives the same answer each time.
	if i.stage == untouched && !x.awaitsInstall(i.node, map[*dsl.Node]bool{}) {
		x.install(i)
	}
	return lifecycle.Attribute(i.id, i.runtimeFor(s), path, func() value.Value {
		found, _ := x.property(i, path, s)
		return found
	})
}

// awaitsInstall reports whether a node has to wait for one that is being installed.
func (x *expansion) awaitsInstall(node *dsl.Node, visited map[*dsl.Node]bool) bool {
	if visited[node] {
		return false
	}
	visited[node] = true
	return slices.ContainsFunc(x.installs, func(i *instance) bool { return i.node == node }) ||
		slices.ContainsFunc(node.Relationships, func(r *dsl.Relationship) bool { return x.awaitsInstall(r.Target, visited) })
}
