package hot

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// batches turns a group's update policy into edges: a member waits for the one that is a batch ahead of it,
// so no more than a batch is changing at a time.
type batches struct {
	create, update pace
	fingerprints   []value.Value // of each member, if updates pause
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
	forUpdate := g.behind(update, name, "pause", "Damper::Pause", func(ahead int) value.Value {
		return value.Map().With("seconds", value.Float(update.pause)).With("after", g.batches.fingerprints[ahead])
	})
	if g.exists(g.memberAddress(name)) {
		return forUpdate
	}
	return forCreate
}

// behind returns the member that is a batch ahead of the next one, or places the pause that follows it.
func (g *group) behind(p pace, name, label, typeName string, properties func(ahead int) value.Value) []graph.Address {
	ahead := len(g.names) - p.size
	if p.size == 0 || ahead < 0 {
		return nil
	}
	needs := []graph.Address{g.memberAddress(g.names[ahead])}
	if p.pause == 0 {
		return needs
	}
	node := g.barrier(g.definition, g.address.Start()+graph.Address(label+"-"+name), needs, properties(ahead))
	node.Type = typeName
	g.place(node)
	return []graph.Address{node.Address}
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
