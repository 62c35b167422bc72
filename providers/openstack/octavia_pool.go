package openstack

import (
	"context"
	"math"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var poolKind = octaviaKind(pools, providers.Kind{
	Type: "OS::Octavia::Pool",
	Doc:  "A set of back ends, and the way to choose among them.",
	Fields: []providers.Field{
		neutronName, octaviaDescription,
		{Name: "listener", Doc: "The listener whose traffic it takes.", Refers: listeners.name, Clean: unsetIfEmpty},
		{Name: "loadbalancer", Doc: "Its load balancer, if it names no listener.", Refers: loadBalancers.name, Clean: unsetIfEmpty},
		octaviaProtocol,
		{Name: "lb_algorithm", Doc: "How a member is chosen.", Required: true, Allowed: []string{"ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"}, Cost: providers.Update},
		{Name: "session_persistence", Type: providers.Map, Doc: "Keeps a client with one member.", Cost: providers.Update, Fields: []providers.Field{
			{Name: "type", Doc: "What tells clients apart.", Required: true, Allowed: []string{"SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"}},
			{Name: "cookie_name", Doc: "The cookie, for APP_COOKIE.", Clean: unsetIfEmpty},
		}},
		{Name: "tls_enabled", Type: providers.Boolean, Doc: "Whether traffic to the members is encrypted.", Default: false, Cost: providers.Update},
		neutronAdminState,
	},
	Attributes: []providers.Attribute{
		{Name: "healthmonitor_id", Doc: "Its health monitor."},
		{Name: "listeners", Doc: "Its listeners, each with its id."},
		{Name: "members", Doc: "Its members, each with its id."},
	},
	Prepare: preparePool,
	Links: func(p value.Value) providers.Links {
		return providers.Links{Claims: claim("default pool", p.Get("listener"))}
	},
}, func(d octaviaDriver) providers.Driver { return poolDriver{d} })

func preparePool(node *graph.Node) (value.Value, error) {
	var faults diag.List
	p := node.Properties
	if surelyUnset(p, "listener", "loadbalancer") {
		faults.Addf(node.Pos, "property listener or loadbalancer is required")
	}
	switch persistence := p.Get("session_persistence"); text(persistence.Get("type")) {
	case "APP_COOKIE":
		if surelyUnset(persistence, "cookie_name") {
			faults.Add(faultAt(node, "session_persistence", "session persistence by APP_COOKIE needs cookie_name"))
		}
	case "SOURCE_IP":
		if len(surelySet(persistence, "cookie_name")) > 0 {
			faults.Add(faultAt(node, "session_persistence", "session persistence by SOURCE_IP takes no cookie_name"))
		}
	}
	return p, faults.Err()
}

type poolDriver struct{ octaviaDriver }

// Read also notices a pool that its listener no longer uses.
func (d poolDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	object, err := d.octaviaDriver.Read(ctx, have, fresh)
	listener := have.Properties.Get("listener")
	if err == nil && !listener.IsNull() && !slices.Contains(texts(pluck(object.Attributes.Get("listeners"), "id")), text(listener)) {
		object.Properties = object.Properties.With("listener", value.Null)
	}
	return object, err
}

var octaviaPool = providers.Field{Name: "pool", Doc: "Its pool.", Required: true, Refers: pools.name}

var poolMemberKind = octaviaKind(poolMembers, providers.Kind{
	Type: "OS::Octavia::PoolMember",
	Doc:  "A back end in a pool.",
	Fields: []providers.Field{
		octaviaPool,
		{Name: "address", Doc: "Its address.", Required: true, Clean: cleanIP},
		octaviaPort,
		{Name: "subnet", Doc: "The subnet through which it is reached, if not the load balancer's.", Refers: subnets.name, Clean: unsetIfEmpty},
		{Name: "weight", Type: providers.Integer, Doc: "Its share of the traffic. At 0 it gets no new connections.", Default: 1, Clean: inRange(0, 256), Cost: providers.Update},
		{Name: "monitor_address", Doc: "Where its health is checked, if not at address.", Clean: cleanIP, Cost: providers.Update},
		{Name: "monitor_port", Type: providers.Integer, Doc: "Where its health is checked, if not on protocol_port.", Clean: inRange(1, 65535), Cost: providers.Update},
		neutronAdminState, neutronTags,
	},
	Attributes: []providers.Attribute{
		{Name: "address", Doc: "Its address."},
		{Name: "pool_id", Doc: "Its pool."},
	},
	Links: func(p value.Value) providers.Links {
		return providers.Links{Queue: "pool:" + p.Get("pool").Key(), Claims: claim("member", p.Get("pool"), p.Get("address"), p.Get("protocol_port"))}
	},
}, func(d octaviaDriver) providers.Driver {
	d.keys["pool"] = ""
	return d
})

var healthMonitorKind = octaviaKind(healthMonitors, providers.Kind{
	Type: "OS::Octavia::HealthMonitor",
	Doc:  "Checks the members of a pool, and takes out those that fail.",
	Fields: []providers.Field{
		octaviaPool,
		{Name: "type", Doc: "How it checks.", Required: true, Allowed: []string{"PING", "TCP", "HTTP", "HTTPS", "UDP-CONNECT"}},
		{Name: "delay", Type: providers.Integer, Doc: "Seconds between checks.", Required: true, Clean: inRange(0, math.MaxInt32), Cost: providers.Update},
		{Name: "timeout", Type: providers.Integer, Doc: "Seconds to wait for an answer.", Required: true, Clean: inRange(0, math.MaxInt32), Cost: providers.Update},
		{Name: "max_retries", Type: providers.Integer, Doc: "How many checks in a row bring a member back.", Required: true, Clean: inRange(1, 10), Cost: providers.Update},
		{Name: "max_retries_down", Type: providers.Integer, Doc: "How many checks in a row take a member out.", Default: 3, Clean: inRange(1, 10), Cost: providers.Update},
		{Name: "http_method", Doc: "The method of an HTTP check, if not GET.", Cost: providers.Update,
			Allowed: []string{"GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "CONNECT", "PATCH"}},
		{Name: "url_path", Doc: "The path of an HTTP check, if not /.", Clean: unsetIfEmpty, Cost: providers.Update},
		{Name: "expected_codes", Doc: "The healthy statuses, such as 200,202 or 200-204, if not 200.", Clean: unsetIfEmpty, Cost: providers.Update},
		neutronAdminState, octaviaTenant,
	},
	Attributes: []providers.Attribute{{Name: "pools", Doc: "Its pool, as a list of one with its id."}},
	Prepare: func(node *graph.Node) (value.Value, error) {
		p := node.Properties
		if kind := text(p.Get("type")); kind == "HTTP" || kind == "HTTPS" {
			p = value.Of(map[string]any{"http_method": "GET", "url_path": "/", "expected_codes": "200"}).Merge(p).At(p.Pos())
		}
		return p, nil
	},
	Links: func(p value.Value) providers.Links {
		return providers.Links{Queue: "pool:" + p.Get("pool").Key(), Claims: claim("monitor", p.Get("pool"))}
	},
}, nil)
