package policy

import (
	"cmp"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// writtenRule is a firewall rule with the values that its template gave it, whatever the resource's type.
type writtenRule struct {
	whole                          value.Value // at the position of the rule
	group                          value.Value
	direction, ethertype, protocol value.Value
	portMin, portMax               value.Value
	prefix, remoteGroup            value.Value
	fromGroup                      bool // the peers are surely a group, though which may be unknown
}

// writtenRules returns the firewall rules that a resource declares.
func writtenRules(node *graph.Node) (rules []writtenRule) {
	switch node.Type {
	case neutronGroup, ec2Group:
		self := value.Unknown(string(node.Address))
		for _, item := range items(field(node.Properties, "rules")) {
			r := inlineRule(item, self)
			r.whole, r.group = item.At(cmp.Or(item.Pos(), node.Properties.Get("rules").Pos(), node.Pos)), self
			rules = append(rules, r)
		}
	case neutronRule:
		r := neutronFields(node.Properties)
		r.whole, r.group, r.remoteGroup = value.Null.At(node.Pos), field(node.Properties, "security_group"), field(node.Properties, "remote_group")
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

// items is Items, but an unknown list has one unknown item.
func items(list value.Value) []value.Value {
	if list.IsUnknown() {
		return []value.Value{list}
	}
	return list.Items()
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
