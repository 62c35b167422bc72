package libvirt

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	virt "github.com/digitalocean/go-libvirt"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// undefinedFields are those that a domain's XML has nothing of.
var undefinedFields = []string{"autostart", "power", "wait_for_ip"}

type domainDriver struct{ *host }

// Reserve fixes what the MACs follow from, so that they outlast a move of the resource. A domain that is made again gets the same.
func (d domainDriver) Reserve(_ context.Context, want providers.Instance) (value.Value, error) {
	return firstNotes(want), checkFree("domain", want, d.DomainLookupByName)
}

func firstNotes(want providers.Instance) value.Value {
	return value.Map().With("mac_seed", value.String(want.Stack.ID+"/"+want.Name)).With("key", value.String(rand.Text()).Secret())
}

// Create only defines the domain. Update starts it, and so can report why that fails.
func (d domainDriver) Create(_ context.Context, want providers.Instance) (providers.Receipt, error) {
	m := &machine{host: d.host, private: want.Private}
	definition, err := m.render(want)
	if err != nil {
		return providers.Receipt{}, refuse(err)
	}
	if err = m.define(definition, disksIn(definition)); m.domain.Name == "" {
		return providers.Receipt{}, orRefused(err)
	}
	return providers.Receipt{ID: idOf(m.domain.UUID), Private: m.private}, err
}

func (d domainDriver) Find(_ context.Context, want providers.Instance) ([]string, error) {
	return findMarked(want, d.DomainLookupByUUID)
}

func (d domainDriver) Read(_ context.Context, have providers.Instance, _ providers.Freshness) (providers.Object, error) {
	m, err := d.open(have)
	if err != nil {
		return providers.Object{}, err
	}
	object, err := m.read(have)
	return object, orGone(err)
}

func (m *machine) read(have providers.Instance) (providers.Object, error) {
	p := have.Properties
	if (have.Deleting || text(p.Get("power")) == "stopped") && m.shuttingDown(p) {
		return providers.Object{Status: providers.Busy, Note: "the guest is shutting down"}, nil
	}
	c, err := m.compare()
	if err != nil {
		return providers.Object{}, err
	}
	autostart, err := m.DomainGetAutostart(m.domain)
	if err != nil {
		return providers.Object{}, err
	}
	attributes, err := m.addressAttributes()
	object := providers.Object{
		ID: idOf(m.domain.UUID),
		Properties: value.Of(map[string]any{
			"name": m.domain.Name, "power": m.power(), "autostart": autostart == 1, "defined": m.persistent && m.applied != nil,
		}),
		Attributes: attributes.Merge(value.Of(map[string]any{"name": m.domain.Name, "uuid": idOf(m.domain.UUID), "restart_pending": len(c.pending) > 0})),
		Warning:    strings.Join(c.notices, "; "),
		Mark:       markOfDomain(m.domain.UUID, m.defined),
		Unmarked:   have.Mark != "" && notesIn(m.defined).Mark != have.Mark,
	}
	for field, drift := range c.drifted {
		object.Properties = object.Properties.With(field, value.String(drift))
	}
	if m.applied != nil && (m.applied.Type == "qemu") != (m.emulated || text(p.Get("type")) == "qemu") {
		object.Properties = object.Properties.With("type", value.String(m.applied.Type+", by an earlier --libvirt-emulate"))
	}

	// An address that is lost later stays in the record, and holds nothing up.
	if m.awaitsAddress(p) && !have.Deleting && !attributes.Has("ip") && !have.Attributes.Has("ip") {
		if m.outOfPatience(p) {
			object.Properties = object.Properties.With("wait_for_ip", value.String("no address"))
		} else {
			object.Status, object.Note = providers.Busy, "waiting for its address"
		}
	}
	return object, err
}

func (m *machine) awaitsAddress(p value.Value) bool {
	return p.Get("wait_for_ip").Reveal().Bool() && text(p.Get("power")) == "running" && m.power() == "running" && len(m.defined.Devices.Interfaces) > 0
}

