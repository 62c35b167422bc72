package openstack

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var extraRoutesField = providers.Field{
	Name: "routes", Type: providers.List, Unordered: true, Cost: providers.Update, Doc: "The routes.",
	Item: &providers.Field{Type: providers.Map, Fields: neutronRouteFields, Describe: describeRoute},
}

func extraRouteKind() *kind {
	return &kind{
		Kind: providers.Kind{
			Type: "OS::Neutron::ExtraRoute",
			Doc:  "A static route on a router.",
			Fields: []providers.Field{
				{Name: "router_id", Required: true, Refers: routers.name, Doc: "The router."},
				{Name: "destination", Required: true, Clean: lenient(cleanCIDR), Doc: "The range to reach."},
				{Name: "nexthop", Required: true, Clean: lenient(cleanIP), Doc: "The address to send its traffic to."},
			},
			Links: extraRouteLinks,
		},
		driver: func(s *session) providers.Driver { return extraRouteDriver{s} },
	}
}

func extraRouteSetKind() *kind {
	return &kind{
		Kind: providers.Kind{
			Type:   "OS::Neutron::ExtraRouteSet",
			Doc:    "Several static routes on a router.",
			Fields: []providers.Field{{Name: "router", Required: true, Refers: routers.name, Doc: "The router."}, extraRoutesField},
			Links:  extraRouteLinks,
		},
		driver: func(s *session) providers.Driver { return extraRouteDriver{s} },
	}
}

// extraRoutes reads the properties of either kind. The ID is spelt as Heat's.
func extraRoutes(p value.Value) (id string, router value.Value, routes []value.Value) {
	if p.Has("router") {
		return text(p.Get("router")), p.Get("router"), p.Get("routes").Items()
	}
	id = strings.Join(texts(value.List(p.Get("router_id"), p.Get("destination"), p.Get("nexthop"))), ":")
	return id, p.Get("router_id"), []value.Value{p.Without("router_id")}
}

// takenRoutes adds to an instance's routes those that an unfinished update may have made.
func takenRoutes(have providers.Instance) (router value.Value, routes []value.Value) {
	_, router, routes = extraRoutes(have.Properties)
	return router, slices.Concat(routes, routesBeyond(have.Private.Get("reserved").Items(), routes))
}

func extraRouteLinks(p value.Value) providers.Links {
	_, router, routes := extraRoutes(p)
	links := providers.Links{Awaits: []string{interfacesTopic(router), gatewayTopic(router)}}
	for _, route := range routes {
		links.Claims = append(links.Claims, claim("route", router, route)...)
	}
	return links
}

func describeRoute(route value.Value) string {
	return value.Concat(route.Get("destination"), value.String(" via "), route.Get("nexthop")).Text()
}

// extraRouteDriver adds and removes routes by the calls that leave a router's other routes alone.
type extraRouteDriver struct{ s *session }

// present returns those of the routes that the router has.
func (d extraRouteDriver) present(ctx context.Context, router value.Value, routes []value.Value, fresh providers.Freshness) ([]value.Value, error) {
	live, err := d.s.read(ctx, routers, text(router), fresh)
	absent := routesBeyond(routes, fromWire(&extraRoutesField, live.Get("routes")).Items())
	return routesBeyond(routes, absent), err
}

func routesBeyond(routes, others []value.Value) []value.Value {
	beyond, _ := extraRoutesField.Unmatched(value.List(routes...), value.List(others...), false)
	return beyond
}

func (d extraRouteDriver) put(ctx context.Context, router value.Value, action string, routes []value.Value) error {
	if len(routes) == 0 {
		return nil
	}
	_, err := d.s.call(ctx, routers.request(http.MethodPut, text(router), action).with(routers.wrap(value.Null.With("routes", value.List(routes...)))))
	return err
}

func (d extraRouteDriver) ensureAbsent(ctx context.Context, router value.Value, routes []value.Value) error {
	present, err := d.present(ctx, router, routes, providers.Freshness{})
	if len(present) > 0 {
		return notOurs("router " + router.Text() + " has the route " + describeRoute(present[0]))
	}
	return err
}

func (d extraRouteDriver) Reserve(ctx context.Context, want providers.Instance) (value.Value, error) {
	_, router, routes := extraRoutes(want.Properties)
	return value.Null, d.ensureAbsent(ctx, router, routes)
}

func (d extraRouteDriver) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	id, router, routes := extraRoutes(want.Properties)
	return receiptFor(id, d.put(ctx, router, "add_extraroutes", routesBeyond(routes, nil)))
}

func (d extraRouteDriver) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	id, _, _ := extraRoutes(want.Properties)
	return foundIfRead(ctx, d, want, id)
}

func (d extraRouteDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	router, routes := takenRoutes(have)
	present, err := d.present(ctx, router, routes, fresh)
	if err == nil && len(present) == 0 && !fresh.ListedSince.IsZero() {
		return d.Read(ctx, have, providers.Freshness{})
	}
	if err == nil && len(present) == 0 && (len(routes) > 0 || have.Deleting) {
		err = gonef("router %s does not have the route", router.Text())
	}
	if !have.Properties.Has("routes") {
		return providers.Object{}, err
	}
	return providers.Object{Properties: value.Null.With("routes", value.List(present...))}, err
}

func (d extraRouteDriver) ReserveUpdate(ctx context.Context, have, want providers.Instance, _ []string) (value.Value, error) {
	router, had := takenRoutes(have)
	_, _, routes := extraRoutes(want.Properties)
	added := routesBeyond(routes, had)
	return value.Null.With("reserved", value.List(slices.Concat(had, added)...)), d.ensureAbsent(ctx, router, added)
}

func (d extraRouteDriver) Update(ctx context.Context, have, want providers.Instance, _ []string) (providers.Receipt, error) {
	router, had := takenRoutes(have)
	_, _, routes := extraRoutes(want.Properties)
	if err := d.put(ctx, router, "remove_extraroutes", routesBeyond(had, routes)); err != nil {
		return providers.Receipt{}, err
	}
	if err := d.put(ctx, router, "add_extraroutes", routesBeyond(routes, nil)); err != nil {
		return providers.Receipt{}, err
	}
	return providers.Receipt{Private: value.Null.With("reserved", value.List())}, nil
}

func (d extraRouteDriver) Delete(ctx context.Context, have providers.Instance) error {
	router, routes := takenRoutes(have)
	return ignoreGone(goneIf404(d.put(ctx, router, "remove_extraroutes", routesBeyond(routes, nil))))
}
