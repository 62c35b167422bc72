package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// server is a Nova server or a libvirt domain.
type server struct {
	place
	Type       string `json:"type"`
	Groups     names  `json:"security_groups"`
	FloatingIP bool   `json:"floating_ip"`
	Cores      int64  `json:"cores"`
	Memory     int64  `json:"memory"`
	Metadata   names  `json:"metadata"`
	Unknown    names  `json:"unknown"`
}

func (v *view) servers() (servers []server) {
	ports, flavors := map[graph.Address][]port{}, v.index(novaFlavor)
	for _, p := range v.ports() {
		ports[p.server] = append(ports[p.server], p)
	}
	for _, node := range v.ofType(novaServer, libvirtDomain) {
		s := server{place: v.placeOf(node, node.Pos), Type: node.Type}
		for _, p := range ports[node.Address] {
			s.Groups, s.FloatingIP = append(s.Groups, p.groups...), s.FloatingIP || p.floating
		}
		s.Groups = slices.Compact(slices.Sorted(slices.Values(s.Groups)))
		found := domainSize(node.Properties)
		if node.Type == novaServer {
			found = v.flavorSize(node, flavors)
		}
		if s.Cores, s.Memory = found.cores, found.memory; s.Cores == 0 || s.Memory == 0 {
			s.Unknown = append(s.Unknown, "size")
		}
		metadata := field(node.Properties, "metadata")
		if metadata.IsUnknown() || metadata.IsSecret() && v.secrets == maskSecrets {
			s.Unknown, metadata = append(s.Unknown, "metadata"), value.Null
		}
		for _, entry := range metadata.Entries() {
			if !entry.Value.IsEmpty() {
				s.Metadata = append(s.Metadata, entry.Key)
			}
		}
		servers = append(servers, s)
	}
	return servers
}

// flavorSize asks the stack's own flavors, then the cloud if there is a cap to hold it to, then house.yaml.
func (v *view) flavorSize(node *graph.Node, own index) size {
	flavor, properties := field(node.Properties, "flavor"), value.Null
	capped := v.house.MaxCores != nil || v.house.MaxMemory != nil
	if declared := own[flavor.Key()]; declared != nil && declared.ExternalID.IsNull() {
		properties = declared.Properties.Reveal()
	} else if v.Inspect != nil && capped && flavor.IsKnown() {
		var err error
		properties, err = v.Inspect(novaFlavor, flavor.Reveal().Text())
		if err == nil && !properties.IsNull() && properties.Get("vcpus").Int() == 0 {
			err = errors.New("the cloud does not give it")
		}
		if err != nil {
			v.faults.Add(fmt.Errorf("the size of flavor %s cannot be read: %s", flavor, value.Scrub(err.Error(), flavor)))
		}
	}
	return cmp.Or(size{properties.Get("vcpus").Int(), properties.Get("ram").Int()}, v.house.sizes[flavor.Reveal().Text()])
}

// use is an image, a flavor or a network that a resource names, and that the stack does not make.
type use struct {
	place
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Secret  bool   `json:"secret"`
	Unknown bool   `json:"unknown"`
}

func (v *view) uses() (uses []use) {
	own := map[string]index{
		"flavor":  v.index(novaFlavor),
		"network": v.index("OS::Neutron::Net", "OS::Neutron::ProviderNet", "OS::Neutron::Subnet"),
	}
	for _, node := range v.managed {
		add := func(kind string, fields value.Value, key string) {
			name := field(fields, key)
			if declared := own[kind][name.Key()]; declared != nil && !declared.ExternalID.IsNull() {
				name = declared.ExternalID
			} else if declared != nil && kind == "network" || name.IsEmpty() {
				return
			} else if declared != nil {
				name = declared.Properties.Get("name").PythonText()
			}
			u := use{place: v.placeOfKey(node, fields, key), Kind: kind, Secret: name.HasSecret(), Unknown: !name.IsKnown()}
			if v.secrets == revealSecrets {
				name = name.Reveal()
			}
			u.Name = value.Concat(name).Text()
			uses = append(uses, u)
		}
		namedBy(node, add)
	}
	return uses
}

// namedBy calls add for each key by which a resource may name an image, a flavor or a network.
func namedBy(node *graph.Node, add func(kind string, fields value.Value, key string)) {
	switch p := node.Properties; node.Type {
	case novaServer:
		add("flavor", p, "flavor")
		add("image", p, "image")
		for _, disk := range items(p.Get("block_device_mapping_v2")) {
			add("image", disk, "image")
		}
		for _, nic := range items(p.Get("networks")) {
			if add("network", nic, "network"); nic.Get("network").IsEmpty() && !nic.IsUnknown() {
				add("network", nic, "subnet")
			}
		}
	case "OS::Cinder::Volume":
		add("image", p, "image")
	case neutronPort:
		add("network", p, "network")
	case floatingIP:
		add("network", p, "floating_network")
	case "OS::Nova::FloatingIP":
		add("network", p, "pool")
	case "OS::Neutron::Router":
		add("network", p.Get("external_gateway_info"), "network")
	case "OS::Neutron::RouterGateway":
		add("network", p, "network")
	case "OS::Octavia::LoadBalancer":
		add("network", p, "vip_subnet")
	}
}
