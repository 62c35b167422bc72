package openstack

import (
	"slices"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var ec2RuleField = providers.Field{Type: providers.Map, Fields: []providers.Field{
	{Name: "IpProtocol", Clean: unsetIfEmpty, Doc: "A protocol's name or number; by default, any."},
	{Name: "FromPort", Type: providers.Integer, Clean: inRange(-1, highestPort), Doc: "The first port, or the ICMP type; -1 for any."},
	{Name: "ToPort", Type: providers.Integer, Clean: inRange(-1, highestPort), Doc: "The last port, or the ICMP code; -1 for any."},
	{Name: "CidrIp", Clean: cleanCIDR, Doc: "The range at the other end. As in Heat, it is ignored in a rule with neither port."},
	{Name: "SourceSecurityGroupId", Aliases: []string{"SourceSecurityGroupName"}, Clean: unsetIfEmpty, Doc: "The group at the other end."},
	{Name: "SourceSecurityGroupOwnerId", Unsupported: "Heat does not implement it either"},
}}

// ec2GroupKind is a security group in CloudFormation's spelling, which Prepare turns into Neutron's.
func ec2GroupKind() *kind {
	group := securityGroupKind()
	fields := []providers.Field{
		{Name: "GroupDescription", Required: true, Doc: "A description. The ownership mark is added to its end."},
		{Name: "SecurityGroupIngress", Type: providers.List, Item: &ec2RuleField, Doc: "The traffic to let in."},
		{Name: "SecurityGroupEgress", Type: providers.List, Item: &ec2RuleField, Doc: "The traffic to let out; by default, all."},
		{Name: "VpcId", Unsupported: "Heat ignores it"},
	}
	for i := range fields {
		fields[i].Cost = providers.Update
	}
	for _, field := range group.Fields {
		field.Internal = true
		fields = append(fields, field)
	}
	group.Type, group.Doc = "AWS::EC2::SecurityGroup", "A security group with IPv4 rules. Plans and policy see it as an `OS::Neutron::SecurityGroup`."
	group.Fields, group.Prepare = fields, prepareEC2Group
	return group
}

func prepareEC2Group(node *graph.Node) (value.Value, error) {
	p := node.Properties
	rules := slices.Concat(neutronRules(p.Get("SecurityGroupIngress"), "ingress"), neutronRules(p.Get("SecurityGroupEgress"), "egress"))
	translated := *node
	translated.Properties = value.Map().At(p.Pos()).With("description", p.Get("GroupDescription")).With("rules", value.List(rules...).At(p.Pos()))
	return prepareSecurityGroup(&translated)
}

func neutronRules(written value.Value, direction string) []value.Value {
	if written.IsUnknown() {
		return []value.Value{written}
	}
	return written.Transform(func(rule value.Value) value.Value { return neutronRule(rule, direction) }).Items()
}

func neutronRule(written value.Value, direction string) value.Value {
	if written.IsUnknown() {
		return written
	}
	rule := value.Of(map[string]any{"direction": direction, "ethertype": "IPv4", "remote_mode": "remote_ip_prefix"})
	set := func(key string, v value.Value) {
		if !v.IsNull() && v.Reveal().Int() >= 0 {
			rule = rule.With(key, v)
		}
	}
	set("protocol", written.Get("IpProtocol"))
	set("port_range_min", written.Get("FromPort"))
	set("port_range_max", written.Get("ToPort"))
	switch {
	case written.Has("SourceSecurityGroupId"):
		set("remote_mode", value.String("remote_group_id"))
		set("remote_group_id", written.Get("SourceSecurityGroupId"))
	case written.Has("FromPort") || written.Has("ToPort"):
		set("remote_ip_prefix", written.Get("CidrIp"))
	}
	return rule.At(written.Pos())
}
