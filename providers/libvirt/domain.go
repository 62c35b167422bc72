package libvirt

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

const (
	defaultMemory = 1024 * mebibyte
	maxDevices    = 256
	// maxVNCPassword is a limit of the protocol.
	maxVNCPassword = 8
)

var domainKind = &kind{
	Kind: providers.Kind{
		Type:           "Damper::Libvirt::Domain",
		Doc:            "A virtual machine. A change takes effect at once where libvirt can do that, and else at its next start. Deleting it leaves its disks.",
		Data:           providers.Disposable,
		OwnTimeout:     true,
		DescribesDrift: true,
		Fields:         domainFields,
		Attributes: []providers.Attribute{
			nameAttribute, uuidAttribute,
			{Name: "ip", Doc: "Its first IPv4 address, or else its first IPv6 one. Null only if it is stopped or not waited for, and has never had one.", Follows: []string{"interfaces", "xml"}},
			{Name: "interfaces", Doc: "For each interface, its `mac` and its `addresses`.", Follows: []string{"xml"}},
			{Name: "restart_pending", Doc: "In outputs, whether it runs with other settings than it will have after its next start."},
		},
		Prepare:    prepareDomain,
		Derive:     deriveName,
		Links:      domainLinks,
		SystemDisk: systemDisk,
	},
	driver: func(h *host) providers.Driver { return domainDriver{h} },
}

var domainFields = []providers.Field{
	uriField,
	{Name: "name", Doc: "Its name on the host. A stopped domain is renamed; a running one is replaced.", DefaultsToName: true, Clean: cleanName, CostOf: renameCost},
	{Name: "description", Doc: "What it is for.", Clean: cleanXMLText, Cost: providers.Update},
	{Name: "type", Doc: "`kvm`, the default, or `qemu` for emulation.", Allowed: []string{"kvm", "qemu"}, Cost: providers.Update},
	{Name: "arch", Doc: "Its architecture, such as `aarch64`; by default the host's.", Clean: cleanWord, Cost: providers.Update},
	{Name: "machine", Doc: "QEMU's machine type; by default `q35` on x86 and `virt` on ARM. It keeps the version that it was made with.", Clean: cleanWord, Cost: providers.Update},
	{Name: "cpu", Doc: "`host-model`, the default, `host-passthrough`, `maximum`, or the name of a model.", Clean: cleanWord, Cost: providers.Update},
	{Name: "vcpus", Type: providers.Integer, Doc: "Its CPUs; by default 1.", Clean: between(1, 4096), Cost: providers.Update},
	{Name: "max_vcpus", Type: providers.Integer, Doc: "How far `vcpus` can grow with no restart.", Clean: between(1, 4096), Cost: providers.Update},
	memoryField("memory", "Its memory; by default 1 GiB."),
	memoryField("max_memory", "How far `memory` can grow with no restart."),
	{Name: "firmware", Doc: "By default `bios`. `uefi-secure` adds Secure Boot.", Allowed: []string{"bios", "uefi", "uefi-secure"}, Cost: providers.Update},
	{Name: "nvram", Doc: "The path of UEFI's variables, which is then never deleted. By default libvirt makes a file that goes with the domain.", Clean: cleanPath, Cost: providers.Update},
	{Name: "boot", Type: providers.List, Doc: "What to boot from, in order; by default `hd`.", Item: &providers.Field{Allowed: []string{"hd", "cdrom", "network"}}, Cost: providers.Update},
	{Name: "disks", Type: providers.List, Doc: "Its disks. Another `volume` in the first one replaces the domain.", Item: &diskField, CostOf: disksCost},
	{Name: "cloud_init", Doc: "`get_resource` of a CloudInit: short for one more disk, a CD-ROM.", Clean: cleanPath, Cost: providers.Update},
	{Name: "interfaces", Type: providers.List, Doc: "Its network interfaces.", Item: &interfaceField, Cost: providers.Update},
	{Name: "console", Type: providers.Boolean, Doc: "Whether it has a serial console; by default it does.", Cost: providers.Update},
	{Name: "guest_agent", Type: providers.Boolean, Doc: "Whether it has a channel for qemu-guest-agent; by default it does.", Cost: providers.Update},
	{Name: "graphics", Type: providers.Map, Doc: "A screen; by default it has none.", Cost: providers.Update, Fields: []providers.Field{
		{Name: "type", Doc: "The protocol.", Allowed: []string{"vnc", "spice"}, Default: "vnc"},
		{Name: "listen", Doc: "The host's address on which it is served.", Default: "127.0.0.1", Clean: cleanIP},
		{Name: "password", Doc: "Its password; at most 8 bytes for VNC.", Secret: true, Clean: cleanXMLText},
	}},
	{Name: "xml", Doc: "A `<domain>` document, whole or in part, over which the other properties are laid.", Clean: cleanDomainXML, Cost: providers.Update},
	autostartField,
	{Name: "power", Doc: "The state in which it is kept.", Allowed: []string{"running", "stopped"}, Default: "running", CostOf: powerCost},
	{Name: "wait_for_ip", Type: providers.Boolean, Doc: "Whether a running domain with an interface is ready only once it has an address.", Default: true, Cost: providers.Update},
	{Name: "ip_timeout", Type: providers.Integer, Doc: "The seconds after which the lack of an address fails the stack. The domain runs on.", Default: 600, Clean: between(1, 86400), Cost: providers.Free},
	{Name: "shutdown_timeout", Type: providers.Integer, Doc: "The seconds that the guest gets to shut down, before it is forced off.", Default: 120, Clean: between(0, 86400), Cost: providers.Free},
	{Name: "defined", Type: providers.Boolean, Internal: true, Cost: providers.Update},
}

