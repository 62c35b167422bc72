package libvirt

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	virt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// machine is one domain, for the length of one call of the driver.
type machine struct {
	*host
	domain virt.Domain
	// private holds, besides what Reserve put there:
	//   definition: the XML as libvirt gave it back after the latest change
	//   disks:      the path that was asked for, by target
	//   macs:       those that it had when it was adopted
	//   started:    when the wait for an address began
	private value.Value

	state      virt.DomainState
	reason     int32
	persistent bool
	applied    *libvirtxml.Domain // nil if the record has none
	defined    *libvirtxml.Domain
	running    *libvirtxml.Domain // nil while it is off
	notes      domainNotes        // of the running domain
}

func (d domainDriver) open(have providers.Instance) (*machine, error) {
	domain, err := lookUp(have, d.DomainLookupByUUID, d.DomainLookupByName)
	if err != nil {
		return nil, err
	}
	m := &machine{host: d.host, domain: domain, private: have.Private}
	if document := m.noted("definition"); document != "" {
		if m.applied, err = parseDomain(document, nil); err != nil {
			return nil, err
		}
	}
	return m, orGone(m.refresh())
}

func (m *machine) noted(key string) string { return text(m.private.Get(key)) }

func (m *machine) refresh() error {
	state, reason, err := m.DomainGetState(m.domain, 0)
	if err != nil {
		return err
	}
	persistent, err := m.DomainIsPersistent(m.domain)
	if err != nil {
		return err
	}
	m.state, m.reason, m.persistent, m.running, m.notes = virt.DomainState(state), reason, persistent == 1, nil, domainNotes{}
	m.defined, err = parseDomain(m.DomainGetXMLDesc(m.domain, virt.DomainXMLSecure|virt.DomainXMLInactive))
	if err != nil || m.state == virt.DomainShutoff {
		return err
	}
	if err := m.refreshRunning(); err != nil {
		return err
	}
	if m.notes = notesIn(m.running); m.notes.Mark == "" && m.applied != nil {
		m.notes = notesIn(m.applied)
	}
	return nil
}

func (m *machine) refreshRunning() (err error) {
	m.running, err = parseDomain(m.DomainGetXMLDesc(m.domain, virt.DomainXMLSecure))
	return err
}

func parseDomain(document string, err error) (*libvirtxml.Domain, error) {
	d, err := parsed[libvirtxml.Domain](document, err)
	// An interface on a bridged network runs as type "bridge", of which libvirtxml drops the network.
	sources, err := parsed[struct {
		Interfaces []struct {
			Source libvirtxml.DomainInterfaceSourceNetwork `xml:"source"`
		} `xml:"devices>interface"`
	}](document, err)
	if err != nil {
		return nil, err
	}
	d.Devices = cmp.Or(d.Devices, &libvirtxml.DomainDeviceList{})
	for i, nic := range sources.Interfaces {
		if nic.Source.Network != "" {
			d.Devices.Interfaces[i].Source = &libvirtxml.DomainInterfaceSource{Network: &nic.Source}
		}
	}
	return d, nil
}

// movedDisks returns the writable disks that someone has pointed at another file, as a snapshot or a block copy does.
// They stay so, since pointing them back would lose all that was written since.
func (m *machine) movedDisks() []libvirtxml.DomainDisk {
	return slices.DeleteFunc(slices.Clone(m.defined.Devices.Disks), func(disk libvirtxml.DomainDisk) bool {
		asked := m.askedDisk(targetOf(disk))
		return asked == "" || asked == sourceOf(disk) || disk.ReadOnly != nil
	})
}

func (m *machine) askedDisk(target string) string { return text(m.private.Get("disks").Get(target)) }

// expected is the definition that was applied, with its disks where they have moved.
func (m *machine) expected() *libvirtxml.Domain {
	expected, devices := *m.applied, *m.applied.Devices
	expected.Devices, devices.Disks = &devices, slices.Clone(devices.Disks)
	for _, moved := range m.movedDisks() {
		if i := indexOfDisk(devices.Disks, targetOf(moved)); i >= 0 {
			devices.Disks[i] = moved
		}
	}
	return &expected
}

