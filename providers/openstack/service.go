package openstack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"golang.org/x/sync/singleflight"

	"github.com/damperhq/damper/providers"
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
	heat      = service{name: "Heat", connect: openstack.NewOrchestrationV1}
	swift     = service{name: "Swift", connect: openstack.NewObjectStorageV1, plainErrors: true}
)

// at returns the service at a microversion.
func (v service) at(microversion string) service {
	v.microversion = microversion
	return v
}

// count tells whoever keeps count of one request to the service.
func (v service) count(ctx context.Context, began time.Time, err error) {
	outcome := providers.Rejected
	switch status := statusOf(err); {
	case err == nil:
		outcome = providers.Succeeded
	case status == 0:
		outcome = providers.Unanswered
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
		outcome = providers.Broke
	}
	providers.Called(ctx, strings.ToLower(v.name), outcome, began)
}

// awaitClient returns a client at the service's microversion.
func (s *session) awaitClient(ctx context.Context, v service) (*gophercloud.ServiceClient, error) {
	found, err := together(ctx, &s.discoveries, v.name, func() (any, error) { return s.clientFor(v) })
	if err != nil {
		return nil, err
	}
	client := *found.(*gophercloud.ServiceClient)
	client.Microversion = v.microversion
	return &client, nil
}

// clientFor finds a service on first use, so a cloud needs only the services that its stacks do.
func (s *session) clientFor(v service) (*gophercloud.ServiceClient, error) {
	if known, ok := s.endpoints.Load(v.name); ok {
		return known.(*gophercloud.ServiceClient), nil
	}
	options := s.config.endpoint
	options.Region = s.region
	client, err := v.connect(s.client, options)
	if _, absent := errors.AsType[*gophercloud.ErrEndpointNotFound](err); absent {
		return nil, classified{fmt.Errorf("the cloud has no %s endpoint for %s in region %s", options.Availability, v.name, s.region), providers.ErrNoService}
	}
	if err == nil {
		s.endpoints.Store(v.name, client)
	}
	return client, explain(v, err)
}

// together runs f once for all who ask at the same time. Each of them can give up on its own.
func together(ctx context.Context, group *singleflight.Group, key string, f func() (any, error)) (any, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-group.DoChan(key, f):
		return result.Val, result.Err
	}
}
