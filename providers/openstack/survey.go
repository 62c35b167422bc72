package openstack

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// A census says how to list one collection.
type census struct {
	of    collection
	types []string // the first is the usual one
	// within is the collection whose objects each hold one of these.
	within *collection
	// onlyMarked leaves out the others, which are parts of a larger object, or the whole cloud's.
	onlyMarked bool
	// builtIn tells the objects that the service makes for itself.
	builtIn func(value.Value) bool
	partOf  func(value.Value) string
}

var censuses = []census{
	{of: networks, types: []string{"OS::Neutron::Net", "OS::Neutron::ProviderNet"}},
	{of: subnets, types: []string{"OS::Neutron::Subnet"}},
	{of: subnetPools, types: []string{"OS::Neutron::SubnetPool"}},
	{of: ports, types: []string{"OS::Neutron::Port"}, builtIn: isNeutronsPort, partOf: func(port value.Value) string {
		return strings.TrimPrefix(port.Get("device_id").Text(), "lb-")
	}},
	{of: trunks, types: []string{"OS::Neutron::Trunk"}},
	{of: routers, types: []string{"OS::Neutron::Router"}},
	{of: floatingIPs, types: []string{"OS::Neutron::FloatingIP", "OS::Nova::FloatingIP"}},
	{of: securityGroups, types: []string{"OS::Neutron::SecurityGroup", "AWS::EC2::SecurityGroup"}, builtIn: func(group value.Value) bool {
		return group.Get("name").Text() == "default"
	}},
	{of: securityGroupRules, types: []string{"OS::Neutron::SecurityGroupRule"}, onlyMarked: true},
	{of: qosPolicies, types: []string{"OS::Neutron::QoSPolicy"}},
	{of: servers, types: []string{"OS::Nova::Server"}},
	{of: keyPairs, types: []string{"OS::Nova::KeyPair"}},
	{of: serverGroups, types: []string{"OS::Nova::ServerGroup"}},
	{of: describedFlavors, types: []string{"OS::Nova::Flavor"}, onlyMarked: true},
	{of: volumes, types: []string{"OS::Cinder::Volume"}, partOf: func(volume value.Value) string {
		if volume.Get("name").IsEmpty() { // as Nova leaves those that it makes
			return attachedTo(volume)
		}
		return ""
	}},
	{of: loadBalancers, types: []string{"OS::Octavia::LoadBalancer"}},
	{of: listeners, types: []string{"OS::Octavia::Listener"}},
	{of: pools, types: []string{"OS::Octavia::Pool"}},
	{of: poolMembers, types: []string{"OS::Octavia::PoolMember"}, within: &pools},
	{of: healthMonitors, types: []string{"OS::Octavia::HealthMonitor"}},
	{of: zones, types: []string{"OS::Designate::Zone"}},
	{of: recordSets, types: []string{"OS::Designate::RecordSet"}, within: &zones, builtIn: func(set value.Value) bool {
		return set.Get("type").Text() == "SOA" || set.Get("type").Text() == "NS" && set.Get("name").Equal(set.Get("zone_name"))
	}},
}

func isNeutronsPort(port value.Value) bool {
	return strings.HasPrefix(port.Get("device_owner").Text(), "network:")
}

// Survey implements providers.Surveyor, for the session's project.
func (s *session) Survey(ctx context.Context, kind *providers.Kind, _ value.Value, stackHash string, fresh providers.Freshness) ([]providers.Sighting, error) {
	if kind.Type == containerKind.Type {
		return containerDriver{s}.survey(ctx)
	}
	at := slices.IndexFunc(censuses, func(c census) bool { return slices.Contains(c.types, kind.Type) })
	if at < 0 {
		return nil, nil
	}
	c := censuses[at]
	objects, err := s.count(ctx, c, stackHash, fresh)
	var sightings []providers.Sighting
	for _, object := range objects {
		mark := cmp.Or(metadataMark(object), taggedMark(object), describedMark(object))
		if mark == "" && (c.onlyMarked || c.builtIn != nil && c.builtIn(object)) || provisioning(object) == "DELETED" {
			continue
		}
		name := cmp.Or(object.Get("name").Text(), object.Get("floating_ip_address").Text())
		sighting := providers.Sighting{Type: c.types[0], ID: c.of.idOf(object), Name: name, Mark: mark}
		if c.partOf != nil {
			sighting.PartOf = c.partOf(object)
		}
		sightings = append(sightings, sighting)
	}
	return sightings, err
}

func (s *session) count(ctx context.Context, c census, stackHash string, fresh providers.Freshness) (objects []value.Value, err error) {
	if c.within == nil && stackHash != "" {
		return s.readMentioning(ctx, c.of, fresh.ListedSince, stackHash)
	}
	if c.within == nil {
		return s.readAll(ctx, c.of, fresh)
	}
	parents, err := s.readAll(ctx, *c.within, fresh)
	for _, parent := range parents {
		children, err := s.list(ctx, c.of.under(*c.within, c.within.idOf(parent)), nil)
		if err != nil && statusOf(err) != http.StatusNotFound { // the parent has just gone
			return nil, err
		}
		objects = append(objects, children...)
	}
	return objects, err
}

func (d containerDriver) survey(ctx context.Context) (sightings []providers.Sighting, err error) {
	for after := ""; ; {
		page, err := d.call(ctx, request{service: swift, method: http.MethodGet, query: url.Values{"format": {"json"}, "marker": {after}}})
		if err != nil || page.IsEmpty() {
			return sightings, ignoreGone(goneIf404(err))
		}
		for _, after = range texts(pluck(page, "name")) {
			header, err := d.head(ctx, after)
			if ignoreGone(err) != nil {
				return nil, err
			} else if err == nil {
				mark := providers.ParseMark(header.Get(containerMarkHeader))
				sightings = append(sightings, providers.Sighting{Type: containerKind.Type, ID: after, Name: after, Mark: mark})
			}
		}
	}
}
