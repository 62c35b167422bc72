package openstack

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/damperhq/damper/internal/value"
)

// A volume's fate is whether it is deleted with its server. Nova also deletes such a volume
// when the build fails, so one that a server is given gets that fate only once the server runs.
const (
	fateKey     = "delete_on_termination"
	fateVersion = "2.85" // the first that can change it
)

func isDoomed(disk value.Value) bool { return disk.Get(fateKey).Reveal().Bool() }

// spared returns mappings in which no given volume has a fate.
func spared(disks value.Value) value.Value {
	return disks.Transform(func(disk value.Value) value.Value {
		if disk.Has("volume_id") {
			return disk.Without(fateKey)
		}
		return disk
	})
}

// bootProperties leaves the fates for an update to set, if the cloud allows that.
func (d serverDriver) bootProperties(ctx context.Context, p value.Value) (value.Value, error) {
	if !slices.ContainsFunc(givenVolumes(p), isDoomed) {
		return p, nil
	}
	probe := servers.at(fateVersion).request(http.MethodGet)
	probe.query = url.Values{"limit": {"1"}}
	_, err := d.call(ctx, probe)
	if statusOf(err) == http.StatusNotAcceptable {
		return p, nil
	}
	return p.With("block_device_mapping", spared(p.Get("block_device_mapping"))).With("block_device_mapping_v2", spared(p.Get("block_device_mapping_v2"))), err
}

// liveFate is null for a disk that is not a given volume, or is not attached.
func liveFate(server, disk value.Value) value.Value {
	for _, attached := range server.Get("os-extended-volumes:volumes_attached").Items() {
		if disk.Has("volume_id") && attached.Get("id").Text() == text(disk.Get("volume_id")) {
			return attached.Get(fateKey)
		}
	}
	return value.Null
}

func withLiveFates(server, disks value.Value) value.Value {
	return disks.Transform(func(disk value.Value) value.Value {
		if fate := liveFate(server, disk); disk.Has(fateKey) && !fate.IsNull() {
			return disk.With(fateKey, fate)
		}
		return disk
	})
}

func (d serverDriver) setFates(ctx context.Context, server, p value.Value) error {
	for _, disk := range givenVolumes(p) {
		if fate := liveFate(server, disk); !fate.IsNull() && fate.Bool() != isDoomed(disk) {
			if err := d.setFate(ctx, servers.idOf(server), text(disk.Get("volume_id")), isDoomed(disk)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d serverDriver) setFate(ctx context.Context, server, volume string, doomed bool) error {
	return d.update(ctx, attachmentsOf(server).at(fateVersion), volume, value.Of(map[string]any{"volumeId": volume, fateKey: doomed}))
}

// keepVolume sees to it that a volume outlives the server.
func (d serverDriver) keepVolume(ctx context.Context, server string, disk value.Value) error {
	if !isDoomed(disk) {
		return nil
	}
	volume := text(disk.Get("volume_id"))
	if attached, err := exists(d.get(ctx, attachmentsOf(server), volume)); !attached {
		return err
	}
	if err := d.setFate(ctx, server, volume, false); err != nil {
		return fmt.Errorf("volume %s would be deleted with the old server, and that cannot be turned off: %w", volume, err)
	}
	return nil
}