var diskField = providers.Field{Type: providers.Map, Fields: []providers.Field{
	{Name: "volume", Doc: "`get_resource` of a Volume, or the path of any volume in an active pool.", Clean: cleanPath},
	{Name: "file", Doc: "The path of a file on the host.", Clean: cleanPath},
	{Name: "block", Doc: "The path of a block device on the host.", Clean: cleanPath},
	{Name: "device", Doc: "What the guest sees.", Allowed: []string{"disk", "cdrom"}, Default: "disk"},
	{Name: "bus", Doc: "By default the one that `target` implies, else `virtio`, and `scsi` for a CD-ROM.", Allowed: []string{"virtio", "scsi", "sata", "ide", "usb"}},
	{Name: "target", Doc: "Its name, such as `vdb`; by default the first free one, which it then keeps.", Clean: cleanTarget},
	{Name: "format", Doc: "By default a volume's own, `qcow2` for a file named so, and else `raw`.", Allowed: []string{"qcow2", "raw"}},
	{Name: "readonly", Type: providers.Boolean, Doc: "Whether the guest can only read it, as it always can a CD-ROM."},
	{Name: "serial", Doc: "The serial number by which the guest finds it in /dev/disk/by-id.", Clean: cleanWord},
}}

var interfaceField = providers.Field{Type: providers.Map, Fields: []providers.Field{
	{Name: "network", Doc: "`get_resource` of a Network, or the name of any.", Clean: cleanName},
	{Name: "bridge", Doc: "The name of a bridge of the host.", Clean: cleanDevice},
	{Name: "mac", Doc: "By default one that follows from the stack, the resource and the place in this list.", Clean: cleanMAC},
	{Name: "model", Doc: "The card that the guest sees, such as `e1000`.", Default: "virtio", Clean: cleanWord},
	{Name: "target", Doc: "The name of its device on the host. libvirt numbers those that begin with `vnet` itself.", Clean: cleanDevice},
}}

func memoryField(name, doc string) providers.Field {
	field := sizeField(name, doc, providers.Update)
	field.Clean = func(v value.Value) (value.Value, error) {
		size, err := cleanSize(v)
		if err == nil && !size.IsNull() && size.Int() < mebibyte {
			err = fmt.Errorf("%s is too little; add a unit, as in 512MiB", formatSize(size.Int()))
		}
		return size, err
	}
	return field
}

