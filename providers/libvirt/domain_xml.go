package libvirt

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net"
	"slices"
	"strings"

	"libvirt.org/go/libvirtxml"

	"github.com/damperhq/damper/internal/value"
)

const (
	agentChannel = "org.qemu.guest_agent.0"
	// rootPorts leaves room to plug devices into a running PCI Express machine.
	rootPorts = 14
)

// circumstances is what a domain's XML follows from, besides its properties.
type circumstances struct {
	hostArch string
	emulated bool
	macSeed  string
	macs     []value.Value         // those that an adopted domain came with
	volumes  map[string]diskSource // by path
	targets  map[string]string     // of the disks that the domain has, by their path
}

type diskSource struct {
	format string
	block  bool
}

// domainXML lays properties over the custom XML. Unless that is a whole document, defaults fill in the rest.
func domainXML(p value.Value, c circumstances) *libvirtxml.Domain {
	d := customDomain(p)
	whole := d.OS != nil && d.OS.Type != nil
	d.ID, d.Name, d.Type = nil, text(p.Get("name")), text(p.Get("type"))
	d.Description = cmp.Or(text(p.Get("description")), d.Description)
	setSize(d, p)
	setOS(d, p)
	if model := text(p.Get("cpu")); model != "" {
		setCPU(d, model)
	}
	if !whole {
		addDefaults(d, c.hostArch)
	}
	if c.emulated && d.Type == "kvm" {
		if d.Type = "qemu"; d.CPU != nil && d.CPU.Mode == "host-passthrough" {
			d.CPU.Mode = "maximum"
		}
	}
	addDisks(d.Devices, p.Get("disks"), c)
	addInterfaces(d.Devices, p.Get("interfaces"), c)
	setTerminals(d.Devices, p, whole)
	return d
}

func setSize(d *libvirtxml.Domain, p value.Value) {
	number := func(field string) uint { return uint(p.Get(field).Reveal().Int()) }
	d.VCPU = cmp.Or(d.VCPU, &libvirtxml.DomainVCPU{})
	d.VCPU.Current, d.VCPU.Value = number("vcpus"), max(number("vcpus"), number("max_vcpus"))

	// QEMU takes whole mebibytes.
	rounded := func(field string) uint { return (number(field) + mebibyte - 1) / mebibyte }
	d.Memory = cmp.Or(d.Memory, &libvirtxml.DomainMemory{})
	d.Memory.Value, d.Memory.Unit = max(rounded("memory"), rounded("max_memory")), "MiB"
	d.CurrentMemory = &libvirtxml.DomainCurrentMemory{Value: rounded("memory"), Unit: "MiB"}
}

func setOS(d *libvirtxml.Domain, p value.Value) {
	os := cmp.Or(d.OS, &libvirtxml.DomainOS{})
	d.OS, os.Type = os, cmp.Or(os.Type, &libvirtxml.DomainOSType{Type: "hvm"})
	os.Type.Arch, os.Type.Machine = cmp.Or(text(p.Get("arch")), os.Type.Arch), cmp.Or(text(p.Get("machine")), os.Type.Machine)
	switch firmware := text(p.Get("firmware")); firmware {
	case "bios":
		os.Firmware, os.FirmwareInfo, os.Loader, os.NVRam = "", nil, nil, nil
	case "uefi", "uefi-secure":
		secure := map[string]string{"uefi": "no", "uefi-secure": "yes"}[firmware]
		os.Firmware, os.Loader, os.FirmwareInfo = "efi", nil, &libvirtxml.DomainOSFirmwareInfo{
			Features: []libvirtxml.DomainOSFirmwareFeature{{Name: "enrolled-keys", Enabled: secure}, {Name: "secure-boot", Enabled: secure}},
		}
	}
	if p.Has("nvram") {
		os.NVRam = &libvirtxml.DomainNVRam{NVRam: text(p.Get("nvram"))}
	}
	if !p.Get("boot").IsEmpty() {
		os.BootDevices = nil
	}
	for _, device := range p.Get("boot").Items() {
		os.BootDevices = append(os.BootDevices, libvirtxml.DomainBootDevice{Dev: text(device)})
	}
}

func setCPU(d *libvirtxml.Domain, model string) {
	d.CPU = cmp.Or(d.CPU, &libvirtxml.DomainCPU{})
	d.CPU.Mode, d.CPU.Model, d.CPU.Match = model, nil, ""
	if !slices.Contains([]string{"host-model", "host-passthrough", "maximum"}, model) {
		d.CPU.Mode, d.CPU.Model = "custom", &libvirtxml.DomainCPUModel{Value: model, Fallback: "forbid"}
	}
}

