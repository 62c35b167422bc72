package demo

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/config"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"
)

// This file does what a colleague in a hurry might, through the cloud's own API.

type service func(*gophercloud.ProviderClient, gophercloud.EndpointOpts) (*gophercloud.ServiceClient, error)

func (s *site) connect(ctx context.Context, to service) (*gophercloud.ServiceClient, error) {
	auth, endpoint, _, err := clouds.Parse(clouds.WithLocations(s.cloudsFile()), clouds.WithCloudName("sandbox"), clouds.WithRegion("RegionOne"))
	if err != nil {
		return nil, err
	}
	client, err := config.NewProviderClient(ctx, auth)
	if err != nil {
		return nil, err
	}
	return to(client, endpoint)
}

func (s *site) openPort(ctx context.Context, group string, port int) error {
	neutron, err := s.connect(ctx, openstack.NewNetworkV2)
	if err != nil {
		return err
	}
	pages, err := groups.List(neutron, groups.ListOpts{Name: group}).AllPages(ctx)
	if err != nil {
		return err
	}
	found, err := groups.ExtractGroups(pages)
	if len(found) != 1 {
		return errors.Join(fmt.Errorf("the security group %s is not there", group), err)
	}
	return rules.Create(ctx, neutron, rules.CreateOpts{
		SecGroupID: found[0].ID, Direction: rules.DirIngress, EtherType: rules.EtherType4,
		Protocol: rules.ProtocolTCP, PortRangeMin: port, PortRangeMax: port,
	}).Err
}

func (s *site) deleteServer(ctx context.Context, name string) error {
	nova, err := s.connect(ctx, openstack.NewComputeV2)
	if err != nil {
		return err
	}
	pages, err := servers.List(nova, servers.ListOpts{Name: "^" + name + "$"}).AllPages(ctx)
	if err != nil {
		return err
	}
	found, err := servers.ExtractServers(pages)
	if len(found) != 1 {
		return errors.Join(fmt.Errorf("the server %s is not there", name), err)
	}
	err = servers.Delete(ctx, nova, found[0].ID).ExtractErr()
	for ; err == nil; err = servers.Get(ctx, nova, found[0].ID).Err {
		time.Sleep(50 * time.Millisecond)
	}
	if gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
		return nil
	}
	return err
}
