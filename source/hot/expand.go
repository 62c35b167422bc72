package hot

import (
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// expansion is one run of a Program in a world.
type expansion struct {
	*Program
	hinter
	world  graph.World
	top    graph.Identity
	nodes  []*graph.Node // as they were placed
	taken  map[graph.Address]bool
	faults diag.List
	work   int
	halted bool
}

// Expand places the template's resources in the world, and returns its outputs. Its faults include those of Compile.
func (p *Program) Expand(identity graph.Identity, world graph.World) (value.Value, error) {
	x := &expansion{Program: p, world: world, top: identity, taken: map[graph.Address]bool{}, faults: slices.Clone(p.faults)}
	for _, warning := range p.warnings {
		world.Warn(warning)
	}
	if p.root == nil {
		return value.Map(), x.faults.Err()
	}
	s := x.newStack(p.root, scope{identity: identity, registry: p.env.registry})
	if memory := s.bind(p.env.parameters); memory.Len() > 0 {
		x.place(&graph.Node{Address: s.address.Start(), Type: graph.Barrier, Pos: s.pos(), Properties: memory, Stack: identity})
	}
	s.placeResources()
	var outputs []value.Entry
	for _, o := range s.template.outputs {
		v, err := s.evaluateOutput(o)
		for _, fault := range diag.Split(err) {
			world.Warn(diag.Errorf(fault.Pos, "output %s is null: %s", o.name, fault.Message))
		}
		outputs = append(outputs, value.Entry{Key: o.name, Value: v, Pos: o.pos})
	}
	return value.Map(outputs...), x.faults.Err()
}

// fault keeps quiet after a halt, whose consequences are no faults of their own.
func (x *expansion) fault(pos diag.Pos, address graph.Address, err error) {
	if !x.halted {
		x.faults.AddAt(pos, string(address), err)
	}
}

// place hands a node to the world.
func (x *expansion) place(node *graph.Node) instance {
	if len(x.taken) >= maxResources {
		x.halt(node.Pos, "the stack has more than the limit of %d resources", maxResources)
	}
	if x.taken[node.Address] {
		x.halt(node.Pos, "two resources have the address %q; rename one", node.Address)
	}
	if !x.admit(node.Pos, node.Properties) || !x.admit(node.Pos, node.Metadata) {
		return undecided{}
	}
	x.nodes, x.taken[node.Address] = append(x.nodes, node), true
	node.Needs = slices.Compact(slices.Sorted(slices.Values(node.Needs)))
	return object{outcome: x.world.Place(node), dynamic: node.Type == softwareDeploymentType || node.Type == structuredDeploymentType}
}

const longestName = 255

var nameEncoding = base32.StdEncoding.WithPadding(base32.NoPadding)

// physicalName has the form of Heat's generated names. Its suffix follows from the address, where Heat's is random.
func (x *expansion) physicalName(stackName, resourceName string, address graph.Address) string {
	sum := sha256.Sum256([]byte(x.top.ID + "\x00" + string(address)))
	name := stackName + "-" + resourceName + "-" + strings.ToLower(nameEncoding.EncodeToString(sum[:8])[:12])
	if len(name) > longestName {
		return strings.ToValidUTF8(name[:2]+"-"+name[len(name)-longestName+3:], "")
	}
	return name
}

// nestedID is the UUID of the nested stack or group at an address.
func (x *expansion) nestedID(address graph.Address) string {
	if inherited := x.inheritedIdentity(address); !inherited.IsNull() {
		return inherited.Get(identityKey).Get("id").Text()
	}
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte(x.top.ID+"/"+string(address))).String()
}