func indexOfDisk(disks []libvirtxml.DomainDisk, target string) int {
	return slices.IndexFunc(disks, func(disk libvirtxml.DomainDisk) bool { return targetOf(disk) == target })
}

// gap returns the outlines of a part as it is defined and as it runs, and a digest of the two.
func (m *machine) gap(p part, defined *libvirtxml.Domain) (want, have outline, digest string) {
	want, have = p.outline(defined), p.outline(m.running)
	if p.field == "xml" {
		for name, built := range notesIn(defined).Built {
			want[name] += built
		}
		for name, built := range m.notes.Built {
			have[name] += built
		}
	}
	return want, have, keyedDigest(m.noted("key"), want, have)
}

// comparison is how a domain stands to what was applied.
type comparison struct {
	edited  map[string]string // what has changed in the definition, by field
	drifted map[string]string // what has changed in either the definition or the running domain
	pending []string          // what waits for a restart
	notices []string
}

func (m *machine) compare() (comparison, error) {
	c := comparison{edited: map[string]string{}, drifted: map[string]string{}}
	if m.applied == nil {
		return c, nil
	}
	expected := m.expected()
	for _, p := range domainParts {
		if edits := p.edits(expected, m.defined); edits != "" && m.persistent {
			c.edited[p.field] = edits + " in its definition"
		}
		if m.running != nil {
			m.compareRunning(p, expected, &c)
		}
	}
	maps.Copy(c.drifted, c.edited)
	for _, disk := range m.movedDisks() {
		c.notices = append(c.notices, fmt.Sprintf("disk %s was moved to %s outside Damper, and stays there since it may hold newer data", targetOf(disk), sourceOf(disk)))
	}
	if len(c.pending) > 0 {
		c.notices = append(c.notices, "a restart is pending for "+strings.Join(c.pending, ", ")+": shut the domain down, and Damper starts it again")
	}
	unplugged, err := m.unplugged()
	if len(unplugged) > 0 {
		c.drifted["interfaces"] = macOf(unplugged[0]) + " has lost its network"
	}
	return c, err
}

func (m *machine) compareRunning(p part, expected *libvirtxml.Domain, c *comparison) {
	want, have, digest := m.gap(p, expected)
	wantMemory, wantMost, _ := memoryOf(expected)
	haveMemory, haveMost, _ := memoryOf(m.running)
	switch differing := want.differing(have); {
	case len(differing) == 0:
	case p.field == "memory" && haveMemory > wantMemory:
		// A guest starts with the maximum, and gives back the excess in its own time, or never.
		if haveMost == wantMost {
			c.notices = append(c.notices, "the guest holds more than its memory, until its balloon driver gives that back")
		}
	case m.notes.Pending[p.field] != digest:
		c.drifted[p.field] = want.against(have) + " while it runs"
	case p.field == "xml":
		c.pending = append(c.pending, differing...)
	case p.field == "max_memory" && wantMemory == wantMost, p.field == "memory":
		c.pending = slices.Compact(append(c.pending, "memory"))
	default:
		c.pending = append(c.pending, p.field)
	}
}

// unplugged returns the interfaces whose network has been stopped under them, even if it has been started again.
func (m *machine) unplugged() ([]libvirtxml.DomainInterface, error) {
	if m.running == nil {
		return nil, nil
	}
	var lost []libvirtxml.DomainInterface
	for _, nic := range m.running.Devices.Interfaces {
		port, noPort := uuid.Parse(networkOf(nic).PortID)
		if noPort != nil {
			continue
		}
		network, err := m.NetworkLookupByName(networkOf(nic).Network)
		if err == nil {
			_, err = m.NetworkPortLookupByUUID(network, virt.UUID(port))
		}
		if hasCode(err, virt.ErrNoNetwork, virt.ErrNoNetworkPort, virt.ErrOperationInvalid) {
			lost = append(lost, nic)
		} else if err != nil {
			return nil, err
		}
	}
	return lost, nil
}

// declined drops libvirt's answer to something that a running domain may well be unable to do.
func declined(err error) error {
	if _, answered := errors.AsType[virt.Error](err); answered {
		return nil
	}
	return err
}
