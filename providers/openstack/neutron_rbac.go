package openstack

import (
	"context"
	"fmt"
	"net/url"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

func rbacPolicyKind() *kind {
	return &kind{
		Kind: providers.Kind{
			Type: "OS::Neutron::RBACPolicy",
			Doc:  "Lets another project use a network or a QoS policy.",
			Fields: []providers.Field{
				{Name: "object_type", Required: true, Allowed: []string{"network", "qos_policy"}, Doc: "The sort of object."},
				{Name: "object_id", Required: true, Doc: "The object's name or ID."},
				{Name: "action", Required: true, Allowed: []string{"access_as_shared", "access_as_external"}, Doc: "How it may be used."},
				{Name: "target_tenant", Required: true, Cost: providers.Update, Doc: `The ID of the project that may use it, or "*" for all.`},
				neutronTenant,
			},
			Attributes: []providers.Attribute{neutronShowAttribute},
			Prepare: func(node *graph.Node) (value.Value, error) {
				p := node.Properties
				if text(p.Get("object_type")) == "qos_policy" && text(p.Get("action")) == "access_as_external" {
					return p, faultAt(node, "action", "property action: only a network can be access_as_external")
				}
				return p, nil
			},
			Links: func(p value.Value) providers.Links {
				return providers.Links{Claims: claim("access", p.Get("object_id"), p.Get("action"), p.Get("target_tenant"))}
			},
		},
		driver: func(s *session) providers.Driver { return rbacDriver{s} },
	}
}

// rbacDriver resolves the object's name itself, since its collection depends on object_type.
// The ID is kept as the private note.
type rbacDriver struct{ s *session }

func (d rbacDriver) note(ctx context.Context, p value.Value) (value.Value, error) {
	objects := networks
	if text(p.Get("object_type")) == "qos_policy" {
		objects = qosPolicies
	}
	id, err := d.s.lookup(ctx, objects, text(p.Get("object_id")))
	return value.Null.With("object_id", value.String(id)), err
}

func (d rbacDriver) Reserve(ctx context.Context, want providers.Instance) (_ value.Value, err error) {
	if want.Private, err = d.note(ctx, want.Properties); err != nil {
		return value.Null, err
	}
	existing, err := d.Find(ctx, want)
	if len(existing) > 0 {
		err = notOurs(fmt.Sprintf("%s %s has this RBAC policy", text(want.Properties.Get("object_type")), want.Private.Get("object_id").Text()))
	}
	return want.Private, err
}

func (d rbacDriver) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	made, err := d.s.create(ctx, rbacPolicies, want.Properties.Merge(want.Private))
	return providers.Receipt{ID: rbacPolicies.idOf(made)}, err
}

func (d rbacDriver) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	wanted := want.Properties.Merge(want.Private).Without("tenant_id")
	policies, err := d.s.list(ctx, rbacPolicies, url.Values{"object_id": {text(wanted.Get("object_id"))}})
	var ids []string
	for _, policy := range policies {
		if fulfils(wanted, policy) {
			ids = append(ids, rbacPolicies.idOf(policy))
		}
	}
	return ids, err
}

func (d rbacDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	live, err := d.s.read(ctx, rbacPolicies, have.ID, fresh)
	return providers.Object{
		Properties: value.Null.With("target_tenant", live.Get("target_tenant")),
		Attributes: value.Null.With("show", live),
	}, err
}

func (d rbacDriver) Update(ctx context.Context, have, want providers.Instance, _ []string) (providers.Receipt, error) {
	return providers.Receipt{}, d.s.update(ctx, rbacPolicies, have.ID, value.Null.With("target_tenant", want.Properties.Get("target_tenant")))
}

func (d rbacDriver) Delete(ctx context.Context, have providers.Instance) error {
	return d.s.remove(ctx, rbacPolicies, have.ID)
}
