package libvirt

import (
	"fmt"
	"slices"

	"libvirt.org/go/libvirtxml"
)

// keepBoard gives a new definition the machine version and the UEFI variables that libvirt chose for the old one.
// It reports whether the two are the same kind of machine.
func keepBoard(next, old *libvirtxml.Domain) bool {
	if old.OS == nil || old.OS.Type == nil {
		return false
	}
	board, oldBoard := next.OS.Type, old.OS.Type
	if board.Arch != "" && board.Arch != oldBoard.Arch || !slices.Contains([]string{"", oldBoard.Machine, machineFamily(oldBoard.Machine)}, board.Machine) {
		return false
	}
	board.Machine = oldBoard.Machine
	if variables := old.OS.NVRam; next.OS.Firmware == "efi" && next.OS.NVRam == nil && variables != nil && isLibvirtsNVRAM(variables.NVRam) {
		next.OS.NVRam = &libvirtxml.DomainNVRam{NVRam: variables.NVRam, Format: variables.Format}
	}
	return true
}

// keepSlots leaves each device where it is plugged in. Guests name their interfaces after that.
func keepSlots(next, old *libvirtxml.DomainDeviceList) {
	oldSlots := slotsOf(old)
	for device, slot := range slotsOf(next) {
		if had := oldSlots[device]; had != nil && *slot == nil {
			*slot = *had
		}
	}
}

// keepControllers holds on to the controllers that libvirt added, and so to their slots.
func keepControllers(next, old *libvirtxml.DomainDeviceList) {
	added := slices.DeleteFunc(slices.Clone(old.Controllers), func(c libvirtxml.DomainController) bool { return hasController(next, c.Type) })
	next.Controllers = append(next.Controllers, added...)
}

func slotsOf(devices *libvirtxml.DomainDeviceList) map[string]**libvirtxml.DomainAddress {
	slots := map[string]**libvirtxml.DomainAddress{}
	for i, disk := range devices.Disks {
		if disk.Target != nil {
			slots[fmt.Sprintln("disk", disk.Target.Dev, disk.Target.Bus)] = &devices.Disks[i].Address
		}
	}
	for i, nic := range devices.Interfaces {
		slots[fmt.Sprintln("interface", macOf(nic), modelOf(nic))] = &devices.Interfaces[i].Address
	}
	for i, controller := range devices.Controllers {
		if controller.Index != nil {
			slots[fmt.Sprintln("controller", controller.Type, *controller.Index, controller.Model)] = &devices.Controllers[i].Address
		}
	}
	for i := range devices.RNGs {
		slots[fmt.Sprintln("rng", i)] = &devices.RNGs[i].Address
	}
	if balloon := devices.MemBalloon; balloon != nil {
		slots["balloon "+balloon.Model] = &balloon.Address
	}
	return slots
}
