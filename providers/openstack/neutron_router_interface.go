package openstack

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

func routerInterfaceKind() *kind {
	return &kind{
		Kind: providers.Kind{
			Type: "OS::Neutron::RouterInterface",
			Doc:  "Joins a router to a subnet.",
			Fields: []providers.Field{
				{Name: "router", Aliases: []string{"router_id"}, Required: true, Refers: routers.name, Doc: "The router."},
				{Name: "subnet", Aliases: []string{"subnet_id"}, Refers: subnets.name, Clean: unsetIfEmpty, Doc: "The subnet whose gateway address the router takes. Set this or port."},
				{Name: "port", Aliases: []string{"port_id"}, Refers: ports.name, Clean: unsetIfEmpty, Doc: "The port that the router takes. Neutron deletes it with the interface."},
			},
			Prepare: func(node *graph.Node) (value.Value, error) { return node.Properties, oneOf(node, "subnet", "port") },
			Links: func(p value.Value) providers.Links {
				return providers.Links{
					Offers: []string{routingTopic, interfacesTopic(p.Get("router"))},
					Claims: slices.Concat(claim("subnet gateway", p.Get("subnet")), claim("router port", p.Get("port"))),
				}
			},
		},
		driver: func(s *session) providers.Driver { return routerInterfaceDriver{s: s} },
	}
}

// routerInterface is an interface's ID, in parts. It is spelt as Heat's: ROUTER:subnet_id=SUBNET.
type routerInterface struct{ router, key, target string }

func wantedInterface(p value.Value) routerInterface {
	if p.Has("port") {
		return routerInterface{text(p.Get("router")), "port_id", text(p.Get("port"))}
	}
	return routerInterface{text(p.Get("router")), "subnet_id", text(p.Get("subnet"))}
}

func parseInterface(id string) (i routerInterface) {
	i.router, id, _ = strings.Cut(id, ":")
	i.key, i.target, _ = strings.Cut(id, "=")
	return i
}

func (i routerInterface) String() string { return i.router + ":" + i.key + "=" + i.target }

var interfaceOwners = []string{"network:router_interface", "network:router_interface_distributed", "network:ha_router_replicated_interface"}

func (i routerInterface) is(port value.Value) bool {
	if port.Get("device_id").Text() != i.router || !slices.Contains(interfaceOwners, port.Get("device_owner").Text()) {
		return false
	}
	return ports.idOf(port) == i.target || slices.Contains(texts(pluck(port.Get("fixed_ips"), "subnet_id")), i.target)
}

type routerInterfaceDriver struct {
	neverUpdated
	s *session
}

func (d routerInterfaceDriver) exists(ctx context.Context, i routerInterface) (bool, error) {
	attached, err := d.s.list(ctx, ports, url.Values{"device_id": {i.router}})
	return slices.ContainsFunc(attached, i.is), err
}

// confirm has the last word on an interface that a listing lacks. It asks for the port, if that is known.
func (d routerInterfaceDriver) confirm(ctx context.Context, i routerInterface, port string) (bool, error) {
	if i.key == "port_id" {
		port = i.target
	}
	if port == "" {
		return d.exists(ctx, i)
	}
	live, err := d.s.get(ctx, ports, port)
	return i.is(live), ignoreGone(err)
}

func (d routerInterfaceDriver) Reserve(ctx context.Context, want providers.Instance) (value.Value, error) {
	i := wantedInterface(want.Properties)
	exists, err := d.exists(ctx, i)
	if exists {
		err = notOurs(fmt.Sprintf("router %s has an interface on %s", i.router, i.target))
	}
	return value.Null, err
}

func (d routerInterfaceDriver) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	i := wantedInterface(want.Properties)
	made, err := d.put(ctx, i, "add_router_interface")
	if err != nil {
		return providers.Receipt{}, err
	}
	return providers.Receipt{ID: i.String(), Private: subset(made, "port_id")}, nil
}

func (d routerInterfaceDriver) put(ctx context.Context, i routerInterface, action string) (value.Value, error) {
	return d.s.call(ctx, routers.request(http.MethodPut, i.router, action).with(map[string]any{i.key: i.target}))
}

func (d routerInterfaceDriver) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	i := wantedInterface(want.Properties)
	if exists, err := d.exists(ctx, i); !exists {
		return nil, err
	}
	return []string{i.String()}, nil
}

func (d routerInterfaceDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	i := parseInterface(have.ID)
	if fresh.ListedSince.After(have.Since) {
		if held, err := d.s.readListed(ctx, ports, selector{"device_id", i.router}, fresh); err != nil || slices.ContainsFunc(held, i.is) {
			return providers.Object{}, err
		}
	}
	if exists, err := d.exists(ctx, i); exists || err != nil {
		return providers.Object{}, err
	}
	if exists, err := d.confirm(ctx, i, text(have.Private.Get("port_id"))); exists || err != nil {
		return providers.Object{}, err
	}
	return providers.Object{}, gonef("router %s has no interface on %s", i.router, i.target)
}

func (d routerInterfaceDriver) Delete(ctx context.Context, have providers.Instance) error {
	_, err := d.put(ctx, parseInterface(have.ID), "remove_router_interface")
	return ignoreGone(goneIf404(err))
}
