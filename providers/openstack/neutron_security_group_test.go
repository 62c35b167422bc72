package openstack

import (
	"net/http"
	"strings"
)

func hasRules(rules string) action {
	return shows("network/security-groups/$group", `{security_group: {security_group_rules: [`+rules+`]}}`)
}

func deleteRulesByHand(filter string) action {
	return func(c *conformance) {
		for _, rule := range c.client.List(c.expand("network/security-group-rules?security_group_id=$group&" + filter)) {
			c.client.Delete("network/security-group-rules/" + rule["id"].(string))
		}
	}
}

func securityGroupCases() []conformanceCase {
	const (
		egress  = `{direction: egress, ethertype: IPv4}, {direction: egress, ethertype: IPv6}, `
		ingress = `{protocol: tcp, port_range_min: null, port_range_max: null}, {protocol: udp, port_range_min: 1, port_range_max: 1023},
        {protocol: icmp, port_range_min: 0, port_range_max: 0}, {protocol: ipv6-icmp}, {remote_group_id: $group}, {remote_group_id: $peer}, `
		ec2Ingress = `{protocol: icmp, port_range_min: null, remote_ip_prefix: 10.0.0.0/8}, {protocol: udp, remote_ip_prefix: null},
        {port_range_min: 22, remote_group_id: $peer}, `
	)
	return []conformanceCase{{
		name: "security group", kinds: []string{"OS::Neutron::SecurityGroup"},
		template: `
resources:
  peer: {type: OS::Neutron::SecurityGroup, properties: {description: ` + strings.Repeat("é", 255) + `}}
  group:
    type: OS::Neutron::SecurityGroup
    properties:
      description: Web
      rules:
        - {protocol: tcp, port_range_min: 22, port_range_max: 22}
        - {protocol: 6, port_range_min: "22", port_range_max: 22, remote_ip_prefix: 0.0.0.0/0, remote_group_id: ignored}
        - {protocol: TCP, port_range_min: 0, port_range_max: 65535, remote_ip_prefix: 10.0.0.1/8}
        - {protocol: tcp, port_range_min: 1, port_range_max: 65535, remote_ip_prefix: 10.0.0.0/8}
        - {protocol: udp, port_range_min: 0, port_range_max: 1023}
        - {protocol: icmp, port_range_min: 0, port_range_max: 0}
        - {protocol: icmp, ethertype: IPv6, remote_ip_prefix: "::/0"}
        - {remote_mode: remote_group_id}
        - {remote_mode: remote_group_id, remote_group_id: {get_resource: peer}, remote_ip_prefix: 0.0.0.0/0}`,
		check: hasRules(egress + ingress + `{port_range_min: 22}`),
		steps: []step{{
			name: "a rule added by hand",
			tamper: byHand(http.MethodPost, "network/security-group-rules",
				`{security_group_rule: {security_group_id: $group, direction: ingress, protocol: tcp}}`),
			plan: []string{"update group: rules (drift)"}, check: hasRules(egress + ingress + `{port_range_min: 22}`),
		}, {
			name:   "rules removed by hand",
			tamper: all(deleteRulesByHand("port_range_min=22"), deleteRulesByHand("direction=egress&ethertype=IPv6")),
			plan:   []string{"update group: rules, default_egress (drift)"}, check: hasRules(egress + ingress + `{port_range_min: 22}`),
		}, {
			name: "a rule is narrowed",
			edit: []string{"Web", "Shop", "port_range_max: 22}", "port_range_max: 22, remote_ip_prefix: 10.0.0.0/8}", "- {protocol: 6,", "# {"},
			plan: []string{"update group: description, rules"}, check: hasRules(egress + ingress + `{port_range_min: 22, remote_ip_prefix: 10.0.0.0/8}`),
		}, {
			name: "an egress rule ends the default ones",
			edit: []string{"{protocol: tcp, port_range_min: 22", "{direction: egress, protocol: tcp, port_range_min: 22"},
			plan: []string{"update group: rules, default_egress"}, check: hasRules(ingress + `{direction: egress, port_range_min: 22}`),
		}, {
			name: "they come back without it",
			edit: []string{"- {direction: egress", "# {"},
			plan: []string{"update group: rules, default_egress"}, check: hasRules(egress + ingress),
		}, {
			name:   "a group that rules refer to is deleted by hand",
			tamper: deleteByHand("security-groups/$peer"),
			plan:   []string{"create peer (drift)", "update group: rules (drift)"}, check: hasRules(egress + ingress),
		}},
	}, {
		name: "EC2 security group", kinds: []string{"AWS::EC2::SecurityGroup"},
		template: `
resources:
  peer: {type: AWS::EC2::SecurityGroup, properties: {GroupDescription: Peer}}
  group:
    type: AWS::EC2::SecurityGroup
    properties:
      GroupDescription: Web
      SecurityGroupIngress:
        - {IpProtocol: icmp, FromPort: "-1", ToPort: "-1", CidrIp: 10.0.0.0/8}
        - {IpProtocol: udp, CidrIp: 10.0.0.0/8}
        - {IpProtocol: tcp, FromPort: "22", ToPort: "22", SourceSecurityGroupName: {get_resource: peer}}`,
		check: hasRules(egress + ec2Ingress),
		steps: []step{{
			name: "a rule removed by hand", tamper: deleteRulesByHand("port_range_min=22"),
			plan: []string{"update group: rules (drift)"}, check: hasRules(egress + ec2Ingress),
		}, {
			name: "an egress rule ends the default ones", edit: []string{"Web", "Shop\n      SecurityGroupEgress: [{IpProtocol: tcp, FromPort: 443, ToPort: 443}]"},
			plan: []string{"update group: description, rules, default_egress"}, check: hasRules(ec2Ingress + `{direction: egress, port_range_min: 443}`),
		}},
	}, {
		name: "security group rule", kinds: []string{"OS::Neutron::SecurityGroupRule"},
		template: `
resources:
  group: {type: OS::Neutron::SecurityGroup, properties: {rules: [{protocol: icmp}]}}
  rule:
    type: OS::Neutron::SecurityGroupRule
    properties: {security_group: {get_resource: group}, remote_group: {get_resource: group}, port_range_min: 1, port_range_max: 65535, description: Inside}`,
		check: hasRules(egress + `{protocol: icmp}, {id: $rule, protocol: tcp, port_range_min: null, remote_group_id: $group}`),
		steps: []step{{
			name: "its group leaves it alone", edit: []string{"{protocol: icmp}", "{protocol: udp}"},
			plan: []string{"update group: rules"}, check: hasRules(egress + `{protocol: udp}, {id: $rule}`),
		}, {
			name: "replaced by its twin", edit: []string{"Inside", "Within"},
			plan: []string{"replace rule: description"}, check: hasRules(egress + `{protocol: udp}, {id: $rule}`),
		}, {
			name: "deleted by hand", tamper: deleteByHand("security-group-rules/$rule"), plan: []string{"create rule (drift)"},
		}, {
			name: "moved into its group",
			edit: []string{
				"{protocol: udp}", "{protocol: udp}, {protocol: tcp, remote_mode: remote_group_id}",
				"  rule:\n    type:", "  # rule:\n  # type:", "    properties: {security_group:", "  # properties: {security_group:",
			},
			plan: []string{"update group: rules", "delete rule"}, check: hasRules(egress + `{protocol: udp}, {protocol: tcp, remote_group_id: $group, description: ""}`),
		}, {
			name: "and out again",
			edit: []string{
				", {protocol: tcp, remote_mode: remote_group_id}", "",
				"  # rule:\n  # type:", "  rule:\n    type:", "  # properties: {security_group:", "    properties: {security_group:",
			},
			plan: []string{"update group: rules", "create rule"}, check: hasRules(egress + `{protocol: udp}, {id: $rule}`),
		}},
	}}
}
