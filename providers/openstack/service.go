package openstack

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/utils"
)

// service is one of the cloud's APIs, at one microversion.
type service struct {
	name         string
	connect      func(*gophercloud.ProviderClient, gophercloud.EndpointOpts) (*gophercloud.ServiceClient, error)
	microversion string
	// plainErrors says that errors may not be JSON, so that a 404 cannot be told from a proxy's.
	plainErrors bool
}

var (
	keystone  = service{name: "Keystone", connect: openstack.NewIdentityV3}
	neutron   = service{name: "Neutron", connect: openstack.NewNetworkV2}
	nova      = service{name: "Nova", connect: openstack.NewComputeV2}
	cinder    = service{name: "Cinder", connect: openstack.NewBlockStorageV3}
	glance    = service{name: "Glance", connect: openstack.NewImageV2, plainErrors: true}
	octavia   = service{name: "Octavia", connect: openstack.NewLoadBalancerV2}
	designate = service{name: "Designate", connect: openstack.NewDNSV2}
	swift     = service{name: "Swift", connect: openstack.NewObjectStorageV1, plainErrors: true}
)

// at returns the service at a microversion.
func (v service) at(microversion string) service {
	v.microversion = microversion
	return v
}

// endpoint is what a session has found out about a service. A failure to find out is not kept.
type endpoint struct {
	sync.Mutex
	client   *gophercloud.ServiceClient
	versions *utils.SupportedMicroversions
}

func (s *session) endpoint(v service) *endpoint {
	e, _ := s.endpoints.LoadOrStore(v.name, &endpoint{})
	return e.(*endpoint)
}

// clientFor finds a service on first use, so a cloud needs only the services that its stacks do.
func (s *session) clientFor(v service) (*gophercloud.ServiceClient, error) {
	e := s.endpoint(v)
	e.Lock()
	defer e.Unlock()
	if e.client == nil {
		options := s.config.endpoint
		options.Region = s.region
		client, err := v.connect(s.client, options)
		if _, absent := errors.AsType[*gophercloud.ErrEndpointNotFound](err); absent {
			return nil, fmt.Errorf("the cloud has no %s endpoint for %s in region %s", options.Availability, v.name, s.region)
		}
		if err != nil {
			return nil, explain(v, err)
		}
		e.client = client
	}
	client := *e.client
	client.Microversion = v.microversion
	return &client, nil
}

// offers reports whether the cloud has the service's microversion.
func (s *session) offers(ctx context.Context, v service) (bool, error) {
	client, err := s.clientFor(v.at(""))
	if err != nil {
		return false, err
	}
	e := s.endpoint(v)
	e.Lock()
	defer e.Unlock()
	if e.versions == nil {
		if client.Endpoint, err = utils.BaseVersionedEndpoint(client.Endpoint); err != nil {
			return false, err
		}
		versions, err := utils.GetSupportedMicroversions(ctx, client)
		if err != nil {
			return false, explain(v, err)
		}
		e.versions = &versions
	}
	return e.versions.IsSupported(v.microversion)
}
