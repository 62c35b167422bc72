package server

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

const libvirtPrefix = "Damper::Libvirt::"

var phaseStates = map[state.Phase]api.ResourceState{
	state.Intended: api.Creating, state.Creating: api.Creating, state.Updating: api.Updating, state.Settled: api.Ready, state.Deleting: api.Deleting,
}

// libvirtKeys gives the type of object that libvirt knows by its name, under a key of the properties.
var libvirtKeys = map[string]string{"network": "Network", "pool": "Pool", "backing": "Volume", "volume": "Volume"}

// atlas finds the resources of a stack by what others call them.
type atlas struct {
	resources map[string]api.Resource // by address
	byHandle  map[string]string       // an ID, a path, or a type with a name, to an address
	byMark    map[providers.Mark]string
	edges     map[api.Edge]bool
}

// survey lists a stack's resources, and finds what each uses from the references in its properties.
func survey(records []*state.Record, detail state.Detail) ([]api.Resource, []api.Edge) {
	a := atlas{map[string]api.Resource{}, map[string]string{}, map[providers.Mark]string{}, map[api.Edge]bool{}}
	shown := map[graph.Address]*state.Record{}
	for _, record := range records {
		if record.Type != graph.Barrier && (shown[record.Address] == nil || record.Current()) {
			shown[record.Address] = record
		}
	}
	for _, record := range shown {
		a.add(record)
	}
	for _, record := range shown {
		a.link(record)
	}
	a.overlay(detail)
	return list(slices.SortedFunc(maps.Values(a.resources), func(a, b api.Resource) int { return cmp.Compare(a.Address, b.Address) })),
		list(slices.SortedFunc(maps.Keys(a.edges), func(a, b api.Edge) int {
			return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.Via, b.Via))
		}))
}

func (a atlas) add(record *state.Record) {
	address := string(record.Address)
	resource := api.Resource{
		Address: address, Type: record.Type, ID: value.Scrub(record.ID, record.Properties, record.Attributes, record.Private),
		State: phaseStates[record.Phase], Facts: factsOf(record),
	}
	if record.External {
		resource.State = api.External
	}
	a.resources[address], a.byMark[record.Mark] = resource, address
	handles := []string{record.ID, plain(record.Attributes.Get("vip_port_id"))} // a floating IP names a balancer by its port
	if strings.HasPrefix(record.Type, libvirtPrefix) {
		handles = append(handles, plain(record.Attributes.Get("path")), record.Type+" "+resource.Facts["name"])
	}
	for _, handle := range handles {
		// An object that only ties others together may go by the ID of one of them.
		borrows := func(property value.Entry) bool { return property.Key != "name" && plain(property.Value) == handle }
		if handle != "" && (record.External || !slices.ContainsFunc(record.Properties.Entries(), borrows)) {
			a.byHandle[handle] = address
		}
	}
}

func (a atlas) link(record *state.Record) {
	from, used := string(record.Address), map[string]bool{}
	for _, property := range record.Properties.Entries() {
		eachText(property.Key, property.Value, func(key, text string) {
			if to := a.find(record, key, text); to != "" && to != from {
				a.edges[api.Edge{From: from, To: to, Via: property.Key}], used[to] = true, true
			}
		})
	}
	for _, mark := range record.Needs {
		if to := a.byMark[mark]; to != "" && !used[to] {
			a.edges[api.Edge{From: from, To: to}] = true
		}
	}
}

// find returns the address of what a text in a record's properties refers to, if it refers to anything.
func (a atlas) find(record *state.Record, key, text string) string {
	if address := a.byHandle[text]; address != "" {
		return address
	}
	if kind := libvirtKeys[key]; kind != "" && strings.HasPrefix(record.Type, libvirtPrefix) {
		address := a.byHandle[libvirtPrefix+kind+" "+text]
		if address == "" && kind == "Network" {
			return a.outsider("libvirt.network", text, "")
		}
		return address
	}
	// Flavors, images and keys are facts of a server, and no places on a map.
	if collection, name := pinned(record, text); strings.HasPrefix(collection, "neutron.") || collection == "cinder.volume" {
		return a.outsider(collection, name, text)
	}
	return ""
}

func (a atlas) outsider(collection, name, id string) string {
	address := collection + ":" + name
	a.resources[address] = api.Resource{Address: address, Type: collection, ID: id, State: api.External, Facts: map[string]string{"name": name}}
	return address
}

// pinned returns what the template called an ID, unless that is a secret.
func pinned(record *state.Record, id string) (collection, name string) {
	for _, key := range slices.Sorted(maps.Keys(record.Pins)) {
		if record.Pins[key] == id {
			if collection, name, _ = strings.Cut(key, "/"); slices.Contains(record.SecretPins, key) {
				name = id
			}
			return collection, name
		}
	}
	return "", ""
}

// overlay adds what the plan has yet to do.
func (a atlas) overlay(detail state.Detail) {
	for _, change := range detail.Plan {
		resource, recorded := a.resources[change.Address]
		if !recorded && change.Action != "create" {
			continue
		}
		if !recorded {
			resource = api.Resource{Address: change.Address, Type: change.Type, State: api.Planned}
		}
		// The plan is as old as its pass, which may have made the object since.
		if !recorded || change.Action != "create" || change.Drift || resource.State != api.Ready {
			resource.Action, resource.Drifted = change.Action, change.Drift
		}
		a.resources[change.Address] = resource
	}
	for _, address := range detail.Broken {
		if resource, ok := a.resources[address]; ok {
			resource.State = api.Broken
			a.resources[address] = resource
		}
	}
}

// eachText visits the strings of a value that hold no secret, each with the key that it lies under.
func eachText(key string, v value.Value, visit func(key, text string)) {
	if v.IsSecret() {
		return
	}
	if text := plain(v); text != "" {
		visit(key, text)
	}
	for _, entry := range v.Entries() {
		eachText(entry.Key, entry.Value, visit)
	}
	for _, item := range v.Items() {
		eachText(key, item, visit)
	}
}

// plain is empty for all but a string with no secret in it.
func plain(v value.Value) string {
	if v.Kind() != value.KindString || v.HasSecret() {
		return ""
	}
	return v.Text()
}
