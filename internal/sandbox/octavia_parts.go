package sandbox

import (
	"cmp"
	"slices"
)

var (
	octaviaText = field{is: nullable(shortText), def: ""}
	portNumber  = between(1, 65535)

	// poolProtocols lists what may stand behind each kind of listener.
	poolProtocols = map[string][]string{
		"TCP": {"TCP", "HTTP", "HTTPS", "PROXY", "PROXYV2"}, "HTTPS": {"HTTPS", "TCP", "PROXY", "PROXYV2"},
		"HTTP": {"HTTP", "PROXY", "PROXYV2"}, "TERMINATED_HTTPS": {"HTTP", "PROXY", "PROXYV2"}, "UDP": {"UDP"}, "SCTP": {"SCTP"},
	}
)

// adopt puts a new object under its parent's load balancer and project.
func adopt(r *request, item object, parents *collection, id string) (object, error) {
	parent, err := parents.find(r, id)
	item["_balancer"], item["project_id"] = parent["_balancer"], parent["project_id"]
	return parent, err
}

func (o *octavia) addListeners() {
	timeout := func(usual int) field { return field{is: between(0, 2_147_483_647), def: usual} }
	o.listeners = o.add(&collection{
		one: "listener", many: "listeners", missing: "Listener %s not found.",
		schema: schema{
			"description": octaviaText, "loadbalancer_id": {is: anID, required: true, fixed: true, unstored: true},
			"protocol":            {is: oneOf("TCP", "HTTP", "HTTPS", "TERMINATED_HTTPS", "UDP", "SCTP"), required: true, fixed: true},
			"protocol_port":       {is: portNumber, required: true, fixed: true},
			"connection_limit":    {is: atLeast(-1), def: -1},
			"default_pool_id":     optionalID,
			"allowed_cidrs":       {is: nullable(listOf[string](aCIDR))},
			"insert_headers":      {is: mapOf(shortText, shortText), def: object{}},
			"sni_container_refs":  {is: listOf[string](shortText), def: []string{}},
			"timeout_client_data": timeout(50000), "timeout_member_connect": timeout(5000),
			"timeout_member_data": timeout(50000), "timeout_tcp_inspect": timeout(0),
			"default_tls_container_ref": {is: nullable(shortText)},
		},
		admit: o.admitListener,
		dress: func(_ *request, view object) { view["loadbalancers"] = []object{{"id": view["loadbalancer_id"]}} },
	})
}

func (o *octavia) admitListener(r *request, listener, _, given object) error {
	balancer, err := adopt(r, listener, o.balancers, listener.str("loadbalancer_id"))
	switch {
	case err != nil:
		return err
	case listener["default_tls_container_ref"] != nil || len(listener.strs("sni_container_refs")) > 0:
		return badRequest("Could not retrieve certificate: there is no key manager.")
	case listener["protocol"] == "TERMINATED_HTTPS":
		return badRequest("Validation failure: An SNI or default certificate container reference must be provided for TERMINATED_HTTPS listeners.")
	}
	if len(listener.strs("allowed_cidrs")) == 0 {
		listener["allowed_cidrs"] = nil
	}
	for _, other := range o.listeners.where("_balancer", balancer.id()) {
		if other.id() != listener.id() && other.key("protocol", "protocol_port") == listener.key("protocol", "protocol_port") {
			return conflict("Another Listener on this Load Balancer is already using protocol %s and protocol_port %d", other["protocol"], other["protocol_port"])
		}
	}
	if id := given.str("default_pool_id"); id != "" {
		pool := o.pools.get(id)
		if pool["_balancer"] != balancer.id() {
			return notFound("Pool %s not found.", id)
		}
		return checkProtocols(listener, pool)
	}
	return nil
}

func checkProtocols(listener, pool object) error {
	if !slices.Contains(poolProtocols[listener.str("protocol")], pool.str("protocol")) {
		return badRequest("Validation failure: The pool protocol '%s' is invalid while the listener protocol is '%s'.", pool["protocol"], listener["protocol"])
	}
	return nil
}

func (o *octavia) addPools() {
	parent := field{is: anID, fixed: true, unstored: true}
	o.pools = o.add(&collection{
		one: "pool", many: "pools", missing: "Pool %s not found.",
		schema: schema{
			"description": octaviaText, "loadbalancer_id": parent, "listener_id": parent,
			"protocol":     {is: oneOf("TCP", "HTTP", "HTTPS", "PROXY", "PROXYV2", "UDP", "SCTP"), required: true, fixed: true},
			"lb_algorithm": {is: oneOf("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"), required: true},
			"tls_enabled":  {is: boolean, def: false},
			"session_persistence": {is: nullable(record(schema{
				"type": {is: oneOf("SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"), required: true}, "cookie_name": {is: nullable(shortText)},
			}))},
		},
		admit: o.admitPool,
		dress: func(_ *request, view object) {
			view["loadbalancers"] = []object{{"id": view["loadbalancer_id"]}}
			view["listeners"] = refs(o.listeners.where("default_pool_id", view.id())...)
			view["members"] = refs(o.members.where("_pool", view.id())...)
			view["healthmonitor_id"] = orNull(o.monitors.first("_pool", view.id()).id())
		},
	})
}

