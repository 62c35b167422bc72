package libvirt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"libvirt.org/go/libvirtxml"

	"github.com/damperhq/damper/internal/value"
)

const maxDomainXML = mebibyte

func cleanDomainXML(v value.Value) (value.Value, error) {
	document := strings.TrimSpace(strings.TrimPrefix(v.Text(), "\ufeff"))
	if document == "" {
		return value.Null, nil
	}
	if len(document) > maxDomainXML {
		return v, fmt.Errorf("it is longer than %s", formatSize(maxDomainXML))
	}
	given, err := parsed[markup](document, nil)
	if err != nil {
		return v, err
	}
	custom, err := parsed[libvirtxml.Domain](document, nil)
	if err != nil {
		return v, err
	}
	if custom.Type != "" && custom.Type != "kvm" && custom.Type != "qemu" {
		return v, fmt.Errorf("the type of a domain is kvm or qemu, not %s", custom.Type)
	}
	if custom.UUID != "" {
		return v, errors.New("remove its <uuid>: Damper knows its own domains by a UUID that it chooses")
	}
	if _, _, err := memoryOf(custom); err != nil {
		return v, err
	}
	kept := treeOf(custom).paths("")
	for _, path := range slices.Backward(given.paths("")) { // the innermost first
		if _, found := slices.BinarySearch(kept, path); !found {
			return v, fmt.Errorf("libvirt has no element %s", path)
		}
	}
	return value.String(strings.ReplaceAll(document, "\r\n", "\n")), nil
}

// customDomain returns the document of the property xml, which is empty if that is unset.
func customDomain(p value.Value) *libvirtxml.Domain {
	custom, _ := parsed[libvirtxml.Domain](cmp.Or(text(p.Get("xml")), "<domain/>"), nil) // cleanDomainXML has read it
	custom.Devices = cmp.Or(custom.Devices, &libvirtxml.DomainDeviceList{})
	return custom
}

// inheritFromXML fills in what plans and policy have to know of every domain, from its XML or else by default.
func inheritFromXML(p value.Value) value.Value {
	custom := customDomain(p)
	vcpus, maxVCPUs := vcpusOf(custom)
	memory, maxMemory, _ := memoryOf(custom)
	inherit := func(field string, v value.Value) {
		if p.Get("xml").IsUnknown() {
			v = value.Unknown("")
		}
		if !p.Has(field) && !v.IsNull() {
			p = p.With(field, v)
		}
	}
	inherit("name", optional(custom.Name))
	inherit("type", value.String(cmp.Or(custom.Type, "kvm")))
	inherit("vcpus", value.Int(int64(cmp.Or(vcpus, 1))))
	inherit("memory", value.Int(cmp.Or(memory, defaultMemory)))
	if maxVCPUs > vcpus {
		inherit("max_vcpus", value.Int(int64(maxVCPUs)))
	}
	if maxMemory > memory {
		inherit("max_memory", value.Int(maxMemory))
	}
	return p
}

func vcpusOf(d *libvirtxml.Domain) (current, most uint) {
	if d.VCPU == nil {
		return 0, 0
	}
	return cmp.Or(d.VCPU.Current, d.VCPU.Value), d.VCPU.Value
}

// memoryOf returns bytes.
func memoryOf(d *libvirtxml.Domain) (current, most int64, err error) {
	size := func(number uint, unit string) int64 {
		bytes, fault := cleanSize(value.String(fmt.Sprint(number, cmp.Or(unit, "KiB"))))
		err = cmp.Or(err, fault)
		return bytes.Int()
	}
	if d.Memory != nil {
		most = size(d.Memory.Value, d.Memory.Unit)
	}
	if d.CurrentMemory != nil {
		current = size(d.CurrentMemory.Value, d.CurrentMemory.Unit)
	}
	return cmp.Or(current, most), most, err
}
