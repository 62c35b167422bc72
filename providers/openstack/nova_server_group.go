package openstack

import (
	"context"
	"math"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var serverGroupKind = &kind{
	Kind: providers.Kind{
		Type: "OS::Nova::ServerGroup",
		Doc:  "Keeps servers together or apart. A server joins through the scheduler hint `group`.",
		Fields: []providers.Field{
			{Name: "name", Doc: "The group's name.", DefaultsToName: true},
			{Name: "policies", Type: providers.List, Doc: "The policy. As in Heat, only the first item counts.", Default: []string{"anti-affinity"},
				Item: &providers.Field{Allowed: []string{"affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity"}}},
			{Name: "rules", Type: providers.Map, Doc: "Limits for anti-affinity.", Fields: []providers.Field{
				{Name: "max_server_per_host", Type: providers.Integer, Doc: "How many of its servers may share a host.", Clean: inRange(1, math.MaxInt32)},
			}},
		},
		Attributes:  []providers.Attribute{{Name: "show", Doc: "The group as Nova shows it."}},
		FoundByName: true,
		Prepare: func(node *graph.Node) (value.Value, error) {
			if surelyUnset(node.Properties, "policies") {
				return node.Properties, diag.Errorf(node.Properties.Get("policies").OrAt(node.Pos).Pos(), "property policies is empty")
			}
			return node.Properties, nil
		},
	},
	driver: func(s *session) providers.Driver { return serverGroupDriver{session: s} },
}

// serverGroupDriver has no mark to go by, and names repeat. So Reserve notes the groups that look
// like ours, and Find gives only those that are new since, made by our user, and still empty.
type serverGroupDriver struct {
	*session
	neverUpdated
}

func (d serverGroupDriver) groupsLike(ctx context.Context, want providers.Instance) ([]value.Value, error) {
	groups, err := d.list(ctx, serverGroups, nil)
	return slices.DeleteFunc(groups, func(group value.Value) bool {
		return !group.Get("name").Equal(want.Properties.Get("name")) || !group.Get("policies").Index(0).Equal(want.Properties.Get("policies").Index(0))
	}), err
}

func (d serverGroupDriver) lookalikes(ctx context.Context, want providers.Instance) ([]string, error) {
	groups, err := d.groupsLike(ctx, want)
	return texts(pluck(value.List(groups...), "id")), err
}

func (d serverGroupDriver) Reserve(ctx context.Context, want providers.Instance) (value.Value, error) {
	ids, err := d.lookalikes(ctx, want)
	return value.Null.With("others", value.Strings(ids...)), err
}

func (d serverGroupDriver) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	p := want.Properties
	policy := p.Get("policies").Index(0)
	c, group := serverGroups, subset(p, "name").With("policies", value.List(policy))
	if !p.Get("rules").IsEmpty() {
		c, group = serverGroups.at("2.64"), subset(p, "name", "rules").With("policy", policy)
	}
	made, err := d.create(ctx, c, group)
	return providers.Receipt{ID: c.idOf(made)}, err
}

func (d serverGroupDriver) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	groups, err := d.groupsLike(ctx, want)
	var ids []string
	for _, group := range groups {
		id := serverGroups.idOf(group)
		if group.Get("user_id").Text() == d.userID && group.Get("members").IsEmpty() && !slices.Contains(texts(want.Private.Get("others")), id) {
			ids = append(ids, id)
		}
	}
	return ids, err
}

func (d serverGroupDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	group, err := d.read(ctx, serverGroups, have.ID, fresh)
	return providers.Object{Attributes: value.Null.With("show", group.With("name", group.Get("name").DerivedFrom(have.Properties.Get("name"))))}, err
}

func (d serverGroupDriver) Delete(ctx context.Context, have providers.Instance) error {
	return d.remove(ctx, serverGroups, have.ID)
}
