package plugin

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/cloudify/internal/dsl"
)

var domain = object{
	noun: "domain", nativeType: "Damper::Libvirt::Domain", tasks: []string{"create", "configure", "start"}, defines: "configure", takesXML: true, boots: true,
	params: map[string][]string{
		"name": nil, "vcpu": nil, "memory_size": nil, "memory_maxsize": nil, "domain_type": nil, "domain_cpu": nil,
		"wait_for_ip": nil, "nvram": nil, "full_dump": nil, "devices": nil,
		"disks": {"dev", "bus", "file", "type", "readonly"}, "networks": {"network", "dev", "mac", "type", "addrs"},
	},
	properties: (*task).domainProperties,
	learn:      (*task).learnAddresses,
}

// domainDefaults fills in what the plugin does before it renders a domain's XML.
func domainDefaults(params value.Value) value.Value {
	if memory := params.Get("memory_size"); !memory.IsEmpty() && !isTrue(params.Get("memory_maxsize")) && params.Get("memory_maxsize").IsKnown() {
		if kibibytes, err := strconv.ParseInt(memory.Reveal().PythonText().Text(), 10, 48); err == nil || memory.IsUnknown() {
			params = params.With("memory_maxsize", value.Int(2*kibibytes).DerivedFrom(memory).At(memory.Pos()))
		}
	}
	return with(params, "domain_type", or(params.Get("domain_type"), value.String("qemu")))
}

// templateParams adds the lists of devices by their type, such as usb_devices, that a template sees.
func templateParams(params value.Value) value.Value {
	params = with(domainDefaults(params), "domain_cpu", or(params.Get("domain_cpu"), value.String("custom")))
	devices := get(params, "devices")
	for _, kind := range []string{"serial", "usb", "pci", "tpm"} {
		matching := slices.DeleteFunc(slices.Clone(devices.Items()), func(d value.Value) bool { return d.Get("type").Text() != kind })
		params = with(params, kind+"_devices", value.List(matching...).DerivedFrom(devices))
	}
	return params
}

func (t *task) domainProperties(params value.Value) fields {
	params = domainDefaults(params)
	if devices := params.Get("devices"); !devices.IsEmpty() {
		t.refuse(devices.Pos(), "the param devices is supported only with template_resource or template_content")
	}
	cpu := get(params, "domain_cpu")
	if cpu.Text() == "custom" {
		cpu = value.String("qemu64")
	}
	return fields{
		"name": get(params, "name"), "type": get(params, "domain_type"), "vcpus": or(get(params, "vcpu"), value.Int(1)),
		"memory": size(t.required(params, "memory_size", "domain"), "KiB"), "max_memory": size(get(params, "memory_maxsize"), "KiB"),
		"machine": value.String("pc"), "cpu": cpu, "disks": t.each(params, "disks", disk), "interfaces": t.each(params, "networks", networkInterface),
	}
}

func disk(item value.Value) fields {
	return fields{"file": item.Get("file"), "bus": item.Get("bus"), "target": item.Get("dev"), "format": item.Get("type"), "readonly": item.Get("readonly")}
}

// networkInterface keeps the card that libvirt gives the plugin's domains by default, for which a guest is sure to have a driver.
func networkInterface(item value.Value) fields {
	return fields{"network": item.Get("network"), "mac": item.Get("mac"), "target": item.Get("dev"), "model": or(item.Get("type"), value.String("rtl8139"))}
}

// domainPower holds what the sequence, and not the XML, says of a domain.
func (t *task) domainPower(params value.Value) fields {
	if t.operationWith("domain_tasks", "start") == nil {
		if other := t.Node.Operations[dsl.Lifecycle+"start"]; other != nil {
			t.refuse(other.Pos, "a domain that something else starts is not supported; move this operation to poststart")
		}
		return fields{"power": value.String("stopped")}
	}
	wait := get(params, "wait_for_ip")
	if linked := slices.ContainsFunc(t.Node.Relationships, links); linked || wait.IsKnown() {
		wait = value.Bool(linked || isTrue(wait))
	}
	return fields{"wait_for_ip": wait}
}

// links reports whether a relationship waits for a lease.
func links(r *dsl.Relationship) bool {
	establish := cmp.Or(r.TargetOperations[dsl.RelationshipLifecycle+"establish"], &dsl.Operation{})
	return establish.Task == libvirtTasks+"network_tasks.link"
}

// The types of address in libvirt's API.
const (
	ipv4 = iota
	ipv6
)

func (t *task) learnAddresses(params value.Value, made graph.Outcome) value.Value {
	if ip := t.attribute(made, "ip"); !ip.IsEmpty() && (t.runtime("ip").IsEmpty() || t.runtime("ip").IsUnknown()) {
		t.set("ip", ip)
	}
	params = domainDefaults(params)
	networks, interfaces := params.Get("networks"), t.attribute(made, "interfaces")
	if len(networks.Items()) == 0 {
		return params
	}
	learnt := slices.Clone(networks.Items())
	for i, attached := range learnt {
		live := interfaces.Index(i).DerivedFrom(interfaces)
		learnt[i] = with(with(attached, "mac", or(attached.Get("mac"), get(live, "mac"))), "addrs", or(get(live, "addresses"), value.List()).Transform(lease))
	}
	return params.With("networks", value.List(learnt...))
}

func lease(address value.Value) value.Value {
	family := ipv4
	if parsed, _ := netip.ParseAddr(address.Reveal().Text()); parsed.Is6() {
		family = ipv6
	}
	return value.Of(map[string]any{"type": family, "addr": address})
}
