package local

import (
	"context"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// scalingGroupKind keeps the size of a group. The template's compiler expands the members from it.
var scalingGroupKind = &providers.Kind{
	Type: "OS::Heat::AutoScalingGroup",
	Doc:  "A group of copies of its property resource, which scaling policies resize and rolling_updates paces.",
	Fields: []providers.Field{
		{Name: "min_size", Type: providers.Integer, Required: true, Clean: notNegative, Cost: providers.Update, Doc: "The fewest members."},
		{Name: "max_size", Type: providers.Integer, Required: true, Clean: notNegative, Cost: providers.Update, Doc: "The most members."},
		{Name: "desired_capacity", Type: providers.Integer, Cost: providers.Update, Doc: "The size at first, and whenever this property changes."},
		{Name: "cooldown", Type: providers.Integer, Cost: providers.Update, Doc: "Seconds after a change of size in which signals are ignored."},
	},
	Attributes: []providers.Attribute{{Name: "current_size", Doc: "How many members it has."}},
	Prepare:    checkBounds,
	Derive: func(properties, live value.Value) (value.Value, error) {
		return value.Null.With("current_size", nextSize(properties, live)), nil
	},
}

var scalingPolicyKind = &providers.Kind{
	Type: "OS::Heat::ScalingPolicy",
	Doc:  "A URL that resizes an AutoScalingGroup.",
	Fields: []providers.Field{
		{Name: "auto_scaling_group_id", Required: true, Doc: "The group."},
		{
			Name: "adjustment_type", Required: true, Cost: providers.Update, Doc: "What the adjustment means.",
			Allowed: []string{guest.ChangeInCapacity, guest.ExactCapacity, guest.PercentChangeInCapacity},
		},
		{Name: "scaling_adjustment", Type: providers.Number, Required: true, Clean: between(-1e9, 1e9), Cost: providers.Update, Doc: "A number of members, or a percentage."},
		{Name: "min_adjustment_step", Type: providers.Integer, Clean: notNegative, Cost: providers.Update, Doc: "The least that a percentage changes."},
		{Name: "cooldown", Type: providers.Number, Cost: providers.Update, Doc: "Takes the place of the group's cooldown."},
	},
	Attributes: []providers.Attribute{
		{Name: "signal_url", Doc: "POST to it to scale the group."},
		{Name: "alarm_url", Doc: "The same URL."},
	},
	Prepare:     checkStep,
	AwaitsGuest: func(value.Value) bool { return true },
}

func checkBounds(node *graph.Node) (value.Value, error) {
	p := node.Properties
	least, most, desired := p.Get("min_size"), p.Get("max_size"), p.Get("desired_capacity")
	switch {
	case least.IsUnknown() || most.IsUnknown():
	case least.Int() > most.Int():
		return p, diag.Errorf(least.Pos(), "min_size %s is more than max_size %s", least, most)
	case desired.Kind() == value.KindInt && (desired.Int() < least.Int() || desired.Int() > most.Int()):
		return p, diag.Errorf(desired.Pos(), "desired_capacity %s is not between min_size %s and max_size %s", desired, least, most)
	}
	return p, nil
}

func checkStep(node *graph.Node) (value.Value, error) {
	p := node.Properties
	if p.Has("min_adjustment_step") && p.Get("adjustment_type").IsKnown() && plain(p, "adjustment_type") != guest.PercentChangeInCapacity {
		return p, diag.Errorf(p.Get("min_adjustment_step").Pos(), "min_adjustment_step needs adjustment_type %s", guest.PercentChangeInCapacity)
	}
	return p, nil
}

// nextSize returns the size of a group once properties apply to it.
// What signals have made of it stands until the template asks for another capacity.
func nextSize(properties, live value.Value) value.Value {
	least, most, desired := part(properties, "min_size"), properties.Get("max_size"), properties.Get("desired_capacity")
	if !value.List(least, most, desired).IsKnown() {
		return value.Unknown("")
	}
	size := live.Get("current_size")
	if !desired.IsNull() && !desired.Equal(live.Get("desired_capacity")) {
		size = desired
	}
	return value.Int(min(max(size.Int(), least.Int()), most.Int()))
}

func groupAttributes(group state.Group) value.Value {
	attributes := value.Null.With("current_size", value.Int(group.Size))
	if group.Desired != nil {
		attributes = attributes.With("desired_capacity", value.Int(*group.Desired))
	}
	return attributes
}

type scalingGroup struct {
	recorded
	hub *guest.Hub
}

func (d scalingGroup) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	return created(want, d.apply(ctx, want.Mark, want.Properties))
}

func (d scalingGroup) Update(ctx context.Context, have, want providers.Instance, _ []string) (providers.Receipt, error) {
	return providers.Receipt{}, d.apply(ctx, have.Mark, want.Properties)
}

func (d scalingGroup) apply(ctx context.Context, mark providers.Mark, p value.Value) error {
	return d.hub.Change(ctx, mark, state.GroupRole, func(inbox *state.Inbox) error {
		group := &inbox.Group
		size := nextSize(p, groupAttributes(*group)).Int()
		group.Min, group.Max, group.Cooldown, group.Desired = p.Get("min_size").Int(), p.Get("max_size").Int(), p.Get("cooldown").Float(), nil
		if p.Has("desired_capacity") {
			group.Desired = new(p.Get("desired_capacity").Int())
		}
		if size != group.Size {
			guest.Resize(group, size, nil)
		}
		return nil
	})
}

func (d scalingGroup) Read(ctx context.Context, have providers.Instance, _ providers.Freshness) (providers.Object, error) {
	inbox, err := inboxOf(ctx, d.hub, have)
	if err != nil {
		return providers.Object{}, err
	}
	return providers.Object{Attributes: groupAttributes(inbox.Group)}, nil
}

type scalingPolicy struct {
	recorded
	hub *guest.Hub
}

func (d scalingPolicy) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	return created(want, d.apply(ctx, want.Mark, want.Properties))
}

func (d scalingPolicy) Update(ctx context.Context, have, want providers.Instance, _ []string) (providers.Receipt, error) {
	return providers.Receipt{}, d.apply(ctx, have.Mark, want.Properties)
}

func (d scalingPolicy) apply(ctx context.Context, mark providers.Mark, p value.Value) error {
	group, err := resolve(ctx, d.hub, p.Get("auto_scaling_group_id"), "an AutoScalingGroup", state.GroupRole)
	if err != nil {
		return err
	}
	policy := state.Policy{
		Group: group.Mark, Type: plain(p, "adjustment_type"),
		Adjustment: p.Get("scaling_adjustment").Float(), MinStep: p.Get("min_adjustment_step").Int(),
	}
	if p.Has("cooldown") {
		policy.Cooldown = new(p.Get("cooldown").Float())
	}
	return d.hub.Change(ctx, mark, state.PolicyRole, func(inbox *state.Inbox) error {
		inbox.Policy = policy
		return nil
	})
}

func (d scalingPolicy) Read(ctx context.Context, have providers.Instance, _ providers.Freshness) (providers.Object, error) {
	inbox, err := inboxOf(ctx, d.hub, have)
	if err != nil {
		return providers.Object{}, err
	}
	url := d.hub.URL(inbox)
	return ready(map[string]any{"signal_url": url, "alarm_url": url}), nil
}
