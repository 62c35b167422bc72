package hot

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// batches turns a group's update policy into edges: a member waits for the whole batch before its own,
// so that one failure holds up all later batches.
type batches struct {
	create, update pace
	// rolling means that the template asks for a rolling update, whose members have to prove healthy.
	rolling bool

	ends         [][]graph.Address // of each member, what has to be ready for it to count as done
	fingerprints []value.Value     // of each member, if updates pause
}

// pace has a size of 0 for no limit.
type pace struct {
	size  int
	pause float64 // seconds
}

// awaited returns what the group's next member has to wait for.
func (g *group) awaited(name string) []graph.Address {
	create, update := g.batches.create, g.batches.update
	forCreate := g.behind(create, name, "delay", "OS::Heat::Delay", func(int) value.Value {
		return value.Map().With("min_wait", value.Float(create.pause))
	})
	forUpdate := g.behind(update, name, "pause", "Damper::Pause", func(first int) value.Value {
		return value.Map().With("seconds", value.Float(update.pause)).With("after", value.Concat(g.batches.fingerprints[first:]...))
	})
	if g.exists(g.memberAddress(name)) {
		return forUpdate
	}
	return forCreate
}

// behind returns the end of the batch before the next member's. The first member of a batch places that: a pause, or else a barrier.
func (g *group) behind(p pace, name, label, typeName string, properties func(first int) value.Value) []graph.Address {
	if p.size == 0 || len(g.names) < p.size {
		return nil
	}
	if p.size == 1 && p.pause == 0 {
		return g.batches.ends[len(g.names)-1]
	}
	if rank := len(g.names) % p.size; rank > 0 {
		return []graph.Address{g.address.Start() + graph.Address(label+"-"+g.names[len(g.names)-rank])}
	}
	first := len(g.names) - p.size
	node := g.barrier(g.definition, g.address.Start()+graph.Address(label+"-"+name), slices.Concat(g.batches.ends[first:]...), value.Map())
	if p.pause > 0 {
		node.Type, node.Properties = typeName, properties(first)
	}
	g.place(node)
	return []graph.Address{node.Address}
}

// conditionKeys gives the handle, timeout and count of each type of wait condition.
var conditionKeys = map[string][3]string{
	"OS::Heat::WaitCondition":            {"handle", "timeout", "count"},
	"AWS::CloudFormation::WaitCondition": {"Handle", "Timeout", "Count"},
}

// finish notes the member that has just been placed as nodes. A wait condition is met once and for all,
// so in a rolling update each gets a companion that waits again for a new guest.
func (g *group) finish(member graph.Address, nodes []*graph.Node) {
	ends := []graph.Address{member}
	for _, node := range nodes {
		keys, waits := conditionKeys[node.Type]
		address := node.Address.Start() + "health"
		if !waits || !g.batches.rolling || !node.ExternalID.IsNull() || g.taken[address] {
			continue
		}
		given := node.Properties
		health := g.barrier(g.definition, address, []graph.Address{member},
			value.Of(map[string]any{"handle": given.Get(keys[0]), "timeout": given.Get(keys[1]), "count": given.Get(keys[2])}))
		health.Type, health.Pos, health.Member = "Damper::Health", node.Pos, member
		g.place(health)
		ends = append(ends, address)
	}
	if g.batches.ends = append(g.batches.ends, ends); g.batches.update.pause > 0 {
		g.batches.fingerprints = append(g.batches.fingerprints, fingerprint(nodes))
	}
}

// fingerprint changes whenever the template asks something else of the nodes.
func fingerprint(nodes []*graph.Node) value.Value {
	sum := sha256.New()
	var properties []value.Value
	for _, node := range nodes {
		properties = append(properties, node.Properties, node.Metadata)
		fmt.Fprintln(sum, node.Address, node.Type, node.Properties.Key(), node.Metadata.Key())
	}
	if !value.List(properties...).IsKnown() {
		return unknown.DerivedFrom(properties...)
	}
	return value.String(fmt.Sprintf("%.8x", sum.Sum(nil))).DerivedFrom(properties...)
}

func (x *expansion) exists(address graph.Address) bool {
	id, properties := x.world.Recall(address)
	return !id.IsNull() || !properties.IsNull()
}

// readUpdatePolicy reads the update_policy of a group of count members.
func (g *group) readUpdatePolicy(count int) {
	g.check(expectKeys(g.updatePolicy, "update_policy", "rolling_update", "batch_create"))
	if g.updatePolicy.Has("batch_create") {
		g.batches.create = g.readPace(g.updatePolicy.Get("batch_create"), count)
	}
	if g.updatePolicy.Has("rolling_update") {
		g.batches.update = g.readPace(g.updatePolicy.Get("rolling_update"), count, "min_in_service")
		g.batches.rolling = true
	}
}

func (g *group) readPace(policy value.Value, count int, moreKeys ...string) pace {
	g.check(expectKeys(policy, "the update policy", slices.Concat([]string{"max_batch_size", "pause_time"}, moreKeys)...))
	p := pace{size: min(g.integer(policy, "max_batch_size", 1, 1), max(1, count-g.integer(policy, "min_in_service", 0, 0)))}
	given := policy.Get("pause_time")
	if seconds, ok := toNumber(given); ok && seconds.Float() >= 0 {
		p.pause = seconds.Float()
	} else if !given.IsNull() && !given.IsUnknown() {
		g.check(diag.Errorf(given.Pos(), "pause_time must be a number of seconds, not %s", show(given)))
	}
	return p
}
