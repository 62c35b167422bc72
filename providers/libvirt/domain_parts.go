package libvirt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"libvirt.org/go/libvirtxml"
)

// A part is the share of a domain's XML that one field answers for.
//
// Only documents that libvirt wrote are compared, so what it adds or respells never shows. The definition
// has to equal the one that was read back after Damper wrote it. The running domain has to have its outline.
type part struct {
	field string
	// take moves the part from one document to another. The last part is all that the others leave.
	take func(to, from *libvirtxml.Domain)
	// outline says what a start leaves as it is, by the name of each item.
	outline func(*libvirtxml.Domain) outline
	// live, if set, takes the running domain as far towards its definition as it will go.
	live func(*machine) error
}

type outline map[string]string

var namedParts = []part{
	{"description", takeDescription, func(d *libvirtxml.Domain) outline { return outline{"title": d.Title, "text": d.Description} }, (*machine).describe},
	{"vcpus", func(to, from *libvirtxml.Domain) { to.VCPU, to.VCPUs = from.VCPU, from.VCPUs }, outlineVCPUs, (*machine).setVCPUs},
	{"max_memory", func(to, from *libvirtxml.Domain) { to.Memory = from.Memory }, outlineMaxMemory, nil},
	{"memory", func(to, from *libvirtxml.Domain) { to.CurrentMemory = from.CurrentMemory }, outlineMemory, (*machine).setBalloon},
	{"disks", func(to, from *libvirtxml.Domain) { to.Devices.Disks = from.Devices.Disks }, outlineDisks, (*machine).plugDisks},
	{"interfaces", func(to, from *libvirtxml.Domain) { to.Devices.Interfaces = from.Devices.Interfaces }, outlineInterfaces, (*machine).plugInterfaces},
	{"graphics", func(to, from *libvirtxml.Domain) { to.Devices.Graphics = from.Devices.Graphics }, outlineGraphics, (*machine).setPassword},
}

var domainParts = append(slices.Clip(namedParts), part{"xml", takeRest, outlineRest, (*machine).plugRest})

func emptyDomain() *libvirtxml.Domain {
	return &libvirtxml.Domain{Devices: &libvirtxml.DomainDeviceList{}}
}

func takeDescription(to, from *libvirtxml.Domain) {
	to.Title, to.Description = from.Title, from.Description
}

func takeRest(to, from *libvirtxml.Domain) {
	rest, devices := *from, *from.Devices
	rest.ID, rest.Name, rest.UUID, rest.Metadata, rest.Devices = to.ID, to.Name, to.UUID, to.Metadata, &devices
	for _, named := range namedParts {
		named.take(&rest, to)
	}
	*to = rest
}

// elementsOf groups the settings and the devices of a part by the name of their element.
func elementsOf(take func(to, from *libvirtxml.Domain), d *libvirtxml.Domain) (settings, devices map[string][]markup) {
	alone := emptyDomain()
	take(alone, d)
	settings, devices = map[string][]markup{"type": {{Text: alone.Type}}}, map[string][]markup{}
	for _, child := range treeOf(alone).Children {
		if child.XMLName.Local != "devices" {
			settings[child.XMLName.Local] = append(settings[child.XMLName.Local], child)
			continue
		}
		for _, device := range child.Children {
			devices[device.XMLName.Local] = append(devices[device.XMLName.Local], device)
		}
	}
	return settings, devices
}

// inFull is an outline that leaves nothing out.
func inFull(take func(to, from *libvirtxml.Domain), d *libvirtxml.Domain) outline {
	settings, devices := elementsOf(take, d)
	full := outline{}
	for _, group := range []map[string][]markup{settings, devices} {
		for name, elements := range group {
			full[name] += fmt.Sprint(elements)
		}
	}
	return full
}

// edits says how a definition has come to differ from the one that was applied, or nothing.
func (p part) edits(applied, defined *libvirtxml.Domain) string {
	edits := inFull(p.take, applied).against(inFull(p.take, defined))
	if edits == "" || p.field == "xml" {
		return edits
	}
	return cmp.Or(p.outline(applied).against(p.outline(defined)), edits)
}

// differing lists the items that two outlines do not agree on.
func (o outline) differing(other outline) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(o)), maps.Keys(other))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return o[name] == other[name] })
}

