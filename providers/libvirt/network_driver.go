package libvirt

import (
	"context"
	"fmt"
	"slices"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

type networkDriver struct{ *host }

func (d networkDriver) find(have providers.Instance) (virt.Network, error) {
	return lookUp(have, d.NetworkLookupByUUID, d.NetworkLookupByName)
}

func (d networkDriver) Reserve(_ context.Context, want providers.Instance) (value.Value, error) {
	return value.Null, checkFree("network", want, d.NetworkLookupByName)
}

// Create only defines the network. Update starts it, and so can report why that fails.
func (d networkDriver) Create(_ context.Context, want providers.Instance) (providers.Receipt, error) {
	network, err := d.define(want, nil)
	if err != nil {
		return providers.Receipt{}, orRefused(err)
	}
	return providers.Receipt{ID: idOf(network.UUID)}, nil
}

func (d networkDriver) define(want providers.Instance, present *libvirtxml.Network) (virt.Network, error) {
	document, err := networkXML(want.Properties, idOf(uuidFor(want)), present).Marshal()
	if err != nil {
		return virt.Network{}, refuse(err)
	}
	return d.NetworkDefineXML(document)
}

func (d networkDriver) Find(_ context.Context, want providers.Instance) ([]string, error) {
	return findMarked(want, d.NetworkLookupByUUID)
}

func (d networkDriver) standing(network virt.Network, fresh providers.Freshness) (standing, error) {
	return readStanding(d.host, "networks", network.UUID, fresh, [...]virt.ConnectListAllNetworksFlags{
		virt.ConnectListNetworksActive, virt.ConnectListNetworksPersistent, virt.ConnectListNetworksAutostart,
	}, d.ConnectListAllNetworks, func(n virt.Network) virt.UUID { return n.UUID })
}

// documents returns the network as it runs, and as it will after its next start.
func (d networkDriver) documents(network virt.Network) (live, defined *libvirtxml.Network, err error) {
	if live, err = parsed[libvirtxml.Network](d.NetworkGetXMLDesc(network, 0)); err == nil {
		defined, err = parsed[libvirtxml.Network](d.NetworkGetXMLDesc(network, uint32(virt.NetworkXMLInactive)))
	}
	return live, defined, orGone(err)
}

func (d networkDriver) Read(_ context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	network, err := d.find(have)
	if err != nil {
		return providers.Object{}, err
	}
	live, defined, err := d.documents(network)
	if err != nil {
		return providers.Object{}, err
	}
	is, err := d.standing(network, fresh)
	pending := is.active && needsRestart(live, defined)
	var addresses []string
	for _, ip := range defined.IPs {
		addresses = append(addresses, ip.Address)
	}
	object := providers.Object{
		ID:         idOf(network.UUID),
		Properties: is.properties().Merge(shownNetwork(have, live, defined)),
		Attributes: value.Of(map[string]any{
			"name": network.Name, "uuid": idOf(network.UUID), "bridge": optional(bridgeOf(defined)),
			"addresses": value.Strings(addresses...), "restart_pending": pending,
		}),
	}
	if !is.defined {
		object.Properties = object.Properties.Without("definition")
	}
	if pending {
		object.Warning = "a restart is pending: the network keeps its old settings until it is stopped, which cuts off the domains on it"
	}
	return object, err
}

// shownNetwork names an edit by its field where it can. Any other edit shows in the fingerprint.
func shownNetwork(have providers.Instance, live, defined *libvirtxml.Network) value.Value {
	differs := func(shown value.Value) bool {
		return slices.ContainsFunc(networkFields, func(f providers.Field) bool {
			return shown.Has(f.Name) && !f.Satisfies(have.Properties.Get(f.Name), shown.Get(f.Name))
		})
	}
	served := *defined
	served.IPs = slices.Clone(defined.IPs)
	for inLive, inDefined := range sharedSubnets(live, defined) {
		served.IPs[inDefined].DHCP = live.IPs[inLive].DHCP
	}
	shown := networkProperties(defined, have.Properties)
	if !differs(shown) {
		shown = networkProperties(&served, have.Properties)
	}
	edited := fingerprint(defined) != text(have.Private.Get("definition")) || len(dhcpEdits(live, defined)) > 0
	if edited && !differs(shown) {
		return shown.With("definition", value.String("edited"))
	}
	return shown.With("definition", value.String(asApplied))
}

func (d networkDriver) Update(_ context.Context, have, want providers.Instance, _ []string) (receipt providers.Receipt, err error) {
	network, err := d.find(have)
	if err != nil {
		return receipt, err
	}
	_, present, err := d.documents(network)
	if err != nil {
		return receipt, err
	}
	if _, err = d.define(want, present); err != nil {
		return receipt, err
	}
	if err = d.NetworkSetAutostart(network, flag(want.Properties.Get("autostart").Bool())); err != nil {
		return receipt, err
	}
	if err = d.catchUp(network); err != nil {
		return receipt, err
	}
	_, defined, err := d.documents(network)
	if err != nil {
		return receipt, err
	}
	return providers.Receipt{Private: value.Of(map[string]any{"definition": fingerprint(defined)})}, nil
}

// catchUp brings the running network as near to its definition as it can without cutting a domain off.
func (d networkDriver) catchUp(network virt.Network) error {
	active, err := d.NetworkIsActive(network)
	if err != nil {
		return err
	}
	if active == 0 {
		return d.start(network)
	}
	live, defined, err := d.documents(network)
	if err != nil {
		return err
	}
	if needsRestart(live, defined) {
		user, err := d.user(live)
		if err != nil {
			return err
		}
		if user == nil {
			if err := d.NetworkDestroy(network); err != nil {
				return err
			}
			return d.start(network)
		}
	}
	for _, edit := range dhcpEdits(live, defined) {
		if err := d.NetworkUpdateCompat(network, edit.command, edit.section, int32(edit.subnet), edit.entry, virt.NetworkUpdateAffectLive); err != nil {
			return fmt.Errorf("change DHCP on the running network: %w", err)
		}
	}
	return nil
}

func (d networkDriver) start(network virt.Network) error {
	if err := d.NetworkCreate(network); err != nil {
		return fmt.Errorf("start the network: %w", err)
	}
	return nil
}

// user returns a domain that runs on the network, or nil.
func (d networkDriver) user(live *libvirtxml.Network) (*virt.Domain, error) {
	return d.runningDomain(func(devices *libvirtxml.DomainDeviceList) bool {
		return slices.ContainsFunc(devices.Interfaces, func(nic libvirtxml.DomainInterface) bool {
			from := nic.Source
			return from != nil && (from.Network != nil && from.Network.Network == live.Name || from.Bridge != nil && from.Bridge.Bridge == bridgeOf(live))
		})
	})
}

func (d networkDriver) Delete(_ context.Context, have providers.Instance) error {
	network, err := d.find(have)
	if err != nil {
		return ignoreGone(err)
	}
	is, err := d.standing(network, providers.Freshness{})
	if err == nil && is.active {
		err = d.NetworkDestroy(network)
	}
	if err == nil && is.defined {
		err = d.NetworkUndefine(network)
	}
	return ignoreGone(err)
}

// sharedSubnets maps the index of each subnet of a running network to that of the same subnet in its definition.
func sharedSubnets(live, defined *libvirtxml.Network) map[int]int {
	shared := map[int]int{}
	for i, ip := range live.IPs {
		same := func(other libvirtxml.NetworkIP) bool {
			return other.Address == ip.Address && subnetProperties(other).Get("cidr").Equal(subnetProperties(ip).Get("cidr"))
		}
		if j := slices.IndexFunc(defined.IPs, same); j >= 0 {
			shared[i] = j
		}
	}
	return shared
}

type dhcpEdit struct {
	command virt.NetworkUpdateCommand
	section virt.NetworkUpdateSection
	subnet  int
	entry   string
}

// dhcpEdits returns what makes a running network lease as it is defined to.
// All removals come first, since an address or a MAC can be reserved only once.
func dhcpEdits(live, defined *libvirtxml.Network) []dhcpEdit {
	var removals, additions []dhcpEdit
	for i, j := range sharedSubnets(live, defined) {
		have, want := dhcpOf(live.IPs[i]), dhcpOf(defined.IPs[j])
		removals = slices.Concat(removals,
			edits(dhcpEdit{virt.NetworkUpdateCommandDelete, virt.NetworkSectionIPDhcpRange, i, ""}, have.Ranges, want.Ranges),
			edits(dhcpEdit{virt.NetworkUpdateCommandDelete, virt.NetworkSectionIPDhcpHost, i, ""}, have.Hosts, want.Hosts))
		additions = slices.Concat(additions,
			edits(dhcpEdit{virt.NetworkUpdateCommandAddLast, virt.NetworkSectionIPDhcpRange, i, ""}, want.Ranges, have.Ranges),
			edits(dhcpEdit{virt.NetworkUpdateCommandAddLast, virt.NetworkSectionIPDhcpHost, i, ""}, want.Hosts, have.Hosts))
	}
	return append(removals, additions...)
}

// edits returns an edit like model for each entry that is not among others.
func edits[T any](model dhcpEdit, entries, others []T) (all []dhcpEdit) {
	known := map[string]bool{}
	for _, other := range others {
		known[xmlOf(other)] = true
	}
	for _, entry := range entries {
		if model.entry = xmlOf(entry); !known[model.entry] {
			all = append(all, model)
		}
	}
	return all
}
