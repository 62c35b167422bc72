package openstack

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

func qosPolicyKind() *kind {
	return regularKind(qosPolicies, providers.Kind{
		Type:       "OS::Neutron::QoSPolicy",
		Doc:        "A set of quality-of-service rules for ports and networks. It needs an administrator on most clouds.",
		Fields:     []providers.Field{neutronName, neutronDescription, neutronShared, neutronTenant},
		Attributes: []providers.Attribute{{Name: "rules", Doc: "Its rules, as Neutron shows them."}},
	}, func(d regular) providers.Driver {
		d.resets = map[string]any{"shared": false}
		return d
	})
}

func qosBandwidthLimitKind() *kind {
	return &kind{
		Kind: providers.Kind{
			Type: "OS::Neutron::QoSBandwidthLimitRule",
			Doc:  "Limits the bandwidth of the ports that have a QoS policy.",
			Fields: []providers.Field{
				{Name: "policy", Required: true, Refers: qosPolicies.name, Doc: "The policy that it is added to."},
				{Name: "max_kbps", Type: providers.Integer, Required: true, Clean: inRange(0, math.MaxInt32), Cost: providers.Update, Doc: "The limit, in kilobits a second."},
				{Name: "max_burst_kbps", Type: providers.Integer, Default: 0, Clean: inRange(0, math.MaxInt32), Cost: providers.Update, Doc: "The burst, in kilobits."},
				{Name: "direction", Default: "egress", Allowed: []string{"egress", "ingress"}, Cost: providers.Update, Doc: "The traffic to limit, as the server sees it."},
				neutronTenant,
			},
			Attributes: []providers.Attribute{neutronShowAttribute},
			Links: func(p value.Value) providers.Links {
				return providers.Links{Claims: claim("bandwidth limit", p.Get("policy"), p.Get("direction"))}
			},
		},
		driver: func(s *session) providers.Driver { return qosLimitDriver{s} },
	}
}

func qosLimits(p value.Value) collection {
	limits := neutronCollection("", "bandwidth limit", "bandwidth_limit_rules", "bandwidth_limit_rule", "bandwidth_limit_rules")
	return limits.under(qosPolicies, text(p.Get("policy")))
}

func qosLimitOf(rule value.Value) value.Value {
	return subset(rule, "max_kbps", "max_burst_kbps", "direction")
}

type qosLimitDriver struct{ s *session }

// limitWith returns the policy's limit that has the given value at key, or null.
func (d qosLimitDriver) limitWith(ctx context.Context, p value.Value, key string, v value.Value, fresh providers.Freshness) (value.Value, error) {
	policy, err := d.s.read(ctx, qosPolicies, text(p.Get("policy")), fresh)
	rules := policy.Get("rules")
	return rules.Index(slices.IndexFunc(rules.Items(), func(rule value.Value) bool {
		return rule.Get("type").Text() == "bandwidth_limit" && rule.Get(key).Equal(v)
	})), err
}

func (d qosLimitDriver) Reserve(ctx context.Context, want providers.Instance) (value.Value, error) {
	p := want.Properties
	rule, err := d.limitWith(ctx, p, "direction", p.Get("direction"), providers.Freshness{})
	if !rule.IsNull() {
		err = notOurs(fmt.Sprintf("QoS policy %s has an %s limit", p.Get("policy").Text(), p.Get("direction").Text()))
	}
	return value.Null, err
}

func (d qosLimitDriver) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	made, err := d.s.create(ctx, qosLimits(want.Properties), want.Properties.Without("policy"))
	return providers.Receipt{ID: made.Get("id").Text()}, err
}

func (d qosLimitDriver) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	p := want.Properties
	rule, err := d.limitWith(ctx, p, "direction", p.Get("direction"), providers.Freshness{})
	if !qosLimitOf(rule).Equal(qosLimitOf(p)) {
		return nil, ignoreGone(err)
	}
	return []string{rule.Get("id").Text()}, nil
}

func (d qosLimitDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	rule, err := d.limitWith(ctx, have.Properties, "id", value.String(have.ID), fresh)
	if err == nil && rule.IsNull() {
		rule, err = d.s.get(ctx, qosLimits(have.Properties), have.ID)
	}
	limit := qosLimitOf(rule)
	return providers.Object{Properties: limit, Attributes: value.Null.With("show", limit.With("id", rule.Get("id")))}, err
}

func (d qosLimitDriver) Update(ctx context.Context, have, want providers.Instance, _ []string) (providers.Receipt, error) {
	return providers.Receipt{}, d.s.update(ctx, qosLimits(have.Properties), have.ID, qosLimitOf(want.Properties))
}

func (d qosLimitDriver) Delete(ctx context.Context, have providers.Instance) error {
	return d.s.remove(ctx, qosLimits(have.Properties), have.ID)
}
