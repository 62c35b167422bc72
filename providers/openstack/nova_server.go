package openstack

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/userdata"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var serverKind = &kind{
	Kind: providers.Kind{
		Type:       "OS::Nova::Server",
		Doc:        "A virtual machine. Whether it is running is left to its operators, and is not drift.",
		Collection: servers.name,
		Data:       providers.Disposable,
		DataOf:     serverData,
		SystemDisk: func(value.Value) value.Value { return value.Null }, // a new server has a new instance ID, even on an old volume
		Fields: []providers.Field{
			{Name: "name", Doc: "The server's name.", DefaultsToName: true, Cost: providers.Update},
			{Name: "flavor", Doc: "Its size. A change resizes it, or replaces it if flavor_update_policy says so.", Required: true, Refers: flavors.name,
				Cost: providers.Disrupt, CostOf: flavorCost},
			{Name: "image", Doc: "What it boots from. A change rebuilds it, which erases its disk, or replaces it if image_update_policy says so.", Refers: images.name,
				Cost: providers.Rebuild, CostOf: imageCost},
			{Name: "key_name", Doc: "The key pair to log in with.", Refers: keyPairs.name},
			{Name: "admin_pass", Doc: "The administrator's password.", Secret: true, Cost: providers.Update},
			{Name: "availability_zone", Doc: "Where to make it."},
			{Name: "scheduler_hints", Type: providers.Map, Doc: "Hints for Nova's scheduler, such as `group`."},
			{Name: "metadata", Type: providers.Map, Doc: "Keys and values. A value that is not text is stored as JSON.", Cost: providers.Update},
			{Name: "tags", Type: providers.List, Doc: "Its tags.", Item: &providers.Field{Clean: cleanServerTag}, Unordered: true, Cost: providers.Update},

			nicsField,
			{Name: "security_groups", Type: providers.List, Doc: "The groups of the ports that are made for it, if not the project's default.",
				Item: &providers.Field{Refers: securityGroups.name}, Unordered: true, Cost: providers.Update},

			legacyDisksField,
			disksField,
			{Name: "diskConfig", Doc: "Whether Nova grows the root partition to the flavor's disk.", Allowed: []string{"AUTO", "MANUAL"}},
			{Name: "config_drive", Type: providers.Boolean, Doc: "Whether to give it its metadata on a disk too.", Default: false},
			{Name: "personality", Type: providers.Map, Doc: "Files to put on its disk, by path, where the cloud allows that."},

			{Name: "user_data", Doc: "What it runs at first boot: text, or a config resource. A change replaces it, unless user_data_update_policy says otherwise.",
				Embeds: true, CostOf: userDataCost},
			{Name: "user_data_format", Doc: "How user_data is wrapped.", Default: userdata.CfnTools, Allowed: []string{userdata.CfnTools, userdata.Raw, userdata.SoftwareConfig}},
			{Name: "software_config_transport", Doc: "How it gets its deployments. For every value, it polls a plain URL of Damper's.", Default: "POLL_SERVER_CFN",
				Allowed: []string{"POLL_SERVER_CFN", "POLL_SERVER_HEAT", "POLL_TEMP_URL", "ZAQAR_MESSAGE"}, Cost: providers.Free},
			{Name: guest.MetadataField, Type: providers.Map, Doc: "The resource's metadata section, which the guest's agents read.", Internal: true, Cost: providers.Free},

			{Name: "flavor_update_policy", Doc: "What a change of flavor does.", Default: "RESIZE", Allowed: []string{"RESIZE", "REPLACE"}, Cost: providers.Free},
			{Name: "image_update_policy", Doc: "What a change of image does.", Default: "REBUILD", Allowed: []string{"REBUILD", "REBUILD_PRESERVE_EPHEMERAL", "REPLACE"}, Cost: providers.Free},
			{Name: "user_data_update_policy", Doc: "What a change of user_data does.", Default: "REPLACE", Allowed: []string{"REPLACE", "REBUILD", "IGNORE"}, Cost: providers.Free},

			{Name: "admin_user", Doc: "Has no effect, as in Heat: the image decides the user's name.", Cost: providers.Free},
			{Name: "reservation_id", Unsupported: "Nova chooses it"},
			{Name: "deployment_swift_data", Type: providers.Map, Unsupported: "guests poll Damper, not Swift"},
		},
		Attributes: []providers.Attribute{
			{Name: "name", Doc: "Its name."},
			{Name: "addresses", Doc: "Its addresses with their ports, subnets and network, by the network's name and by its ID.", Follows: []string{"networks"}},
			{Name: "networks", Doc: "Its addresses, by the network's name and by its ID."},
			{Name: "first_address", Doc: "Its first address on the network whose name sorts last.", Follows: []string{"networks"}},
			{Name: "accessIPv4", Doc: "The IPv4 address that was set for reaching it, which is usually empty."},
			{Name: "accessIPv6", Doc: "The same for IPv6."},
			{Name: "instance_name", Doc: "Its name on the hypervisor, which only an administrator can see."},
			{Name: "tags", Doc: "Its tags."},
			{Name: "os_collect_config", Doc: "The configuration of its agent, with the URL that it polls.", Follows: []string{guest.MetadataField}},
			{Name: "console_urls", Unsupported: "each URL is a short-lived password that takes a write to make; use `openstack console url show`"},
			{Name: "show", Doc: "The server as Nova shows it."},
		},
		Prepare: prepareServer,
		Links:   serverLinks,
	},
	driver: func(s *session) providers.Driver { return serverDriver{s} },
}