func (m *machine) outOfPatience(p value.Value) bool {
	return time.Since(time.UnixMilli(m.private.Get("started").Reveal().Int())) > seconds(p.Get("ip_timeout"))
}

func (d domainDriver) Update(_ context.Context, have, want providers.Instance, changed []string) (providers.Receipt, error) {
	m, err := d.open(have)
	if err != nil {
		return providers.Receipt{}, err
	}
	if slices.Equal(changed, []string{"wait_for_ip"}) && m.awaitsAddress(have.Properties) && m.awaitsAddress(want.Properties) {
		if !m.outOfPatience(want.Properties) {
			return providers.Receipt{}, nil
		}
		return providers.Receipt{}, fmt.Errorf("it runs, but has no address after %s: no DHCP lease, guest agent or ARP entry tells of one. "+
			"Look at its console, raise ip_timeout, or set wait_for_ip: false", seconds(want.Properties.Get("ip_timeout")))
	}
	m.private = m.private.With("started", value.Int(time.Now().UnixMilli()))
	err = m.update(have, want, changed)
	return providers.Receipt{Private: m.private}, err
}

func (m *machine) update(have, want providers.Instance, changed []string) error {
	p := want.Properties
	if name := text(p.Get("name")); slices.Contains(changed, "name") && name != m.domain.Name {
		if _, err := m.DomainRename(m.domain, virt.OptString{name}, 0); err != nil {
			return err
		}
		m.domain.Name = name
	}
	if slices.ContainsFunc(changed, func(field string) bool { return !slices.Contains(undefinedFields, field) }) {
		if err := m.edit(have, want, changed); err != nil {
			return err
		}
	}
	if slices.Contains(changed, "autostart") {
		if err := m.DomainSetAutostart(m.domain, flag(p.Get("autostart").Reveal().Bool())); err != nil {
			return err
		}
	}
	switch {
	case !slices.Contains(changed, "power"):
		return nil
	case text(p.Get("power")) == "stopped":
		return m.stop(p)
	}
	return cmp.Or(m.forgetShutdown(), m.start())
}

// edit changes the definition, and then the running domain. Drift that is not among changed is being ignored, and stays.
func (m *machine) edit(have, want providers.Instance, changed []string) error {
	c, err := m.compare()
	if err != nil {
		return err
	}
	var spared, live []part
	for _, p := range domainParts {
		switch {
		case slices.Contains(changed, p.field) || c.drifted[p.field] == "":
			live = append(live, p)
		case c.edited[p.field] != "":
			spared = append(spared, p)
		}
	}
	if err := m.redefine(have, want, spared); err != nil || m.running == nil {
		return err
	}
	return m.editLive(live)
}

// libvirtsNVRAM matches the files that libvirt makes for a domain by itself.
var libvirtsNVRAM = regexp.MustCompile(`/qemu/nvram/[^/]+_VARS\.\w+$`)

func isLibvirtsNVRAM(path string) bool { return libvirtsNVRAM.MatchString(path) }

// Delete undefines the domain only once it is off, so that an interrupted deletion leaves it whole.
func (d domainDriver) Delete(_ context.Context, have providers.Instance) error {
	m, err := d.open(have)
	if err == nil && m.running != nil {
		if err = m.stop(have.Properties); err == nil {
			err = m.refresh()
		}
	}
	if err != nil || m.running != nil {
		return ignoreGone(err)
	}
	nvram := virt.DomainUndefineNvram
	if asked := domainXML(have.Properties, circumstances{}).OS.NVRam; asked != nil && asked.NVRam != "" ||
		m.defined.OS.NVRam != nil && m.defined.OS.NVRam.NVRam != "" && !isLibvirtsNVRAM(m.defined.OS.NVRam.NVRam) {
		nvram = virt.DomainUndefineKeepNvram
	}
	const leftovers = virt.DomainUndefineManagedSave | virt.DomainUndefineSnapshotsMetadata | virt.DomainUndefineCheckpointsMetadata
	return errors.Join(m.dropSpareNetwork(), ignoreGone(m.DomainUndefineFlags(m.domain, leftovers|nvram)))
}
