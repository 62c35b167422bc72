package policy

import (
	"cmp"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

const (
	neutronGroup = "OS::Neutron::SecurityGroup"
	neutronRule  = "OS::Neutron::SecurityGroupRule"
	ec2Group     = "AWS::EC2::SecurityGroup"
)

// writtenRule is a firewall rule with the values that its template gave it, whatever the resource's type.
type writtenRule struct {
	pos                            diag.Pos
	group                          value.Value
	direction, ethertype, protocol value.Value
	portMin, portMax               value.Value
	prefix, remoteGroup            value.Value
	fromGroup                      bool // the peers are surely a group, though which may be unknown
}

// writtenRules returns the firewall rules that a resource declares.
func writtenRules(node *graph.Node) (rules []writtenRule) {
	self := value.Unknown(string(node.Address))
	add := func(property string, read func(value.Value) writtenRule) {
		declared := field(node.Properties, property)
		items := declared.Items()
		if declared.IsUnknown() {
			items = []value.Value{declared}
		}
		for _, item := range items {
			r := read(item)
			r.pos, r.group = cmp.Or(item.Pos(), declared.Pos(), node.Pos), self
			rules = append(rules, r)
		}
	}
	switch node.Type {
	case neutronGroup:
		add("rules", func(item value.Value) writtenRule { return inlineRule(item, self) })
	case ec2Group:
		add("SecurityGroupIngress", func(item value.Value) writtenRule { return ec2Rule(item, "ingress") })
		add("SecurityGroupEgress", func(item value.Value) writtenRule { return ec2Rule(item, "egress") })
	case neutronRule:
		r := neutronFields(node.Properties)
		r.pos, r.group, r.remoteGroup = node.Pos, field(node.Properties, "security_group"), field(node.Properties, "remote_group")
		rules = append(rules, r)
	}
	return rules
}

// field is Get, but every part of an unknown map is unknown.
func field(fields value.Value, name string) value.Value {
	if fields.IsUnknown() {
		return value.Unknown("").At(fields.Pos())
	}
	return fields.Get(name)
}

func neutronFields(rule value.Value) writtenRule {
	return writtenRule{
		direction: field(rule, "direction"), ethertype: field(rule, "ethertype"), protocol: field(rule, "protocol"),
		portMin: field(rule, "port_range_min"), portMax: field(rule, "port_range_max"), prefix: field(rule, "remote_ip_prefix"),
	}
}

// inlineRule follows Heat: remote_mode alone decides which of the prefix and the group counts.
func inlineRule(rule, self value.Value) writtenRule {
	r := neutronFields(rule)
	switch mode := field(rule, "remote_mode"); {
	case mode.IsUnknown():
		r.remoteGroup = value.Unknown("")
	case mode.Reveal().Text() == "remote_group_id":
		r.fromGroup, r.remoteGroup = true, rule.Get("remote_group_id")
		if r.remoteGroup.IsEmpty() {
			r.remoteGroup = self
		}
	}
	return r
}

// ec2Rule follows Heat, which drops CidrIp from a rule that has no ports.
func ec2Rule(rule value.Value, direction string) writtenRule {
	r := writtenRule{
		direction: value.String(direction), protocol: field(rule, "IpProtocol"),
		portMin: field(rule, "FromPort"), portMax: field(rule, "ToPort"), remoteGroup: field(rule, "SourceSecurityGroupId"),
	}
	if r.remoteGroup.IsEmpty() {
		r.remoteGroup = field(rule, "SourceSecurityGroupName")
	}
	if !r.portMin.IsNull() || !r.portMax.IsNull() {
		r.prefix = field(rule, "CidrIp")
	}
	return r
}
