package libvirt

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

// pluggable names the devices besides disks and interfaces that libvirt can add to a running domain, and take from it.
var pluggable = []string{"channel", "filesystem", "hostdev", "input", "redirdev", "rng", "shmem", "vsock", "watchdog"}

var passwordAttribute = regexp.MustCompile(` passwd="[^"]*"`)

// editLive takes parts of the running domain towards its definition, and notes what is left for a restart.
func (m *machine) editLive(parts []part) error {
	var faults []error
	m.notes.Pending, m.notes.Built = orEmpty(m.notes.Pending), orEmpty(m.notes.Built)
	for _, p := range parts {
		var err error
		if p.live != nil {
			err = p.live(m)
		}
		if err := m.refreshRunning(); err != nil {
			return err
		}
		delete(m.notes.Pending, p.field)
		if want, have, digest := m.gap(p, m.defined); err == nil && len(want.differing(have)) > 0 {
			m.notes.Pending[p.field] = digest
		}
		faults = append(faults, err)
	}
	return errors.Join(append(faults, m.saveNotes())...)
}

func orEmpty(d digests) digests {
	if d == nil {
		return digests{}
	}
	return d
}

func (m *machine) describe() error {
	set := func(kind virt.DomainMetadataType, want, have string) error {
		if want == have {
			return nil
		}
		return m.DomainSetMetadata(m.domain, int32(kind), virt.OptString{want}, nil, nil, virt.DomainAffectLive)
	}
	return errors.Join(set(virt.DomainMetadataTitle, m.defined.Title, m.running.Title), set(virt.DomainMetadataDescription, m.defined.Description, m.running.Description))
}

func (m *machine) setVCPUs() error {
	want, _ := vcpusOf(m.defined)
	have, most := vcpusOf(m.running)
	if min(want, most) == have {
		return nil
	}
	return declined(m.DomainSetVcpusFlags(m.domain, uint32(min(want, most)), uint32(virt.DomainVCPULive)))
}

// setBalloon always sets the target, which cannot be read back.
func (m *machine) setBalloon() error {
	want, _, _ := memoryOf(m.defined)
	_, most, _ := memoryOf(m.running)
	return declined(m.DomainSetMemoryFlags(m.domain, uint64(min(want, most)/kibibyte), uint32(virt.DomainAffectLive)))
}

func (m *machine) setPassword() error {
	if want, have := m.defined.Devices.Graphics, m.running.Devices.Graphics; len(want) == 1 && len(have) == 1 {
		_, password := accessTo(want[0])
		if _, old := accessTo(have[0]); password != old && password != "" && old != "" {
			return declined(m.DomainUpdateDeviceFlags(m.domain, xmlOf(&want[0]), virt.DomainDeviceModifyLive))
		}
	}
	return nil
}

// cannotPlug drops an error that a restart would not run into, as opposed to a missing file or network.
func cannotPlug(err error) error {
	if hasCode(err, virt.ErrOperationUnsupported, virt.ErrConfigUnsupported, virt.ErrArgumentUnsupported, virt.ErrInternalError, virt.ErrXMLError) {
		return nil
	}
	return err
}

// attach tries the slot that the device will have after a restart, and then any.
func (m *machine) attach(device any, slot **libvirtxml.DomainAddress) error {
	err := m.DomainAttachDeviceFlags(m.domain, xmlOf(device), uint32(virt.DomainDeviceModifyLive))
	if err != nil && slot != nil && *slot != nil {
		*slot = nil
		return m.attach(device, nil)
	}
	return err
}

// detach asks the guest to let go of a device. libvirt gives it a few seconds, after which the request stands.
func (m *machine) detach(device any) error {
	return declined(m.DomainDetachDeviceFlags(m.domain, xmlOf(device), uint32(virt.DomainDeviceModifyLive)))
}

func (m *machine) plugDisks() error {
	wanted := m.defined.Devices.Disks
	holds := func(disks []libvirtxml.DomainDisk, disk libvirtxml.DomainDisk) bool {
		return slices.ContainsFunc(disks, func(other libvirtxml.DomainDisk) bool { return sourceOf(other) == sourceOf(disk) })
	}
	for _, disk := range m.running.Devices.Disks {
		var err error
		switch i := indexOfDisk(wanted, targetOf(disk)); {
		case i >= 0 && outlineDisk(wanted[i]) == outlineDisk(disk):
		case i >= 0 && disk.Device == "cdrom" && wanted[i].Device == "cdrom":
			err = cannotPlug(m.DomainUpdateDeviceFlags(m.domain, xmlOf(&wanted[i]), virt.DomainDeviceModifyLive|virt.DomainDeviceModifyForce))
		case targetOf(disk) != m.notes.BootDisk && !holds(wanted, disk):
			err = m.detach(&disk)
		}
		if err != nil {
			return fmt.Errorf("disk %s: %w", targetOf(disk), err)
		}
	}
	if err := m.refreshRunning(); err != nil {
		return err
	}
	for _, disk := range wanted {
		if have := m.running.Devices.Disks; indexOfDisk(have, targetOf(disk)) < 0 && !holds(have, disk) {
			if err := cannotPlug(m.attach(&disk, &disk.Address)); err != nil {
				return fmt.Errorf("disk %s: %w", targetOf(disk), err)
			}
		}
	}
	return nil
}

