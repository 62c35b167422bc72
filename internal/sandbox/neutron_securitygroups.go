package sandbox

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

var protocolNumbers = map[string]int{
	"ah": 51, "dccp": 33, "egp": 8, "esp": 50, "gre": 47, "hopopt": 0, "icmp": 1, "icmpv6": 58, "igmp": 2, "ip": 0, "ipip": 4,
	"ipv6-encap": 41, "ipv6-frag": 44, "ipv6-icmp": 58, "ipv6-nonxt": 59, "ipv6-opts": 60, "ipv6-route": 43,
	"ospf": 89, "pgm": 113, "rsvp": 46, "sctp": 132, "tcp": 6, "udp": 17, "udplite": 136, "vrrp": 112,
}

func (n *neutron) addSecurityGroups() {
	n.groups = n.standard(&collection{
		one: "security_group", many: "security_groups", path: "security-groups",
		title: "SecurityGroup", missing: "Security group %s does not exist",
		schema: schema{"name": nameField, "stateful": enabledField, "shared": computed},
		admit:  n.admitGroup, stored: n.addFirstRules, release: n.releaseGroup, shared: n.isShared,
		dress: func(r *request, view object) {
			view["shared"] = n.isShared(r, view)
			view["security_group_rules"] = each(n.rules.where("security_group_id", view.id()), func(rule object) object { return n.rules.view(r, rule) })
		},
	})
	fixed := func(is check) field { return field{is: nullable(is), fixed: true} }
	n.rules = n.standard(&collection{
		one: "security_group_rule", many: "security_group_rules", path: "security-group-rules",
		title: "SecurityGroupRule", missing: "Security group rule %s does not exist",
		schema: schema{
			"security_group_id": fixedID,
			"description":       {is: shortText, def: "", fixed: true},
			"direction":         {is: oneOf("ingress", "egress"), required: true, fixed: true},
			"ethertype":         {is: matching(`(?i)ipv[46]`), def: "IPv4", fixed: true},
			"protocol":          fixed(anything),
			"port_range_min":    fixed(between(0, 65535)), "port_range_max": fixed(between(0, 65535)),
			"remote_ip_prefix": fixed(either(aCIDR, anAddress)), "remote_group_id": fixed(anID),
			"remote_address_group_id": computed, "normalized_cidr": computed,
		},
		admit: n.admitRule,
		batch: func(rules []object) error {
			if len(union(pluck(rules, "security_group_id"))) > 1 {
				return refuse(http.StatusBadRequest, "SecurityGroupNotSingleGroupRules", "Only allowed to update rules for one security profile at a time")
			}
			return nil
		},
		shared: func(r *request, rule object) bool {
			return n.groups.get(rule.str("security_group_id"))["project_id"] == r.project
		},
	})
}

// defaultGroup returns the group that a project's ports get unless they choose, and makes it at first use.
func (n *neutron) defaultGroup(r *request, project string) object {
	if group := n.groups.first("_default", project); group != nil {
		return group
	}
	return must(n.groups.insert(r.elevated(project), object{"name": "default", "description": "Default security group", "_default": project}))
}

func (n *neutron) admitGroup(_ *request, group, old, given object) error {
	switch isDefault := group.has("_default"); {
	case !isDefault && strings.EqualFold(group.str("name"), "default"):
		return clash("SecurityGroupDefaultAlreadyExists", "Default security group already exists.")
	case isDefault && old != nil && given.has("name"):
		return clash("SecurityGroupCannotUpdateDefault", "Updating default security group not allowed.")
	case old != nil && old["stateful"] != group["stateful"]:
		return n.checkGroupUnused(group)
	}
	return nil
}

