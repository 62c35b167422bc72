package openstack

import (
	"context"
	"errors"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

func securityGroupRuleKind() *kind {
	return regularKind(securityGroupRules, providers.Kind{
		Type: "OS::Neutron::SecurityGroupRule",
		Doc:  "One rule of a security group, for groups that refer to each other or that belong to another stack.",
		Fields: []providers.Field{
			{Name: "security_group", Required: true, Refers: securityGroups.name, Doc: "The group that it is added to."},
			{Name: "description", Doc: neutronDescription.Doc},
			ruleDirection, ruleEthertype,
			{Name: "protocol", Default: "tcp", Clean: unsetIfEmpty, Doc: "A protocol's name or number."},
			rulePortMin, rulePortMax, rulePrefix,
			{Name: "remote_group", Refers: securityGroups.name, Clean: unsetIfEmpty, Doc: "The group at the other end."},
		},
		Prepare: func(node *graph.Node) (value.Value, error) {
			p := node.Properties
			fault := conflict(node, "remote_ip_prefix", "remote_group")
			first, last := p.Get("port_range_min"), p.Get("port_range_max")
			if last.Kind() == value.KindInt && first.Int() > last.Int() && p.Get("protocol").IsKnown() && !isICMP(p) {
				fault = errors.Join(fault, faultAt(node, "port_range_max", "property port_range_max is below port_range_min"))
			}
			return p, fault
		},
		Links: func(p value.Value) providers.Links {
			key := ruleKey(p.With("remote_group_id", p.Get("remote_group")))
			return providers.Links{Claims: claim("rule", p.Get("security_group"), value.String(key))}
		},
	}, func(d regular) providers.Driver {
		d.amend = func(_ context.Context, body, _, _ value.Value) (value.Value, error) { return sendableRule(body), nil }
		return securityGroupRuleDriver{d}
	})
}

type securityGroupRuleDriver struct{ regular }

// Read gives no properties: Neutron cannot change a rule, so any difference is one of spelling.
func (d securityGroupRuleDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	object, err := d.regular.Read(ctx, have, fresh)
	return providers.Object{Attributes: object.Attributes, Mark: object.Mark}, err
}