func (o *octavia) admitPool(r *request, pool, old, _ object) error {
	if sticky := pool.child("session_persistence"); sticky != nil {
		if (sticky["type"] == "APP_COOKIE") != (sticky.str("cookie_name") != "") {
			return badRequest(`Validation failure: Field "cookie_name" goes with the "APP_COOKIE" session persistence type, and with no other.`)
		}
		pool["session_persistence"] = object{"cookie_name": nil, "persistence_timeout": nil, "persistence_granularity": nil}.with(sticky)
	}
	if old != nil {
		return nil
	}
	if id := pool.str("listener_id"); id != "" {
		listener, err := o.listeners.find(r, id)
		if err := cmp.Or(err, checkProtocols(listener, pool)); err != nil {
			return err
		}
		if listener["default_pool_id"] != nil {
			return conflict("Listener already has a default pool.")
		}
		o.listeners.change(id, object{"default_pool_id": pool.id()})
		pool["loadbalancer_id"] = listener["_balancer"]
	}
	if pool["loadbalancer_id"] == nil {
		return badRequest("Validation failure: Must provide at least one of: loadbalancer_id, listener_id")
	}
	_, err := adopt(r, pool, o.balancers, pool.str("loadbalancer_id"))
	return err
}

func (o *octavia) addMembers() {
	o.members = o.add(&collection{
		one: "member", many: "members", path: "pools/{parent}/members", missing: "Member %s not found.",
		parent: o.pools, parentKey: "_pool", orphaned: parentMissing,
		schema: schema{
			"address":       {is: anAddress, required: true, fixed: true},
			"protocol_port": {is: portNumber, required: true, fixed: true},
			"subnet_id":     {is: anID, fixed: true},
			"weight":        {is: between(0, 256), def: 1},
			"backup":        {is: boolean, def: false},
			"monitor_port":  {is: nullable(portNumber)}, "monitor_address": {is: nullable(anAddress)},
		},
		admit: func(r *request, member, _, given object) error {
			if id := given.str("subnet_id"); id != "" {
				if _, err := o.cloud.neutron.subnets.find(r, id); err != nil {
					return badRequest("Subnet %s not found.", id)
				}
			}
			member["_meaning"] = member.key("_pool", "address", "protocol_port")
			if twin := o.members.first("_meaning", member.str("_meaning")); twin != nil && twin.id() != member.id() {
				return conflict("Another member on this pool is already using ip %s on protocol_port %d", member["address"], member["protocol_port"])
			}
			_, err := adopt(r, member, o.pools, member.str("_pool"))
			return err
		},
	})
}

func (o *octavia) addMonitors() {
	o.monitors = o.add(&collection{
		one: "healthmonitor", many: "healthmonitors", missing: "Health Monitor %s not found.",
		schema: schema{
			"pool_id":          {is: anID, required: true, fixed: true, unstored: true},
			"type":             {is: oneOf("HTTP", "HTTPS", "PING", "TCP", "TLS-HELLO", "UDP-CONNECT", "SCTP"), required: true, fixed: true},
			"delay":            {is: atLeast(0), required: true},
			"timeout":          {is: atLeast(0), required: true},
			"max_retries":      {is: between(1, 10), required: true},
			"max_retries_down": {is: between(1, 10), def: 3},
			"http_method":      {is: nullable(oneOf("GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "CONNECT", "PATCH"))},
			"url_path":         {is: nullable(matching(`/\S*`))},
			"expected_codes":   {is: nullable(matching(`\d{3}(\s*,\s*\d{3})*|\d{3}-\d{3}`))},
		},
		admit: o.admitMonitor,
		dress: func(_ *request, view object) { view["pools"] = []object{{"id": view["pool_id"]}} },
	})
}

func (o *octavia) admitMonitor(r *request, monitor, old, _ object) error {
	pool, err := adopt(r, monitor, o.pools, monitor.str("pool_id"))
	if err != nil {
		return err
	}
	if monitor["_pool"] = pool.id(); old == nil && o.monitors.first("_pool", pool.id()) != nil {
		return conflict("This pool already has a health monitor")
	}
	speaksHTTP := monitor["type"] == "HTTP" || monitor["type"] == "HTTPS"
	for key, usual := range map[string]string{"http_method": "GET", "url_path": "/", "expected_codes": "200"} {
		if speaksHTTP {
			monitor[key] = cmp.Or(monitor.str(key), usual)
		} else if monitor[key] != nil {
			return badRequest("%s is not a valid option for health monitors of type %s", key, monitor["type"])
		}
	}
	return nil
}