var (
	wordPattern   = regexp.MustCompile(`^[\w.+-]*$`)
	targetPattern = regexp.MustCompile(`^([vsh]d[a-z]{1,2})?$`)
	unfitForXML   = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f]`)
)

func cleanWord(v value.Value) (value.Value, error) {
	if !wordPattern.MatchString(v.Text()) {
		return v, fmt.Errorf("%s can have only letters, digits and _.+-", v)
	}
	return optional(v.Text()), nil
}

func cleanTarget(v value.Value) (value.Value, error) {
	target := strings.TrimPrefix(v.Text(), "/dev/")
	if !targetPattern.MatchString(target) {
		return v, fmt.Errorf("%s is not a name such as vda, sdb or hdc", v)
	}
	return optional(target), nil
}

func cleanXMLText(v value.Value) (value.Value, error) {
	if unfitForXML.MatchString(v.Text()) {
		return v, errors.New("it has a control character, which XML cannot hold")
	}
	return optional(v.Text()), nil
}

func prepareDomain(node *graph.Node) (value.Value, error) {
	var faults diag.List
	p := inheritFromXML(node.Properties.With("defined", value.Bool(true)))
	for _, field := range []string{"vcpus", "memory"} {
		have, most := p.Get(field), p.Get("max_"+field)
		if have.IsKnown() && most.Kind() == value.KindInt && have.Reveal().Int() > most.Reveal().Int() {
			faults.Addf(most.OrAt(node.Pos).Pos(), "property max_%s is less than %[1]s", field)
		}
	}
	if firmware := p.Get("firmware"); p.Has("nvram") && !p.Has("xml") && firmware.IsKnown() && !strings.HasPrefix(text(firmware), "uefi") {
		faults.Addf(p.Get("nvram").Pos(), "property nvram has no effect without firmware uefi")
	}
	if graphics := p.Get("graphics"); text(graphics.Get("type")) == "vnc" && len(text(graphics.Get("password"))) > maxVNCPassword {
		faults.Addf(graphics.Pos(), "a VNC password has at most %d bytes", maxVNCPassword)
	}
	if seed, disks := p.Get("cloud_init"), p.Get("disks"); !seed.IsNull() && !disks.IsUnknown() {
		drive := value.Map().With("volume", seed).With("device", value.String("cdrom")).With("format", value.String("raw")).At(seed.Pos())
		p = p.Without("cloud_init").With("disks", value.List(append(disks.Items(), drive)...).At(disks.OrAt(seed.Pos()).Pos()))
	}
	checkDevices(p, "disks", []string{"volume", "file", "block"}, []string{"volume", "file", "block", "target"}, &faults)
	checkDevices(p, "interfaces", []string{"network", "bridge"}, []string{"mac"}, &faults)
	for _, disk := range p.Get("disks").Items() {
		checkDisk(disk, &faults)
	}
	return p, faults.Err()
}

// checkDevices requires each item of a list to have one of sources, and no two to agree in a unique field.
func checkDevices(p value.Value, list string, sources, unique []string, faults *diag.List) {
	if p.Get(list).Len() > maxDevices {
		faults.Addf(p.Get(list).Pos(), "a domain has at most %d %s", maxDevices, list)
		return
	}
	seen := map[[2]string]bool{}
	for i, device := range p.Get(list).Items() {
		if !device.IsUnknown() && device.Len()-device.Without(sources...).Len() != 1 {
			faults.Addf(device.Pos(), "property %s[%d] takes exactly one of %s", list, i, strings.Join(sources, ", "))
		}
		for _, field := range unique {
			if v := device.Get(field); v.Kind() == value.KindString {
				if seen[[2]string{field, v.Key()}] {
					faults.Addf(v.Pos(), "two %s have the %s %s", list, field, v)
				}
				seen[[2]string{field, v.Key()}] = true
			}
		}
	}
}

func checkDisk(disk value.Value, faults *diag.List) {
	if !disk.Get("bus").IsKnown() || !disk.Get("target").IsKnown() {
		return
	}
	bus, target := busOf(disk), text(disk.Get("target"))
	if text(disk.Get("device")) == "cdrom" && bus == "virtio" {
		faults.Addf(disk.Pos(), "the bus virtio has no CD-ROM; use scsi or sata")
	} else if target != "" && !strings.HasPrefix(target, targetPrefix(bus)) && bus != "scsi" {
		faults.Addf(disk.Get("target").Pos(), "a target on the bus %s begins with %s", bus, targetPrefix(bus))
	}
}

func busOf(disk value.Value) string {
	implied := "virtio"
	switch target := text(disk.Get("target")); {
	case strings.HasPrefix(target, "hd"):
		implied = "ide"
	case strings.HasPrefix(target, "sd"), target == "" && text(disk.Get("device")) == "cdrom":
		implied = "scsi"
	}
	return cmp.Or(text(disk.Get("bus")), implied)
}

func targetPrefix(bus string) string {
	return cmp.Or(map[string]string{"virtio": "vd", "ide": "hd"}[bus], "sd")
}

func diskPath(disk value.Value) value.Value {
	for _, field := range []string{"volume", "file"} {
		if disk.Has(field) {
			return disk.Get(field)
		}
	}
	return disk.Get("block")
}

func isWritable(disk value.Value) bool {
	return text(disk.Get("device")) == "disk" && !disk.Get("readonly").Reveal().Bool()
}

func renameCost(have, _ value.Value) providers.Cost {
	if text(have.Get("power")) == "stopped" {
		return providers.Update
	}
	return providers.Replace
}

func powerCost(_, want value.Value) providers.Cost {
	if text(want.Get("power")) == "stopped" {
		return providers.Disrupt
	}
	return providers.Update
}

// disksCost takes another boot volume for another machine, as a cloud does with another image.
// The old domain then shuts down before its volume is deleted.
func disksCost(have, want value.Value) providers.Cost {
	old, wanted := have.Get("disks").Items(), want.Get("disks").Items()
	if len(old) > 0 && len(wanted) > 0 && isWritable(old[0]) && old[0].Has("volume") && wanted[0].Has("volume") {
		if next := wanted[0].Get("volume"); !next.IsKnown() || !next.Equal(old[0].Get("volume")) {
			return providers.Replace
		}
	}
	return providers.Update
}

// systemDisk is never null: a new domain on an old disk is no new guest to cloud-init.
func systemDisk(p value.Value) value.Value {
	if volume := p.Get("disks").Index(0).Get("volume"); !volume.IsNull() {
		return volume
	}
	return value.String("")
}

func domainLinks(p value.Value) providers.Links {
	links := providers.Links{Claims: []string{topic("domain", p.Get("name"))}}
	for _, disk := range p.Get("disks").Items() {
		if isWritable(disk) {
			links.Claims = append(links.Claims, topic("disk", value.List(p.Get("uri"), diskPath(disk))))
		}
	}
	for _, nic := range p.Get("interfaces").Items() {
		if nic.Has("network") {
			links.Awaits = append(links.Awaits, topic("network", nic.Get("network")))
		}
	}
	return links
}
