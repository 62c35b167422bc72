package openstack

import (
	"context"
	"math"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var listenerKind = octaviaKind(listeners, providers.Kind{
	Type: "OS::Octavia::Listener",
	Doc:  "A port on which a load balancer takes traffic.",
	Fields: []providers.Field{
		neutronName, octaviaDescription,
		{Name: "loadbalancer", Doc: "Its load balancer, if not that of default_pool.", Refers: loadBalancers.name, Clean: unsetIfEmpty},
		octaviaProtocol, octaviaPort,
		{Name: "default_pool", Doc: "Where its traffic goes. If it is unset, a pool may name the listener.", Refers: pools.name, Clean: unsetIfEmpty, Computed: true, Cost: providers.Update},
		{Name: "allowed_cidrs", Type: providers.List, Doc: "Who may connect, if not everyone.", Item: &providers.Field{Clean: cleanNetworkCIDR}, Unordered: true, Cost: providers.Update},
		{Name: "connection_limit", Type: providers.Integer, Doc: "The most connections at a time, or -1.", Default: -1, Clean: inRange(-1, math.MaxInt32), Cost: providers.Update},
		{Name: "default_tls_container_ref", Doc: "The certificate for TERMINATED_HTTPS, in the key manager.", Clean: unsetIfEmpty, Cost: providers.Update},
		{Name: "sni_container_refs", Type: providers.List, Doc: "More certificates, chosen by host name.", Item: &providers.Field{}, Unordered: true, Cost: providers.Update},
		neutronAdminState, octaviaTenant,
	},
	Attributes: []providers.Attribute{
		{Name: "loadbalancers", Doc: "Its load balancer, as a list of one with its id."},
		{Name: "default_pool_id", Doc: "Where its traffic goes.", Follows: []string{"default_pool"}},
	},
	Prepare: func(node *graph.Node) (value.Value, error) {
		var faults diag.List
		p := node.Properties
		if surelyUnset(p, "loadbalancer", "default_pool") {
			faults.Addf(node.Pos, "property loadbalancer or default_pool is required")
		}
		if text(p.Get("protocol")) == "TERMINATED_HTTPS" && surelyUnset(p, "default_tls_container_ref") {
			faults.Add(faultAt(node, "protocol", "protocol TERMINATED_HTTPS needs default_tls_container_ref"))
		}
		return p, faults.Err()
	},
	Links: func(p value.Value) providers.Links {
		parent := p.Get("loadbalancer")
		if parent.IsNull() {
			parent = p.Get("default_pool")
		}
		return providers.Links{Claims: claim("listener", parent, p.Get("protocol_port"), value.Bool(text(p.Get("protocol")) == "UDP"))}
	},
}, func(d octaviaDriver) providers.Driver {
	d.amend = func(ctx context.Context, body, want, _ value.Value) (value.Value, error) {
		if want.Has("loadbalancer") {
			return body, nil
		}
		pool, err := d.s.get(ctx, pools, text(want.Get("default_pool")))
		return body.With("loadbalancer_id", balancerOf(pool)), err
	}
	return d
})
