package openstack

import "github.com/damperhq/damper/internal/value"

const (
	// anySubnetTopic is offered by every subnet.
	anySubnetTopic = "subnets"
	// routingTopic is offered by every gateway and router interface. A floating IP needs a path
	// from its port to the outside, and a port's ID does not tell which of them lie on it.
	routingTopic = "routing"
)

// subnetsTopic is offered by the subnets of a network.
func subnetsTopic(network value.Value) string { return "subnets:" + network.Key() }

func interfacesTopic(router value.Value) string { return "interfaces:" + router.Key() }

func gatewayTopic(router value.Value) string { return "gateway:" + router.Key() }

// claim names what the parts identify together, or nothing if one of them is unset.
func claim(what string, parts ...value.Value) []string {
	for _, part := range parts {
		if part.IsNull() {
			return nil
		}
	}
	return []string{what + ":" + value.List(parts...).Key()}
}
