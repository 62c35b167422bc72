package openstack

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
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

// loseAndRecover gives back only the generated secrets.
func loseAndRecover(c *conformance, source string) {
	records := c.stack.LoseState()
	recovery, refusal := reconcile.Recovery{Values: map[graph.Address]value.Value{}}, "damper recover"
	if only := records[0]; len(records) == 1 && only.Type == keyPairKind.Type { // nothing has a mark
		recovery.Objects, refusal = map[graph.Address]string{only.Address: only.ID}, "did not make it"
	}
	writes := c.wire.writes.Load()
	if err := c.stack.Try(source); err == nil || !strings.Contains(err.Error(), refusal) || c.wire.writes.Load() != writes {
		c.Fatalf("with the state lost, a pass made %d writes, and said: %v", c.wire.writes.Load()-writes, err)
	}
	for _, record := range records {
		if key := record.Attributes.Get("private_key"); text(key) != "" {
			recovery.Values[record.Address] = key
		}
	}
	recovered := c.stack.Recover(c.Context(), source, recovery)
	if c.expectNothingLeft(recovered); len(recovered.Strays) > 0 {
		c.Errorf("strays: %v", recovered.Strays)
	}
	c.expectSameObjects(source, records)
}

func TestRecoveredObjectsConform(t *testing.T) {
	for _, each := range conformanceCases() {
		t.Run(each.name, func(t *testing.T) {
			t.Parallel()
			each.steps, each.interlude = nil, loseAndRecover
			each.run(t, sandboxCloud(t, each.admin))
		})
	}
}

const smallStack = `
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
  group: {type: OS::Neutron::SecurityGroup}
  disk: {type: OS::Cinder::Volume, properties: {size: 1}}
  vm: {type: OS::Nova::Server, properties: {flavor: m1.tiny, image: cirros, networks: [{subnet: {get_resource: subnet}}]}}
  attachment: {type: OS::Cinder::VolumeAttachment, properties: {instance_uuid: {get_resource: vm}, volume_id: {get_resource: disk}}}`

// everyMark has each place that a mark can be in. It is found by its marks, and then marked anew.
var everyMark = conformanceCase{
	template: smallStack + `
  rule: {type: OS::Neutron::SecurityGroupRule, properties: {security_group: {get_resource: group}, port_range_min: 22, port_range_max: 22}}
  key: {type: OS::Nova::KeyPair, properties: {name: $unique, save_private_key: true}}
  files: {type: OS::Swift::Container}
  zone: {type: OS::Designate::Zone, properties: {name: $unique.example., email: a@example.org}}
  www: {type: OS::Designate::RecordSet, properties: {zone: {get_resource: zone}, name: www, type: A, records: [192.0.2.1]}}
  lb: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: {get_resource: subnet}}}
  pool: {type: OS::Octavia::Pool, properties: {loadbalancer: {get_resource: lb}, protocol: HTTP, lb_algorithm: ROUND_ROBIN}}
  member: {type: OS::Octavia::PoolMember, properties: {pool: {get_resource: pool}, address: 10.9.0.11, protocol_port: 80}}`,
	interlude: func(c *conformance, source string) {
		loseAndRecover(c, source)
		handOver(c, source)
		takeRuleByHand(c, source)
	},
}

// takeRuleByHand adopts a rule that has no mark, which its group must not take for drift.
func takeRuleByHand(c *conformance, source string) {
	c.byHand(http.MethodDelete, "network/security-group-rules/$rule", "")
	made := c.byHand(http.MethodPost, "network/security-group-rules",
		`{security_group_rule: {security_group_id: $group, direction: ingress, protocol: tcp, port_range_min: 22, port_range_max: 22}}`)
	id := made.Get("security_group_rule").Get("id").Text()
	c.expectNothingLeft(c.stack.Import(c.Context(), source, reconcile.Import{Address: "rule", ID: id}))
	c.session.adoptedRules.Clear() // as in the next process
	c.expectSameObjects(source, []*state.Record{{Address: "rule", ID: id}})

	orphans, err := c.stack.Reconciler.Unmanaged(c.Context())
	if err != nil {
		c.Fatal(err)
	}
	for _, orphan := range orphans {
		if c.ids[orphan.ID] || c.ids[orphan.PartOf] || orphan.Stack != "" {
			c.Errorf("the stack's own %s %s is listed as unmanaged", orphan.Type, orphan.Name)
		}
	}
}

func TestEveryMark(t *testing.T) { everyMark.run(t, sandboxCloud(t, false)) }

func TestInterruptedAdoptionIsFinishedByTheNext(t *testing.T) {
	c := newConformance(t, sandboxCloud(t, false))
	source, before := c.source(smallStack), c.inventory()
	c.converge(smallStack)
	for cut := int64(1); ; cut++ {
		records := c.stack.LoseState()
		adoption := reconcile.Adoption{Find: heirlooms(records), Seize: true}
		ctx, cancel := context.WithCancel(c.Context())
		last := c.wire.writes.Load() + cut
		c.wire.loses.Store(new(func(*http.Request) bool {
			if c.wire.writes.Load() >= last {
				cancel()
			}
			return ctx.Err() != nil
		}))
		done := c.stack.Adopt(ctx, source, adoption).Done
		c.wire.loses.Store(nil)
		if cancel(); done {
			if cut <= 5 {
				t.Errorf("five objects were marked in %d writes", cut-1)
			}
			break
		}
		writes := c.wire.writes.Load()
		if err := c.stack.Try(source); err == nil || !strings.Contains(err.Error(), "was interrupted") || c.wire.writes.Load() != writes {
			t.Fatalf("cut at write %d: a pass made %d writes, and said: %v", cut, c.wire.writes.Load()-writes, err)
		}
		if c.stack.Recover(c.Context(), source, reconcile.Recovery{}).Done {
			t.Fatalf("cut at write %d: a recovery took the objects that had a mark so far for all", cut)
		}
		c.expectNothingLeft(c.stack.Adopt(c.Context(), source, adoption))
		c.expectSameObjects(source, records)
	}
	c.destroyWithoutTrace(before)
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
