package openstack

import (
	"cmp"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// A NIC is an item of a server's networks. It stands for one port, which the template names,
// or Nova makes, or Damper makes because Nova cannot be asked for it: an inline port.

const nicExtras = "port_extra_properties"

var nicsField = providers.Field{
	Name: "networks", Type: providers.List, Unordered: true, Cost: providers.Update, Item: nicField,
	Doc: "Its interfaces. A change attaches and detaches only those that differ. By default Nova chooses a network.",
}

var nicField = &providers.Field{Type: providers.Map, Describe: describeNIC, Fields: []providers.Field{
	{Name: "port", Doc: "A port to attach.", Refers: ports.name},
	{Name: "network", Aliases: []string{"uuid"}, Doc: "A network to make a port on.", Refers: networks.name},
	{Name: "subnet", Doc: "A subnet to make a port on.", Refers: subnets.name},
	{Name: "fixed_ip", Doc: "The address of the port that is made.", Computed: true, Clean: cleanIP},
	{Name: nicExtras, Type: providers.Map, Doc: "Other properties of the port that is made.", Fields: nicExtraFields},
	{Name: "floating_ip", Doc: "The ID of a floating IP to point at it."},
	{Name: "tag", Doc: "A name by which the guest can tell the interface."},
	{Name: "allocate_network", Doc: "Lets Nova choose a network, or gives the server none. It stands alone.", Allowed: []string{"auto", "none"}},
}}

var inlinePortKind = portKind()

var nicExtraFields = slices.DeleteFunc(slices.Clone(inlinePortKind.Fields), func(f providers.Field) bool {
	return !slices.Contains([]string{
		"admin_state_up", "allowed_address_pairs", "binding:vnic_type", "mac_address", "no_fixed_ips",
		"port_security_enabled", "propagate_uplink_status", "qos_policy", "value_specs",
	}, f.Name)
})

func describeNIC(nic value.Value) string {
	var parts []string
	for _, entry := range withoutEmpty(nic).Entries() {
		parts = append(parts, entry.Key+" "+cmp.Or(entry.Value.Text(), entry.Value.String()))
	}
	return cmp.Or(strings.Join(parts, ", "), nic.String())
}

func prepareNICs(p value.Value, faults *diag.List) value.Value {
	given := p.Get("networks")
	if given.Kind() != value.KindList {
		return p
	}
	nics := given.Transform(withoutEmpty)
	for _, nic := range nics.Items() {
		pos, hasPort := nic.OrAt(given.Pos()).Pos(), len(surelySet(nic, "port")) > 0
		switch {
		case surelyUnset(nic, "port", "network", "subnet", "allocate_network"):
			faults.Addf(pos, "an item of networks needs port, network, subnet or allocate_network")
		case nic.IsKnown() && nic.Has("allocate_network") && nic.Len()+nics.Len() > 2:
			faults.Addf(pos, "allocate_network must be the only thing in networks")
		case hasPort && len(surelySet(nic, "fixed_ip")) > 0:
			faults.Addf(pos, "fixed_ip does not apply to an existing port; set fixed_ips on the port")
		case hasPort && p.Get("security_groups").Len() > 0:
			faults.Addf(p.Get("security_groups").Pos(), "security_groups does not apply to an existing port; set it on the port")
		case hasPort && nic.Has(nicExtras):
			faults.Add(diag.Unsupportedf(pos, "property networks.%s is not supported beside port; set them on the port", nicExtras))
		}
	}
	return p.With("networks", nics.At(given.Pos()))
}

// nicsOf returns the NICs that properties spell out, and whether Nova chooses one instead.
func nicsOf(p value.Value) (nics []value.Value, automatic bool) {
	nics = p.Get("networks").Items()
	if len(nics) > 0 && !nics[0].Has("allocate_network") {
		return nics, false
	}
	return nil, len(nics) == 0 || text(nics[0].Get("allocate_network")) == "auto"
}

func isInline(nic value.Value) bool {
	return !nic.Has("port") && (nic.Has("subnet") || nic.Has(nicExtras))
}

func nicAwaits(nic value.Value) []string {
	topics := []string{anySubnetTopic}
	if nic.Has("network") {
		topics = []string{subnetsTopic(nic.Get("network"))}
	}
	if nic.Has("floating_ip") {
		topics = append(topics, routingTopic)
	}
	return topics
}

func nicClaims(nic value.Value) []string {
	claims := claim("port", nic.Get("port"))
	for _, place := range []value.Value{nic.Get("network"), nic.Get("subnet")} {
		claims = slices.Concat(claims, claim("address", place, nic.Get("fixed_ip")), claim("mac", place, nic.Get(nicExtras).Get("mac_address")))
	}
	return claims
}

// pairPorts returns the port that serves each NIC, or null, and the ports that serve none.
// The most particular NICs choose first, and from equal ports each takes the oldest.
func pairPorts(nics, attached []value.Value, fits func(nic, port value.Value) bool) (paired, spare []value.Value) {
	paired, spare = make([]value.Value, len(nics)), slices.Clone(attached)
	slices.SortFunc(spare, func(a, b value.Value) int {
		return cmp.Or(strings.Compare(a.Get("created_at").Text(), b.Get("created_at").Text()), strings.Compare(ports.idOf(a), ports.idOf(b)))
	})
	for _, key := range []string{"port", "fixed_ip", nicExtras, "subnet", "network"} {
		for i, nic := range nics {
			if !paired[i].IsNull() || !nic.Has(key) {
				continue
			}
			if at := slices.IndexFunc(spare, func(port value.Value) bool { return fits(nic, port) }); at >= 0 {
				paired[i] = spare[at]
				spare = slices.Delete(spare, at, at+1)
			}
		}
	}
	return paired, spare
}

// servesIn returns the test of whether one of a server's ports is what a NIC asks for,
// in all that cannot be changed later.
func servesIn(server providers.Instance) func(nic, port value.Value) bool {
	return func(nic, port value.Value) bool {
		if nic.Has("port") {
			return nic.Get("port").Equal(port.Get("id"))
		}
		meets := func(asked, live value.Value) bool { return asked.IsNull() || asked.Equal(live) }
		extras, addresses := nic.Get(nicExtras), port.Get("fixed_ips").Items()
		hasAddress := slices.ContainsFunc(addresses, func(fixed value.Value) bool {
			return meets(nic.Get("subnet"), fixed.Get("subnet_id")) && meets(nic.Get("fixed_ip"), fixed.Get("ip_address"))
		})
		if extras.Get("no_fixed_ips").Bool() {
			hasAddress = len(addresses) == 0
		} else if !nic.Has("subnet") && !nic.Has("fixed_ip") {
			hasAddress = true
		}
		return hasAddress && meets(nic.Get("network"), port.Get("network_id")) && meets(extras.Get("mac_address"), port.Get("mac_address")) &&
			(extras.IsNull() || isInlinePortOf(port, server))
	}
}