// addFirstRules lets all traffic out of a new group, and into a default group from its own members.
func (n *neutron) addFirstRules(r *request, group, old object) error {
	if old != nil {
		return nil
	}
	for _, ethertype := range []string{"IPv4", "IPv6"} {
		rules := []object{{"direction": "egress"}}
		if group.has("_default") {
			rules = append(rules, object{"direction": "ingress", "remote_group_id": group.id()})
		}
		for _, rule := range rules {
			rule = rule.with(object{"security_group_id": group.id(), "ethertype": ethertype, "description": nil})
			if _, err := n.rules.insert(r.elevated(group.str("project_id")), rule); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *neutron) checkGroupUnused(group object) error {
	if n.ports.first("security_groups", group.id()) != nil {
		return clash("SecurityGroupInUse", "Security Group %s in use.", group.id())
	}
	return nil
}

func (n *neutron) releaseGroup(r *request, group object) error {
	if err := n.checkGroupUnused(group); err != nil {
		return err
	}
	if group.has("_default") && !r.admin {
		return clash("SecurityGroupCannotRemoveDefault", "Insufficient rights for removing default security group.")
	}
	n.rules.purge("security_group_id", group.id())
	n.rules.purge("remote_group_id", group.id())
	n.grants.purge("object_id", group.id())
	return nil
}

func (n *neutron) admitRule(r *request, rule, _, _ object) error {
	rule["ethertype"] = "IPv" + rule.str("ethertype")[3:]
	protocol, err := settleProtocol(rule)
	if err != nil {
		return err
	}
	if err := settlePorts(rule, protocol); err != nil {
		return err
	}
	remote, err := settleRemote(rule)
	if err != nil {
		return err
	}
	for _, id := range []string{rule.str("security_group_id"), cmp.Or(rule.str("remote_group_id"), rule.str("security_group_id"))} {
		if _, err := n.groups.find(r, id); err != nil {
			return err
		}
	}
	rule["_meaning"] = fmt.Sprint(rule.key("security_group_id", "direction", "ethertype", "port_range_min", "port_range_max", "remote_group_id"), protocol, " ", remote)
	if twin := n.rules.first("_meaning", rule.str("_meaning")); twin != nil && twin.id() != rule.id() {
		return clash("SecurityGroupRuleExists", "Security group rule already exists. Rule id is %s.", twin.id())
	}
	return nil
}

// settleProtocol returns the number of the rule's protocol, or -1 for all.
func settleProtocol(rule object) (int, error) {
	if rule["protocol"] == nil {
		return -1, nil
	}
	name := strings.ToLower(fmt.Sprint(rule["protocol"]))
	number, known := protocolNumbers[name]
	if parsed, err := strconv.ParseUint(name, 10, 8); err == nil {
		number, known = int(parsed), true
	}
	switch {
	case !known:
		return 0, refuse(http.StatusBadRequest, "SecurityGroupRuleInvalidProtocol", "Security group rule protocol %s not supported.", name)
	case rule["ethertype"] == "IPv4" && slices.Contains([]int{41, 43, 44, 58, 59, 60}, number):
		return 0, refuse(http.StatusBadRequest, "SecurityGroupEthertypeConflictWithProtocol", "Invalid ethertype IPv4 for protocol %s.", name)
	case rule["ethertype"] == "IPv6" && name == "1":
		name, number = "58", 58
	case rule["ethertype"] == "IPv6" && (name == "icmp" || name == "icmpv6"):
		name, number = "ipv6-icmp", 58
	}
	rule["protocol"] = name
	return number, nil
}

func settlePorts(rule object, protocol int) error {
	low, hasLow := rule["port_range_min"].(int)
	high, hasHigh := rule["port_range_max"].(int)
	isICMP := protocol == 1 || protocol == 58
	switch {
	case !hasLow && !hasHigh:
	case protocol < 0:
		return refuse(http.StatusBadRequest, "SecurityGroupProtocolRequiredWithPorts", "Must also specify protocol if port range is given.")
	case isICMP && max(low, high) > 255:
		return refuse(http.StatusBadRequest, "SecurityGroupInvalidIcmpValue", "Invalid value for ICMP type or code %d. It must be 0 to 255.", max(low, high))
	case isICMP && !hasLow:
		return refuse(http.StatusBadRequest, "SecurityGroupMissingIcmpType", "ICMP code (port-range-max) %d is provided but ICMP type (port-range-min) is missing.", high)
	case isICMP:
	case !slices.Contains([]int{6, 17, 33, 132, 136}, protocol):
		return refuse(http.StatusBadRequest, "SecurityGroupInvalidProtocolForPort", "Ports cannot be specified for protocol %s.", rule["protocol"])
	case hasLow && low == 0 || hasHigh && high == 0:
		return refuse(http.StatusBadRequest, "SecurityGroupInvalidPortValue", "Invalid value for port 0")
	case !hasLow || !hasHigh || low > high:
		return refuse(http.StatusBadRequest, "SecurityGroupInvalidPortRange", "For TCP/UDP protocols, port_range_min must be <= port_range_max")
	case low == 1 && high == 65535:
		rule["port_range_min"], rule["port_range_max"] = nil, nil
	}
	return nil
}

// settleRemote returns the prefix that the rule is limited to, which is empty for the whole internet.
func settleRemote(rule object) (string, error) {
	if rule["remote_ip_prefix"] == nil {
		return "", nil
	}
	if rule["remote_group_id"] != nil {
		return "", refuse(http.StatusBadRequest, "SecurityGroupMultipleRemoteEntities",
			"Only one of remote_ip_prefix or remote_group_id or remote_address_group_id may be provided.")
	}
	if host := rule.addr("remote_ip_prefix"); host.IsValid() {
		rule["remote_ip_prefix"] = netip.PrefixFrom(host, host.BitLen()).String()
	}
	prefix := rule.prefix("remote_ip_prefix")
	if rule["ethertype"] != fmt.Sprint("IPv", versionOf(prefix.Addr())) {
		return "", refuse(http.StatusBadRequest, "SecurityGroupRuleParameterConflict",
			"Conflicting value ethertype %s for CIDR %s", rule["ethertype"], rule["remote_ip_prefix"])
	}
	if rule["normalized_cidr"] = prefix.String(); prefix.Bits() == 0 {
		return "", nil
	}
	return rule.str("remote_ip_prefix"), nil
}