// against says how found differs from o. It tells the value only of the item with no name, since others may hold a password.
func (o outline) against(found outline) string {
	var changes []string
	for _, name := range o.differing(found) {
		switch {
		case name == "":
			changes = append(changes, found[name])
		case o[name] == "":
			changes = append(changes, name+" added")
		case found[name] == "":
			changes = append(changes, name+" removed")
		default:
			changes = append(changes, name+" changed")
		}
	}
	return strings.Join(changes, ", ")
}

func outlineVCPUs(d *libvirtxml.Domain) outline {
	current, most := vcpusOf(d)
	return outline{"": fmt.Sprintf("%d of %d", current, most)}
}

func outlineMaxMemory(d *libvirtxml.Domain) outline {
	_, most, _ := memoryOf(d)
	return outline{"": formatSize(most)}
}

func outlineMemory(d *libvirtxml.Domain) outline {
	current, _, _ := memoryOf(d)
	return outline{"": formatSize(current)}
}

func outlineDisks(d *libvirtxml.Domain) outline {
	disks := outline{}
	for _, disk := range d.Devices.Disks {
		disks[targetOf(disk)] = outlineDisk(disk)
	}
	return disks
}

func outlineDisk(disk libvirtxml.DomainDisk) string {
	format := ""
	if sourceOf(disk) != "" && disk.Driver != nil {
		format = disk.Driver.Type
	}
	return fmt.Sprintln(disk.Device, disk.Target.Bus, sourceOf(disk), format, disk.ReadOnly != nil, disk.Serial)
}

func outlineInterfaces(d *libvirtxml.Domain) outline {
	interfaces := outline{}
	for _, nic := range d.Devices.Interfaces {
		interfaces[macOf(nic)] = outlineInterface(nic)
	}
	return interfaces
}

func outlineInterface(nic libvirtxml.DomainInterface) string {
	return fmt.Sprintln(attachmentOf(nic), modelOf(nic), nic.Link != nil && nic.Link.State == "down")
}

func outlineGraphics(d *libvirtxml.Domain) outline {
	screens := outline{}
	for _, screen := range d.Devices.Graphics {
		protocol, password := accessTo(screen)
		screens[protocol] += "password " + password
	}
	return screens
}

// outlineRest counts devices. Controllers come and go with the disks on them.
func outlineRest(d *libvirtxml.Domain) outline {
	_, devices := elementsOf(takeRest, d)
	counts := outline{"type": d.Type}
	for name, group := range devices {
		counts[name] = fmt.Sprint(len(group))
	}
	delete(counts, "controller")
	return counts
}

func targetOf(disk libvirtxml.DomainDisk) string {
	return cmp.Or(disk.Target, &libvirtxml.DomainDiskTarget{}).Dev
}

func sourceOf(disk libvirtxml.DomainDisk) string {
	switch source := disk.Source; {
	case source == nil:
	case source.File != nil:
		return source.File.File
	case source.Block != nil:
		return source.Block.Dev
	case source.Volume != nil:
		return source.Volume.Pool + "/" + source.Volume.Volume
	case source.Network != nil:
		return source.Network.Protocol + ":" + source.Network.Name
	}
	return ""
}

func macOf(nic libvirtxml.DomainInterface) string {
	return strings.ToLower(cmp.Or(nic.MAC, &libvirtxml.DomainInterfaceMAC{}).Address)
}

func modelOf(nic libvirtxml.DomainInterface) string {
	return cmp.Or(nic.Model, &libvirtxml.DomainInterfaceModel{}).Type
}

// networkOf is empty for an interface that is not on one of libvirt's networks.
func networkOf(nic libvirtxml.DomainInterface) libvirtxml.DomainInterfaceSourceNetwork {
	if nic.Source == nil || nic.Source.Network == nil {
		return libvirtxml.DomainInterfaceSourceNetwork{}
	}
	return *nic.Source.Network
}

func attachmentOf(nic libvirtxml.DomainInterface) string {
	if nic.Source != nil && nic.Source.Bridge != nil {
		return "bridge " + nic.Source.Bridge.Bridge
	}
	return "network " + networkOf(nic).Network
}

func accessTo(screen libvirtxml.DomainGraphic) (protocol, password string) {
	switch {
	case screen.VNC != nil:
		return "vnc", screen.VNC.Passwd
	case screen.Spice != nil:
		return "spice", screen.Spice.Passwd
	}
	return "screen", ""
}