func (m *machine) plugInterfaces() error {
	unplugged, err := m.unplugged()
	if err != nil {
		return err
	}
	wanted, have := m.defined.Devices.Interfaces, m.running.Devices.Interfaces
	index := func(nics []libvirtxml.DomainInterface, nic libvirtxml.DomainInterface) int {
		return slices.IndexFunc(nics, func(other libvirtxml.DomainInterface) bool { return macOf(other) == macOf(nic) })
	}
	for _, nic := range have {
		switch i := index(wanted, nic); {
		case i < 0:
			err = m.detach(&nic)
		case index(unplugged, nic) >= 0:
			err = m.replug(nic, wanted[i])
		case attachmentOf(nic) != attachmentOf(wanted[i]):
			err = cannotPlug(m.recable(nic, wanted[i].Source, wanted[i]))
		case modelOf(nic) == modelOf(wanted[i]) && outlineInterface(nic) != outlineInterface(wanted[i]):
			err = m.link(nic, wanted[i].Source, wanted[i].Link)
		}
		if err != nil {
			return fmt.Errorf("interface %s: %w", macOf(nic), err)
		}
	}
	for _, nic := range wanted {
		if index(have, nic) < 0 {
			if err := cannotPlug(m.attach(&nic, &nic.Address)); err != nil {
				return fmt.Errorf("interface %s: %w", macOf(nic), err)
			}
		}
	}
	return m.dropSpareNetwork()
}

func (m *machine) link(nic libvirtxml.DomainInterface, source *libvirtxml.DomainInterfaceSource, state *libvirtxml.DomainInterfaceLink) error {
	nic.Source, nic.Link = source, cmp.Or(state, &libvirtxml.DomainInterfaceLink{State: "up"})
	return m.DomainUpdateDeviceFlags(m.domain, xmlOf(&nic), virt.DomainDeviceModifyLive)
}

// recable moves an interface with its link down, which prompts the guest to ask for an address again.
func (m *machine) recable(nic libvirtxml.DomainInterface, via *libvirtxml.DomainInterfaceSource, want libvirtxml.DomainInterface) error {
	if err := m.link(nic, via, &libvirtxml.DomainInterfaceLink{State: "down"}); err != nil {
		return err
	}
	return m.link(nic, want.Source, want.Link)
}

// replug puts an interface back on a bridge that was made anew. libvirt touches the bridge only
// when an interface changes networks, so it goes by way of one that lasts for a moment and leads nowhere.
func (m *machine) replug(nic, want libvirtxml.DomainInterface) error {
	if name := networkOf(want).Network; name != "" {
		network, err := m.NetworkLookupByName(name)
		if err != nil {
			return err
		}
		if active, err := m.NetworkIsActive(network); active == 0 {
			return cmp.Or(err, fmt.Errorf("the network %s is not active", name))
		}
	}
	spare := &libvirtxml.Network{Name: m.spareNetwork(), MTU: (*libvirtxml.NetworkMTU)(nic.MTU)}
	_, err := m.NetworkLookupByName(spare.Name)
	if isMissing(err) {
		_, err = m.NetworkCreateXML(xmlOf(spare))
	}
	if err != nil {
		return err
	}
	return m.recable(nic, onNetwork(spare.Name), want)
}

func (m *machine) spareNetwork() string { return "damper-replug-" + idOf(m.domain.UUID) }

func (m *machine) dropSpareNetwork() error {
	spare, err := m.NetworkLookupByName(m.spareNetwork())
	if err == nil {
		err = m.NetworkDestroy(spare)
	}
	return ignoreGone(err)
}

// plugRest acts only where devices of a kind were just added or just removed, so that no doubt unplugs one.
func (m *machine) plugRest() error {
	_, wanted := elementsOf(takeRest, m.defined)
	_, have := elementsOf(takeRest, m.running)
	var plugged []string
	for _, name := range pluggable {
		missing, extra := unmatched(wanted[name], have[name])
		if (len(missing) == 0) == (len(extra) == 0) {
			continue
		}
		plugged = append(plugged, name)
		for _, device := range extra {
			if err := m.detach(device); err != nil {
				return err
			}
		}
		for _, device := range missing {
			if err := declined(m.attach(device, nil)); err != nil {
				return err
			}
		}
	}
	// From here on, their count tells whether they are as defined.
	built := notesIn(m.defined).Built
	for _, name := range plugged {
		m.notes.Built[name] = built[name]
	}
	return nil
}

func unmatched(wanted, have []markup) (missing, extra []markup) {
	extra = slices.Clone(have)
	for _, device := range wanted {
		if i := slices.IndexFunc(extra, device.within); i >= 0 {
			extra = slices.Delete(extra, i, i+1)
		} else {
			missing = append(missing, device)
		}
	}
	return missing, extra
}