const (
	longestDefaultName = 53 // leaves room for a domain in a host name
	longestServerTag   = 60
	mostServerTags     = 50
)

func cleanServerTag(tag value.Value) (value.Value, error) {
	if length := utf8.RuneCountInString(tag.Text()); length == 0 || length > longestServerTag || strings.ContainsAny(tag.Text(), ",/") {
		return tag, errors.New("a tag has 1 to 60 characters, and no comma or slash")
	}
	return tag, nil
}

func flavorCost(_, want value.Value) providers.Cost {
	if text(want.Get("flavor_update_policy")) == "REPLACE" {
		return providers.Replace
	}
	return providers.Disrupt
}

func imageCost(_, want value.Value) providers.Cost {
	if text(want.Get("image_update_policy")) == "REPLACE" || bootsFromVolume(want) {
		return providers.Replace
	}
	return providers.Rebuild
}

func userDataCost(_, want value.Value) providers.Cost {
	switch policy := text(want.Get("user_data_update_policy")); {
	case policy == "IGNORE":
		return providers.Free
	// No version of Nova's rebuild takes both user data and files.
	case policy == "REBUILD" && !bootsFromVolume(want) && want.Get("personality").IsEmpty():
		return providers.Rebuild
	}
	return providers.Replace
}

func prepareServer(node *graph.Node) (value.Value, error) {
	p := node.Properties
	if p.IsUnknown() {
		return p, nil
	}
	var faults diag.List
	if name := node.DefaultName; p.Get("name").IsEmpty() && len(name) > longestDefaultName {
		p = p.With("name", value.String(name[:2]+"-"+strings.ToValidUTF8(name[len(name)-longestDefaultName+3:], "")))
	}
	if tags := p.Get("tags"); tags.Len() > mostServerTags {
		faults.Addf(tags.Pos(), "property tags has %d items, and Nova takes %d at most", tags.Len(), mostServerTags)
	}
	p = withTextMetadata(p, metadataKey, &faults)
	p = prepareNICs(p, &faults)
	p = prepareDisks(p, node.Pos, &faults)
	p = prepareUserData(p, node, &faults)
	return p, faults.Err()
}

// prepareUserData leaves the user's own text in the properties. Were it the rendered form,
// a new version of Damper's boot scripts would replace every server.
func prepareUserData(p value.Value, node *graph.Node, faults *diag.List) value.Value {
	if !node.Metadata.IsEmpty() {
		p = p.With(guest.MetadataField, node.Metadata)
	}
	given, format := p.Get("user_data"), text(p.Get("user_data_format"))
	if !given.IsNull() {
		p = p.With("user_data", userdata.Text(format, given).At(given.Pos()))
	}
	if format == userdata.SoftwareConfig && node.Metadata.Has("deployments") {
		faults.Addf(node.Metadata.OrAt(node.Pos).Pos(), "the metadata key deployments is kept for the deployments of a SOFTWARE_CONFIG server")
	}
	if p.Get("user_data_format").IsKnown() {
		_, err := userdata.Render(format, p.Get("user_data"), node.Metadata)
		faults.AddAt(given.OrAt(node.Pos).Pos(), "", err)
	}
	return p
}

func serverLinks(p value.Value) providers.Links {
	// Any successor under the same name calls Release, which a failed server needs: see there.
	links := providers.Links{Claims: []string{"server:" + p.Get("name").Key()}}
	for _, nic := range p.Get("networks").Items() {
		links.Awaits = append(links.Awaits, nicAwaits(nic)...)
		links.Claims = append(links.Claims, nicClaims(nic)...)
	}
	for _, disk := range givenVolumes(p) {
		links.Claims = append(links.Claims, volumeClaim(disk.Get("volume_id")))
		if isDoomed(disk) {
			links.Takes = append(links.Takes, disk.Get("volume_id"))
		}
	}
	return links
}
