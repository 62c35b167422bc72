package openstack

import (
	"context"
	"errors"
	"slices"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// Release hands ports, addresses and volumes to a successor. Nova takes nothing from a server that
// has failed, and no server's boot volume, so such a server is deleted before its successor is made.
func (d serverDriver) Release(ctx context.Context, have providers.Instance, claims []string) error {
	server, err := d.get(ctx, servers, have.ID)
	if errors.Is(err, providers.ErrGone) {
		return d.deleteInlinePorts(ctx, have)
	} else if err != nil {
		return err
	}
	disks := slices.DeleteFunc(givenVolumes(have.Properties), func(disk value.Value) bool {
		return !slices.Contains(claims, volumeClaim(disk.Get("volume_id")))
	})
	if status, _ := serverStatus(server, false); status == providers.Failed || serverTask(server) == "deleting" || slices.ContainsFunc(disks, isBootDisk) {
		return d.deleteEarly(ctx, have)
	}
	for _, disk := range disks {
		if err := d.detachVolume(ctx, have.ID, text(disk.Get("volume_id"))); err != nil {
			return err
		}
	}
	return d.releaseNICs(ctx, have, server, claims)
}

// deleteEarly deletes a server, but none of the volumes that it was given, and waits until it is gone.
func (d serverDriver) deleteEarly(ctx context.Context, have providers.Instance) error {
	for _, disk := range givenVolumes(have.Properties) {
		if err := d.keepVolume(ctx, have.ID, disk); err != nil {
			return err
		}
	}
	if err := d.shutDown(ctx, have.ID); err != nil {
		return err
	}
	have.Deleting = true
	return await(ctx, "the deletion of server "+have.ID, func() (bool, error) {
		object, err := d.Read(ctx, have, providers.Freshness{})
		switch {
		case err != nil:
			return true, ignoreGone(err)
		case object.Status == providers.Busy:
			return false, nil
		}
		return false, d.Delete(ctx, have)
	})
}

// shutDown lets a running guest write out its file systems. A deletion only cuts the power.
func (d serverDriver) shutDown(ctx context.Context, id string) error {
	asked := false
	return await(ctx, "the shutdown of server "+id, func() (bool, error) {
		server, err := d.get(ctx, servers, id)
		switch {
		case err != nil || server.Get("status").Text() != "ACTIVE":
			return true, ignoreGone(err)
		case asked || serverTask(server) != "":
			return false, nil
		}
		asked = true
		return false, d.act(ctx, servers, id, "os-stop", nil)
	})
}
