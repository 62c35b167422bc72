package openstack

import (
	"strings"

	"github.com/damperhq/damper/providers"
)

var (
	networks       = neutronCollection("neutron.network", "network", "networks", "network", "networks")
	subnets        = neutronCollection("neutron.subnet", "subnet", "subnets", "subnet", "subnets")
	subnetPools    = neutronCollection("neutron.subnetpool", "subnet pool", "subnetpools", "subnetpool", "subnetpools")
	addressScopes  = neutronCollection("neutron.address_scope", "address scope", "address-scopes", "address_scope", "address_scopes")
	segments       = neutronCollection("neutron.segment", "segment", "segments", "segment", "segments")
	ports          = neutronCollection("neutron.port", "port", "ports", "port", "ports")
	routers        = neutronCollection("neutron.router", "router", "routers", "router", "routers")
	floatingIPs    = neutronCollection("", "floating IP", "floatingips", "floatingip", "floatingips")
	securityGroups = neutronCollection("neutron.security_group", "security group", "security-groups", "security_group", "security_groups")
	qosPolicies    = neutronCollection("neutron.qos_policy", "QoS policy", "qos/policies", "policy", "policies")

	securityGroupRules = neutronCollection("", "security group rule", "security-group-rules", "security_group_rule", "security_group_rules")
	trunks             = neutronCollection("", "trunk", "trunks", "trunk", "trunks")
	rbacPolicies       = neutronCollection("", "RBAC policy", "rbac-policies", "rbac_policy", "rbac_policies")
)

func neutronCollection(name providers.Collection, noun, path, one, many string) collection {
	return collection{
		name: name, noun: noun, service: neutron, path: strings.Split(path, "/"), one: one, many: many,
		projectKey: "project_id",
		ownFirst:   name == "neutron.security_group", // every project has one called "default"
	}
}

func networkCollections() []collection {
	novaNetworks := networks
	novaNetworks.name = "nova.network"
	return []collection{networks, novaNetworks, subnets, subnetPools, addressScopes, segments, ports, routers, securityGroups, qosPolicies}
}

func networkKinds() []*kind {
	return []*kind{
		netKind(), providerNetKind(), subnetKind(), subnetPoolKind(), portKind(), trunkKind(),
		routerKind(), routerInterfaceKind(), routerGatewayKind(), extraRouteKind(), extraRouteSetKind(),
		securityGroupKind(), securityGroupRuleKind(), ec2GroupKind(),
		floatingIPKind(), floatingAssociationKind(), novaFloatingIPKind(), novaFloatingAssociationKind(),
		qosPolicyKind(), qosBandwidthLimitKind(), rbacPolicyKind(),
	}
}
