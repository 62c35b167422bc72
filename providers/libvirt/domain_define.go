package libvirt

import (
	"cmp"
	"fmt"
	"slices"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// render returns the XML that a domain's properties ask for on this host.
func (m *machine) render(want providers.Instance) (*libvirtxml.Domain, error) {
	capabilities, err := parsed[libvirtxml.Caps](m.ConnectGetCapabilities())
	if err != nil {
		return nil, err
	}
	c := circumstances{emulated: m.emulated, macSeed: m.noted("mac_seed"), volumes: map[string]diskSource{}, targets: map[string]string{}}
	c.macs = m.private.Get("macs").Items()
	if capabilities.Host.CPU != nil {
		c.hostArch = capabilities.Host.CPU.Arch
	}
	for _, target := range m.private.Get("disks").Keys() {
		c.targets[m.askedDisk(target)] = target
	}
	for _, disk := range want.Properties.Get("disks").Items() {
		if path := text(disk.Get("volume")); path != "" {
			if c.volumes[path], err = m.volumeSource(path); err != nil {
				return nil, err
			}
		}
	}

	d := domainXML(want.Properties, c)
	if arch := cmp.Or(d.OS.Type.Arch, c.hostArch); d.Type == "kvm" && !offersKVM(capabilities, arch) {
		return nil, fmt.Errorf("the host has no KVM for %s; to emulate, which is slow, set type: qemu or pass --libvirt-emulate %s", arch, m.endpoint.name())
	}
	d.UUID = idOf(uuidFor(want))
	domainNotes{Mark: want.Mark, BootDisk: bootDiskOf(d), Built: m.digestsOf(d, customDomain(want.Properties))}.addTo(d)
	return d, nil
}

func bootDiskOf(d *libvirtxml.Domain) string {
	if i := slices.IndexFunc(d.Devices.Disks, func(disk libvirtxml.DomainDisk) bool { return disk.Device != "cdrom" }); i >= 0 {
		return targetOf(d.Devices.Disks[i])
	}
	return ""
}

func offersKVM(capabilities *libvirtxml.Caps, arch string) bool {
	return slices.ContainsFunc(capabilities.Guests, func(guest libvirtxml.CapsGuest) bool {
		return guest.Arch.Name == arch && slices.ContainsFunc(guest.Arch.Domains, func(d libvirtxml.CapsGuestDomain) bool { return d.Type == "kvm" })
	})
}

// digestsOf stands for all that the outlines of the named parts leave out.
func (m *machine) digestsOf(d, custom *libvirtxml.Domain) digests {
	asked := inFull(takeRest, d)
	if len(custom.Devices.Disks) > 0 {
		asked["disk"] = xmlOf(custom.Devices.Disks)
	}
	if len(custom.Devices.Interfaces) > 0 {
		asked["interface"] = xmlOf(custom.Devices.Interfaces)
	}
	if len(d.Devices.Graphics) > 0 {
		asked["graphics"] = passwordAttribute.ReplaceAllString(xmlOf(d.Devices.Graphics), "")
	}
	built := digests{}
	for name, elements := range asked {
		built[name] = keyedDigest(m.noted("key"), elements)
	}
	return built
}

// volumeSource asks the pool only about a disk that is new: a pool guesses formats, and a guest can make a raw disk look like any.
func (m *machine) volumeSource(path string) (diskSource, error) {
	for _, disk := range cmp.Or(m.applied, emptyDomain()).Devices.Disks {
		if sourceOf(disk) == path && disk.Driver != nil {
			return diskSource{disk.Driver.Type, disk.Source.Block != nil}, nil
		}
	}
	v, err := m.volumeAt(path, virt.StoragePool{})
	if isMissing(err) {
		return diskSource{}, fmt.Errorf("the disk %s is not a volume of any active pool", path)
	} else if err != nil {
		return diskSource{}, err
	}
	if v.xml.Type == "block" {
		return diskSource{"raw", true}, nil
	}
	return diskSource{format: v.format()}, nil
}

// define writes a definition, and notes what libvirt made of it. asked holds the disks before any was moved.
func (m *machine) define(d *libvirtxml.Domain, asked value.Value) (err error) {
	domain, err := m.DomainDefineXMLFlags(xmlOf(d), 0)
	if err != nil {
		return err
	}
	m.domain, m.private = domain, m.private.With("disks", asked)
	if err := m.refresh(); err != nil {
		return err
	}
	m.noteApplied(m.defined)
	return nil
}

func (m *machine) noteApplied(d *libvirtxml.Domain) {
	m.applied, m.private = d, m.private.With("definition", value.String(xmlOf(d)).Secret())
}

func disksIn(d *libvirtxml.Domain) value.Value {
	disks := value.Map()
	for _, disk := range d.Devices.Disks {
		disks = disks.With(targetOf(disk), value.String(sourceOf(disk)))
	}
	return disks
}

// redefine writes the definition anew. The spared parts stay as someone has edited them, and go on counting as drift.
func (m *machine) redefine(have, want providers.Instance, spared []part) error {
	next, err := m.render(want)
	if err != nil {
		return err
	}
	old, asked := cmp.Or(m.applied, m.defined), disksIn(next)
	next.Name = m.domain.Name
	for _, moved := range m.movedDisks() {
		if i := indexOfDisk(next.Devices.Disks, targetOf(moved)); i >= 0 && sourceOf(next.Devices.Disks[i]) == m.askedDisk(targetOf(moved)) {
			next.Devices.Disks[i] = moved
		}
	}
	for _, p := range spared {
		p.take(next, m.defined)
	}
	sameBoard := keepBoard(next, old)
	loose, err := parseDomain(xmlOf(next), nil)
	if err != nil {
		return err
	}
	if sameBoard {
		keepSlots(next.Devices, old.Devices)
		if have.Properties.Get("xml").Equal(want.Properties.Get("xml")) {
			keepControllers(next.Devices, old.Devices)
		}
	}
	if err = m.define(next, asked); hasCode(err, virt.ErrXMLError) { // the custom XML may claim a slot
		err = m.define(loose, asked)
	}
	if err != nil || len(spared) == 0 {
		return err
	}
	applied, err := parseDomain(xmlOf(m.defined), nil)
	if err != nil {
		return err
	}
	for _, p := range spared {
		p.take(applied, old)
	}
	m.noteApplied(applied)
	return nil
}
