package openstack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var attachmentKind = &kind{
	Kind: providers.Kind{
		Type: "OS::Cinder::VolumeAttachment",
		Doc:  "Attaches a volume to a server. A server's volumes are attached one at a time, in the order of the template.",
		Fields: []providers.Field{
			{Name: "instance_uuid", Doc: "The server.", Required: true, Refers: servers.name},
			{Name: "volume_id", Doc: "The volume.", Required: true, Refers: volumes.name},
			{Name: "mountpoint", Doc: "The device name to ask for. The hypervisor may choose another, which is not drift."},
		},
		Attributes: []providers.Attribute{{Name: "show", Doc: "Always null, as in Heat."}},
		Links: func(p value.Value) providers.Links {
			return providers.Links{Queue: "volumes:" + p.Get("instance_uuid").Key(), Claims: []string{volumeClaim(p.Get("volume_id"))}}
		},
	},
	driver: func(s *session) providers.Driver { return attachmentDriver{session: s} },
}

func volumeClaim(id value.Value) string { return "volume:" + id.Key() }

// attachmentsOf returns a server's volume attachments, which have the IDs of their volumes.
// Multi-attach volumes need 2.60.
func attachmentsOf(server string) collection {
	c := collection{noun: "volume attachment", service: nova.at("2.60"), path: []string{"os-volume_attachments"}, one: "volumeAttachment", many: "volumeAttachments"}
	return c.under(servers, server)
}

func attachmentEnds(i providers.Instance) (server, volume string) {
	return text(i.Properties.Get("instance_uuid")), text(i.Properties.Get("volume_id"))
}

// attachmentDriver has no mark to go by. An attachment is ours because Reserve saw none before it.
type attachmentDriver struct {
	*session
	neverUpdated
}

func (d attachmentDriver) Reserve(ctx context.Context, want providers.Instance) (value.Value, error) {
	found, err := d.Find(ctx, want)
	if len(found) > 0 {
		server, volume := attachmentEnds(want)
		err = notOurs(fmt.Sprintf("volume %s is attached to server %s", volume, server))
	}
	return value.Null, err
}

func (d attachmentDriver) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	server, volume := attachmentEnds(want)
	_, err := d.create(ctx, attachmentsOf(server), filled(map[string]any{"volumeId": volume, "device": want.Properties.Get("mountpoint")}))
	return receiptFor(volume, err)
}

func (d attachmentDriver) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	server, volume := attachmentEnds(want)
	if attached, err := exists(d.get(ctx, attachmentsOf(server), volume)); !attached {
		return nil, err
	}
	return []string{volume}, nil
}

func (d attachmentDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	server, _ := attachmentEnds(have)
	if !fresh.ListedSince.IsZero() && !have.Deleting {
		volume, err := d.read(ctx, volumes, have.ID, fresh)
		if ignoreGone(err) != nil || isInUseBy(volume, server) {
			return providers.Object{}, err
		}
		if status := volume.Get("status").Text(); status == "reserved" || status == "attaching" {
			if holder, err := d.read(ctx, servers, server, fresh); err == nil && isAttaching(holder, have.ID) {
				return providers.Object{Status: providers.Busy, Note: "the volume is " + status}, nil
			}
		}
	}
	if have.Deleting {
		// Nova detaches nothing from a failed server. The attachment ends when the server does.
		if holder, err := d.read(ctx, servers, server, inCompany(fresh)); ignoreGone(err) != nil {
			return providers.Object{}, err
		} else if holder.Get("status").Text() == "ERROR" {
			return providers.Object{}, gonef("server %s has failed", server)
		}
	}
	return d.observeAttachment(ctx, server, have.ID)
}

// observeAttachment asks both services. Nova is the first to know of an attachment, and the last to forget it.
func (s *session) observeAttachment(ctx context.Context, server, id string) (providers.Object, error) {
	volume, err := s.get(ctx, volumes, id)
	if ignoreGone(err) != nil {
		return providers.Object{}, err
	}
	status := volume.Get("status").Text()
	if _, err := s.get(ctx, attachmentsOf(server), id); errors.Is(err, providers.ErrGone) && status == "detaching" && isAttachedTo(volume, server) {
		return providers.Object{Status: providers.Busy, Note: status}, nil
	} else if err != nil {
		return providers.Object{}, err
	}
	switch {
	case volume.IsNull():
		return providers.Object{Status: providers.Failed, Note: "the volume is gone"}, nil
	case status == "reserved":
		// A shelved server holds its volumes like this until it comes back.
		holder, err := s.get(ctx, servers, server)
		if err != nil || holder.Get("status").Text() == "SHELVED_OFFLOADED" {
			return providers.Object{}, err
		}
	case isAttachedTo(volume, server) && status != "attaching" && status != "detaching":
		return providers.Object{}, nil
	}
	return providers.Object{Status: providers.Busy, Note: "the volume is " + status}, nil
}

// isAttaching spares the two requests of observeAttachment while both listings show a volume on its way.
func isAttaching(server value.Value, volume string) bool {
	return server.Get("status").Text() == "ACTIVE" && slices.Contains(attachedVolumes(server), volume)
}

func isAttachedTo(volume value.Value, server string) bool {
	return slices.Contains(texts(pluck(volume.Get("attachments"), "server_id")), server)
}

func isInUseBy(volume value.Value, server string) bool {
	return volume.Get("status").Text() == "in-use" && isAttachedTo(volume, server)
}

func (d attachmentDriver) Delete(ctx context.Context, have providers.Instance) error {
	server, _ := attachmentEnds(have)
	return d.remove(ctx, attachmentsOf(server), have.ID)
}
