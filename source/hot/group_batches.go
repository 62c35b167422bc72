package hot

import (
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// batches turns a group's update policy into edges: a member waits for the one that is a batch ahead of it,
// so no more than a batch is changing at a time. A size of 0 sets no limit.
type batches struct {
	create, update int
	members        []graph.Address
}

// next returns what the group's next member has to wait for.
func (b *batches) next(g *group, member graph.Address) (needs []graph.Address) {
	size := b.create
	if b.update != b.create && g.exists(member) {
		size = b.update
	}
	if size > 0 && len(b.members) >= size {
		needs = append(needs, b.members[len(b.members)-size])
	}
	b.members = append(b.members, member)
	return needs
}

func (x *expansion) exists(address graph.Address) bool {
	id, properties := x.world.Recall(address)
	return !id.IsNull() || !properties.IsNull()
}

// readUpdatePolicy reads the update_policy of a group of count members.
func (g *group) readUpdatePolicy(count int) {
	g.check(expectKeys(g.updatePolicy, "update_policy", "rolling_update", "batch_create"))
	if g.updatePolicy.Has("batch_create") {
		g.batches.create = g.batchSize(g.updatePolicy.Get("batch_create"), count)
	}
	if g.updatePolicy.Has("rolling_update") {
		g.batches.update = g.batchSize(g.updatePolicy.Get("rolling_update"), count, "min_in_service")
	}
}

func (g *group) batchSize(policy value.Value, count int, moreKeys ...string) int {
	g.check(expectKeys(policy, "the update policy", slices.Concat([]string{"max_batch_size", "pause_time"}, moreKeys)...))
	size := min(g.integer(policy, "max_batch_size", 1, 1), max(1, count-g.integer(policy, "min_in_service", 0, 0)))
	if pause, _ := toNumber(policy.Get("pause_time")); pause.Float() > 0 && count > size {
		g.fault(g.pos, g.address, diag.Unsupportedf(policy.Get("pause_time").Pos(),
			"pause_time is not supported; a batch starts when the one before it is ready"))
	}
	return size
}
