package libvirt

import (
	"bytes"
	"context"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// Survey implements providers.Surveyor, for the host that where names. Volumes and seed disks are listed together.
func (p *Provider) Survey(ctx context.Context, kind *providers.Kind, where value.Value, _ string, fresh providers.Freshness) ([]providers.Sighting, error) {
	survey := map[string]func(*host) ([]providers.Sighting, error){
		poolKind.Type: (*host).surveyPools, networkKind.Type: (*host).surveyNetworks, domainKind.Type: (*host).surveyDomains,
		volumeKind.Type: (*host).surveyVolumes, cloudInitKind.Type: (*host).surveyVolumes,
	}[kind.Type]
	return route(ctx, p.Driver(kind).(router), providers.Instance{Properties: where}, fresh,
		func(_ context.Context, h *host, _ providers.Driver) ([]providers.Sighting, error) { return survey(h) })
}

func (h *host) sighting(k *kind, id virt.UUID, name string) providers.Sighting {
	return providers.Sighting{Type: k.Type, ID: idOf(id), Name: name, Host: h.identity.name, Mark: markIn(id)}
}

func (h *host) surveyPools() (sightings []providers.Sighting, err error) {
	pools, _, err := h.ConnectListAllStoragePools(1, 0)
	for _, pool := range pools {
		sightings = append(sightings, h.sighting(poolKind, pool.UUID, pool.Name))
	}
	return sightings, err
}

func (h *host) surveyNetworks() (sightings []providers.Sighting, err error) {
	networks, _, err := h.ConnectListAllNetworks(1, 0)
	for _, network := range networks {
		sightings = append(sightings, h.sighting(networkKind, network.UUID, network.Name))
	}
	return sightings, err
}

func (h *host) surveyDomains() (sightings []providers.Sighting, err error) {
	domains, _, err := h.ConnectListAllDomains(1, 0)
	for _, domain := range domains {
		defined, err := parseDomain(h.DomainGetXMLDesc(domain, virt.DomainXMLInactive))
		if ignoreGone(err) != nil {
			return nil, err
		} else if err == nil {
			sighting := h.sighting(domainKind, domain.UUID, domain.Name)
			sighting.Mark = markOfDomain(domain.UUID, defined)
			sightings = append(sightings, sighting)
		}
	}
	return sightings, err
}

// markOfDomain falls back on the UUID, since anyone can remove a domain's metadata.
func markOfDomain(id virt.UUID, defined *libvirtxml.Domain) providers.Mark {
	if mark := providers.ParseMark(string(notesIn(defined).Mark)); mark != "" {
		return mark
	}
	return markIn(id)
}

func (h *host) surveyVolumes() (sightings []providers.Sighting, err error) {
	pools, _, err := h.ConnectListAllStoragePools(1, virt.ConnectListStoragePoolsActive)
	for _, pool := range pools {
		volumes, _, err := h.StoragePoolListAllVolumes(pool, 1, 0)
		if ignoreGone(err) != nil {
			return nil, err
		}
		for _, v := range volumes {
			sighting := providers.Sighting{Type: volumeKind.Type, ID: h.volumeID(v), Name: v.Name, Host: h.identity.name}
			if sighting.Mark, err = h.markOfVolume(pool, v); err != nil {
				return nil, err
			} else if sighting.Mark != "" {
				sighting.Type = cloudInitKind.Type
			}
			sightings = append(sightings, sighting)
		}
	}
	return sightings, err
}

// markOfVolume reads only a volume that could be a seed disk. One that libvirt will not read is none of Damper's.
func (h *host) markOfVolume(pool virt.StoragePool, found virt.StorageVol) (providers.Mark, error) {
	document, err := parsed[libvirtxml.StorageVolume](h.StorageVolGetXMLDesc(found, 0))
	v := &volume{found, pool, document}
	if err != nil || document.Capacity == nil || document.Target == nil || v.format() != "raw" || v.size() == 0 || v.size() > 2*maxSeed {
		return "", declined(err)
	}
	reading, err := seedDriver{h}.read(v)
	return markOfSeed(reading.head), declined(err)
}

func markOfSeed(head []byte) providers.Mark {
	rest, ok := bytes.CutPrefix(head, []byte(seedBanner))
	if !ok || len(rest) < providers.MarkLength {
		return ""
	}
	return providers.ParseMark(string(rest[:providers.MarkLength]))
}
