package libvirt

import (
	"fmt"
	"regexp"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var networkFields = []providers.Field{
	uriField, nameField,
	{Name: "mode", Doc: "How traffic leaves it: by default `nat`, or as `xml` says. `bridge` joins a bridge that the host has.", Allowed: []string{"nat", "route", "open", "bridge", "isolated"}, Cost: providers.Update},
	{Name: "bridge", Doc: "The name of its bridge; by default libvirt chooses one.", Clean: cleanDevice, Computed: true, Cost: providers.Update},
	{Name: "forward_device", Doc: "The only interface of the host through which `nat` and `route` send traffic.", Clean: cleanDevice, Cost: providers.Update},
	{Name: "domain", Doc: "The DNS domain of its guests.", Clean: cleanHostName, Cost: providers.Update},
	{Name: "mtu", Type: providers.Integer, Doc: "The MTU of its bridge.", Clean: between(68, 65535), Cost: providers.Update},
	{Name: "subnets", Type: providers.List, Doc: "Its IPv4 and IPv6 ranges. One of each family can have DHCP.", Cost: providers.Update, Item: &subnetField},
	autostartField,
	{Name: "xml", Doc: "A whole `<network>` document, over which the other properties are laid.", Clean: cleanNetworkXML, Cost: providers.Update},
	stateField,
	{Name: "definition", Internal: true, Cost: providers.Update},
}

var networkKind = &kind{
	Kind: providers.Kind{
		Type:      "Damper::Libvirt::Network",
		Doc:       "A virtual network. DHCP changes at once; any other change restarts it if no domain runs on it, and else waits for a restart.",
		Reference: "name",
		Fields:    networkFields,
		Attributes: []providers.Attribute{
			nameAttribute, uuidAttribute,
			{Name: "bridge", Doc: "The name of its bridge.", Follows: []string{"mode", "xml"}},
			{Name: "addresses", Doc: "The host's address in each subnet.", Follows: []string{"subnets", "xml"}},
			{Name: "restart_pending", Doc: "Whether it runs with other settings than it will have after a restart.", Follows: []string{"mode", "bridge", "forward_device", "domain", "mtu", "subnets", "xml"}},
		},
		Prepare: prepareNetwork,
		Derive:  deriveName,
		Links:   networkLinks,
	},
	driver: func(h *host) providers.Driver { return networkDriver{h} },
}

// asApplied is the value of the field "definition" until someone edits a part that no other field shows.
const asApplied = "as applied"

func prepareNetwork(node *graph.Node) (value.Value, error) {
	var faults diag.List
	p := withState(node.Properties).With("definition", value.String(asApplied))
	if custom := p.Get("xml"); !p.Has("mode") && custom.IsUnknown() {
		p = p.With("mode", value.Unknown(""))
	} else if !p.Has("mode") && custom.IsNull() {
		p = p.With("mode", value.String("nat"))
	} else if !p.Has("mode") {
		p = p.With("mode", value.String(modeOf(customNetwork(p))))
	}
	if subnets := p.Get("subnets"); subnets.Kind() == value.KindList {
		p = p.With("subnets", prepareSubnets(subnets, &faults))
	}

	mode, custom := p.Get("mode"), p.Has("xml")
	switch text(mode) {
	case "bridge":
		if !p.Has("bridge") && !custom {
			faults.Addf(mode.Pos(), "mode bridge needs the property bridge")
		}
		for _, field := range []string{"subnets", "domain", "mtu", "forward_device"} {
			if !p.Get(field).IsEmpty() {
				faults.Addf(p.Get(field).Pos(), "property %s has no effect with mode bridge, where the host's own settings hold", field)
			}
		}
	case "nat", "route", "open":
		if p.Get("subnets").IsEmpty() && !custom {
			faults.Addf(node.Pos, "a network of mode %s needs subnets", text(mode))
		}
	}
	if p.Has("forward_device") && (text(mode) == "open" || text(mode) == "isolated") {
		faults.Addf(p.Get("forward_device").Pos(), "property forward_device has no effect with mode %s", text(mode))
	}
	return p, faults.Err()
}

func networkLinks(p value.Value) providers.Links {
	name := topic("network", p.Get("name"))
	links := providers.Links{Offers: []string{name}, Claims: []string{name}}
	if p.Has("bridge") && text(p.Get("mode")) != "bridge" {
		bridge := topic("bridge", p.Get("bridge"))
		links.Offers, links.Claims = append(links.Offers, bridge), append(links.Claims, bridge)
	}
	for _, subnet := range p.Get("subnets").Items() {
		links.Claims = append(links.Claims, topic("subnet", subnet.Get("cidr")))
	}
	return links
}

var (
	devicePattern   = regexp.MustCompile(`^[\w.@-]{0,15}$`)
	hostNamePattern = regexp.MustCompile(`^([A-Za-z0-9][\w.-]{0,252})?$`)
)

func cleanDevice(v value.Value) (value.Value, error) {
	if !devicePattern.MatchString(v.Text()) {
		return v, fmt.Errorf("%s is not the name of a network interface, which has 15 characters at most", v)
	}
	return optional(v.Text()), nil
}

// cleanHostName also keeps commas and line ends out of dnsmasq's files, into which libvirt copies names.
func cleanHostName(v value.Value) (value.Value, error) {
	if !hostNamePattern.MatchString(v.Text()) {
		return v, fmt.Errorf("%s is not a DNS name", v)
	}
	return optional(v.Text()), nil
}