func addDefaults(d *libvirtxml.Domain, hostArch string) {
	board, devices := d.OS.Type, d.Devices
	board.Arch = cmp.Or(board.Arch, hostArch)
	d.Features = cmp.Or(d.Features, &libvirtxml.DomainFeatureList{})
	model := "maximum"
	switch board.Arch {
	case "x86_64", "i686":
		board.Machine, model = cmp.Or(board.Machine, "q35"), "host-model"
		d.Features.ACPI, d.Features.APIC = &libvirtxml.DomainFeature{}, cmp.Or(d.Features.APIC, &libvirtxml.DomainFeatureAPIC{})
		d.Clock = cmp.Or(d.Clock, &libvirtxml.DomainClock{Offset: "utc", Timer: []libvirtxml.DomainTimer{
			{Name: "rtc", TickPolicy: "catchup"}, {Name: "pit", TickPolicy: "delay"}, {Name: "hpet", Present: "no"},
		}})
	case "aarch64":
		if board.Machine = cmp.Or(board.Machine, "virt"); d.OS.Firmware == "efi" || d.OS.Loader != nil {
			d.Features.ACPI = &libvirtxml.DomainFeature{}
		}
	}
	if d.CPU == nil || d.CPU.Mode == "" && d.CPU.Model == nil {
		setCPU(d, model)
	}

	if family := machineFamily(board.Machine); (family == "q35" || family == "virt") && !hasController(devices, "pci") {
		addController(devices, "pci", 0, "pcie-root")
		for port := range uint(rootPorts) {
			addController(devices, "pci", port+1, "pcie-root-port")
		}
	}
	needSCSI(devices)
	devices.MemBalloon = cmp.Or(devices.MemBalloon, &libvirtxml.DomainMemBalloon{Model: "virtio"})
	if devices.RNGs == nil {
		random := &libvirtxml.DomainRNGBackendRandom{Device: "/dev/urandom"}
		devices.RNGs = []libvirtxml.DomainRNG{{Model: "virtio", Backend: &libvirtxml.DomainRNGBackend{Random: random}}}
	}
}

// machineFamily drops the version that libvirt adds to a machine type.
func machineFamily(machine string) string {
	for prefix, family := range map[string]string{"pc-i440fx-": "pc", "pc-q35-": "q35", "virt-": "virt"} {
		if strings.HasPrefix(machine, prefix) {
			return family
		}
	}
	return machine
}

func hasController(devices *libvirtxml.DomainDeviceList, kind string) bool {
	return slices.ContainsFunc(devices.Controllers, func(c libvirtxml.DomainController) bool { return c.Type == kind })
}

func addController(devices *libvirtxml.DomainDeviceList, kind string, index uint, model string) {
	devices.Controllers = append(devices.Controllers, libvirtxml.DomainController{Type: kind, Index: &index, Model: model})
}

// needSCSI forestalls libvirt's own choice of controller, which cloud images have no driver for.
func needSCSI(devices *libvirtxml.DomainDeviceList) {
	if !hasController(devices, "scsi") {
		addController(devices, "scsi", 0, "virtio-scsi")
	}
}

func addDisks(devices *libvirtxml.DomainDeviceList, disks value.Value, c circumstances) {
	targets := chooseTargets(devices.Disks, disks.Items(), c.targets)
	for i, disk := range disks.Items() {
		path := text(diskPath(disk))
		source := diskSource{"raw", disk.Has("block")}
		if disk.Has("volume") {
			source = c.volumes[path]
		} else if strings.HasSuffix(path, ".qcow2") {
			source.format = "qcow2"
		}
		device := libvirtxml.DomainDisk{
			Device: text(disk.Get("device")), Serial: text(disk.Get("serial")),
			Driver: &libvirtxml.DomainDiskDriver{Name: "qemu", Type: cmp.Or(text(disk.Get("format")), source.format)},
			Source: &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: path}},
			Target: &libvirtxml.DomainDiskTarget{Dev: targets[i], Bus: busOf(disk)},
		}
		if source.block {
			device.Source = &libvirtxml.DomainDiskSource{Block: &libvirtxml.DomainDiskSourceBlock{Dev: path}}
		}
		if !isWritable(disk) {
			device.ReadOnly = &libvirtxml.DomainDiskReadOnly{}
		}
		if device.Target.Bus == "scsi" {
			needSCSI(devices)
		}
		devices.Disks = append(devices.Disks, device)
	}
}

