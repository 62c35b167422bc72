package demo

import (
	"context"
	"errors"

	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/config"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"
)

// tamper does what a colleague in a hurry might, through the cloud's own API.
func (d *demo) tamper(ctx context.Context) error {
	auth, endpoint, _, err := clouds.Parse(clouds.WithLocations(d.cloudsFile()), clouds.WithCloudName("sandbox"), clouds.WithRegion("RegionOne"))
	if err != nil {
		return err
	}
	client, err := config.NewProviderClient(ctx, auth)
	if err != nil {
		return err
	}
	neutron, neutronErr := openstack.NewNetworkV2(client, endpoint)
	nova, novaErr := openstack.NewComputeV2(client, endpoint)
	if err := errors.Join(neutronErr, novaErr); err != nil {
		return err
	}

	groupPages, groupErr := groups.List(neutron, groups.ListOpts{Name: "cluster"}).AllPages(ctx)
	serverPages, serverErr := servers.List(nova, servers.ListOpts{Name: "worker-1"}).AllPages(ctx)
	if err := errors.Join(groupErr, serverErr); err != nil {
		return err
	}
	firewalls, groupErr := groups.ExtractGroups(groupPages)
	workers, serverErr := servers.ExtractServers(serverPages)
	if len(firewalls) != 1 || len(workers) != 1 {
		return errors.Join(errors.New("the cluster is not there"), groupErr, serverErr)
	}

	d.out.Say("$ openstack security group rule create cluster --protocol tcp --dst-port 3306")
	d.out.Say("$ openstack server delete worker-1")
	return errors.Join(
		rules.Create(ctx, neutron, rules.CreateOpts{
			SecGroupID: firewalls[0].ID, Direction: rules.DirIngress, EtherType: rules.EtherType4,
			Protocol: rules.ProtocolTCP, PortRangeMin: 3306, PortRangeMax: 3306,
		}).Err,
		servers.Delete(ctx, nova, workers[0].ID).ExtractErr(),
	)
}
