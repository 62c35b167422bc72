package openstack

import (
	"slices"
	"testing"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/reconcile"
)

// heirlooms answers as the former owner of records would.
func heirlooms(records []*state.Record) func(*state.Record) (*reconcile.Heirloom, error) {
	return func(want *state.Record) (*reconcile.Heirloom, error) {
		former := records[slices.IndexFunc(records, func(r *state.Record) bool { return r.Address == want.Address })]
		return &reconcile.Heirloom{ID: former.ID, Attributes: former.Attributes, Name: former.DefaultName}, nil
	}
}

func (c *conformance) expectNothingLeft(adopted *reconcile.Adopted) {
	c.Helper()
	if !adopted.Done || adopted.Err != nil || len(adopted.Pending) > 0 {
		c.Fatalf("done: %t, error: %v, then the plan has: %v", adopted.Done, adopted.Err, adopted.Pending)
	}
}

// handOver gives a stack's objects to a stack with another ID, so that every mark and generated name is foreign to it.
func handOver(c *conformance, source string) {
	records := c.stack.LoseState()
	adoption := reconcile.Adoption{Find: heirlooms(records), Seize: true, Preview: true}
	writes := c.wire.writes.Load()
	c.expectNothingLeft(c.stack.Adopt(c.Context(), source, adoption))
	if made := c.wire.writes.Load() - writes; made > 0 {
		c.Errorf("the preview made %d writes", made)
	}
	adoption.Preview = false
	c.expectNothingLeft(c.stack.Adopt(c.Context(), source, adoption))
	c.expectSameObjects(source, records)
}

func (c *conformance) expectSameObjects(source string, records []*state.Record) {
	c.Helper()
	writes := c.wire.writes.Load()
	if plan := c.stack.Apply(source); len(plan) > 0 || c.wire.writes.Load() != writes {
		c.Fatalf("the next pass planned %q and made %d writes", plan, c.wire.writes.Load()-writes)
	}
	for _, record := range records {
		if id := c.stack.ID(string(record.Address)); id != record.ID {
			c.Errorf("%s is now %s, and was %s", record.Address, id, record.ID)
		}
	}
}

func TestAdoptedObjectsConform(t *testing.T) {
	for _, each := range conformanceCases() {
		t.Run(each.name, func(t *testing.T) {
			t.Parallel()
			each.interlude = handOver
			each.run(t, sandboxCloud(t, each.admin))
		})
	}
}