// chooseTargets lets each disk keep the name that it has, so that removing one moves no other.
func chooseTargets(custom []libvirtxml.DomainDisk, disks []value.Value, present map[string]string) []string {
	targets, taken := make([]string, len(disks)), map[string]bool{"": true}
	for _, disk := range custom {
		taken[targetOf(disk)] = true
	}
	for i, disk := range disks {
		targets[i] = text(disk.Get("target"))
		taken[targets[i]] = true
	}
	claim := func(i int, target string) {
		if targets[i] == "" && !taken[target] && strings.HasPrefix(target, targetPrefix(busOf(disks[i]))) {
			targets[i], taken[target] = target, true
		}
	}
	for i, disk := range disks {
		claim(i, present[text(diskPath(disk))])
	}
	for i, disk := range disks {
		for n := 0; targets[i] == ""; n++ {
			claim(i, targetPrefix(busOf(disk))+driveLetters(n))
		}
	}
	return targets
}

// driveLetters counts a, b, ... z, aa, ab.
func driveLetters(n int) string {
	if n < 26 {
		return string(rune('a' + n))
	}
	return driveLetters(n/26-1) + driveLetters(n%26)
}

func addInterfaces(devices *libvirtxml.DomainDeviceList, interfaces value.Value, c circumstances) {
	for _, nic := range interfaces.Items() {
		device := libvirtxml.DomainInterface{
			MAC:    &libvirtxml.DomainInterfaceMAC{Address: text(nic.Get("mac"))},
			Model:  &libvirtxml.DomainInterfaceModel{Type: cmp.Or(text(nic.Get("model")), "virtio")},
			Source: onNetwork(text(nic.Get("network"))),
		}
		if nic.Has("bridge") {
			device.Source = &libvirtxml.DomainInterfaceSource{Bridge: &libvirtxml.DomainInterfaceSourceBridge{Bridge: text(nic.Get("bridge"))}}
		}
		if nic.Has("target") {
			device.Target = &libvirtxml.DomainInterfaceTarget{Dev: text(nic.Get("target"))}
		}
		devices.Interfaces = append(devices.Interfaces, device)
	}
	for i := range devices.Interfaces {
		if nic := &devices.Interfaces[i]; macOf(*nic) == "" && i < len(c.macs) {
			nic.MAC = &libvirtxml.DomainInterfaceMAC{Address: text(c.macs[i])}
		} else if macOf(*nic) == "" {
			// One byte more than KVM's usual 52:54:00 leaves, which makes a clash in a fleet unlikely.
			sum := sha256.Sum256(fmt.Append(nil, c.macSeed, " ", i))
			nic.MAC = &libvirtxml.DomainInterfaceMAC{Address: net.HardwareAddr(append([]byte{0x52, 0x54}, sum[:4]...)).String()}
		}
	}
}

func onNetwork(name string) *libvirtxml.DomainInterfaceSource {
	return &libvirtxml.DomainInterfaceSource{Network: &libvirtxml.DomainInterfaceSourceNetwork{Network: name}}
}

func isAgent(channel libvirtxml.DomainChannel) bool {
	return channel.Target != nil && channel.Target.VirtIO != nil && channel.Target.VirtIO.Name == agentChannel
}

func setTerminals(devices *libvirtxml.DomainDeviceList, p value.Value, whole bool) {
	wants := func(field string, has bool) bool {
		if p.Has(field) {
			return p.Get(field).Reveal().Bool()
		}
		return has || !whole
	}
	if has := len(devices.Serials)+len(devices.Consoles) > 0; !wants("console", has) {
		devices.Serials, devices.Consoles = nil, nil
	} else if !has {
		devices.Serials = []libvirtxml.DomainSerial{{Source: &libvirtxml.DomainChardevSource{Pty: &libvirtxml.DomainChardevSourcePty{}}}}
	}
	if has := slices.ContainsFunc(devices.Channels, isAgent); !wants("guest_agent", has) {
		devices.Channels = slices.DeleteFunc(devices.Channels, isAgent)
	} else if !has {
		devices.Channels = append(devices.Channels, libvirtxml.DomainChannel{
			Source: &libvirtxml.DomainChardevSource{UNIX: &libvirtxml.DomainChardevSourceUNIX{}},
			Target: &libvirtxml.DomainChannelTarget{VirtIO: &libvirtxml.DomainChannelTargetVirtIO{Name: agentChannel}},
		})
	}

	graphics := p.Get("graphics")
	listen, password := cmp.Or(text(graphics.Get("listen")), "127.0.0.1"), text(graphics.Get("password"))
	switch text(graphics.Get("type")) {
	case "vnc":
		devices.Graphics = []libvirtxml.DomainGraphic{{VNC: &libvirtxml.DomainGraphicVNC{AutoPort: "yes", Listen: listen, Passwd: password}}}
	case "spice":
		devices.Graphics = []libvirtxml.DomainGraphic{{Spice: &libvirtxml.DomainGraphicSpice{AutoPort: "yes", Listen: listen, Passwd: password}}}
	}
}
