package openstack

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var (
	zones      = collection{name: "designate.zone", noun: "zone", service: designate, path: []string{"zones"}, many: "zones", query: url.Values{"limit": {"1000"}}}
	recordSets = collection{noun: "record set", service: designate, path: []string{"recordsets"}, many: "recordsets", query: url.Values{"limit": {"1000"}}}
)

const (
	longestDNSDescription = 160
	dnsDescriptionRoom    = descriptionRoom - (255 - longestDNSDescription)
)

var dnsDescription = providers.Field{
	Name: "description", Doc: "What it is for. The ownership mark is added to its end, and leaves room for 95 characters.", Cost: providers.Update,
	Clean: func(v value.Value) (value.Value, error) {
		if length := utf8.RuneCountInString(v.Text()); length > longestDNSDescription {
			return v, fmt.Errorf("it has %d characters, and the limit is %d", length, longestDNSDescription)
		}
		letters := []rune(v.Text())
		return value.String(string(letters[:min(len(letters), dnsDescriptionRoom)])), nil
	},
}

var zoneKind = &kind{
	Kind: providers.Kind{
		Type:       "OS::Designate::Zone",
		Doc:        "A DNS zone. Deleting it deletes every record in it, whoever made them.",
		Collection: zones.name,
		Data:       providers.Disposable,
		Fields: []providers.Field{
			{Name: "name", Doc: "The domain, ending in a dot.", Required: true},
			{Name: "type", Doc: "Whether its records are kept here, or copied from other servers.", Default: "PRIMARY", Allowed: []string{"PRIMARY", "SECONDARY"}},
			{Name: "email", Doc: "Who answers for a primary zone.", Clean: unsetIfEmpty, Computed: true, Cost: providers.Update},
			{Name: "masters", Aliases: []string{"primaries"}, Type: providers.List, Doc: "The servers that a secondary zone is copied from.",
				Item: &providers.Field{Clean: withoutDNSPort}, Unordered: true, Cost: providers.Update},
			{Name: "ttl", Type: providers.Integer, Doc: "Seconds for which its records may be cached.", Clean: inRange(1, math.MaxInt32), Computed: true, Cost: providers.Update},
			dnsDescription,
		},
		Attributes: []providers.Attribute{
			{Name: "serial", Doc: "Its serial number.", Follows: []string{"email", "masters", "ttl", "description"}},
			{Name: "show", Doc: "The zone as Designate shows it."},
		},
		Prepare: func(node *graph.Node) (value.Value, error) {
			p := node.Properties
			needed := map[string]string{"PRIMARY": "email", "SECONDARY": "masters"}[text(p.Get("type"))]
			if needed != "" && surelyUnset(p, needed) {
				return p, faultAt(node, "type", "a %s zone needs property %s", p.Get("type").Text(), needed)
			}
			return p, nil
		},
		Links: func(p value.Value) providers.Links { return providers.Links{Claims: claim("zone", p.Get("name"))} },
	},
	driver: func(s *session) providers.Driver {
		return dnsDriver{s, zones, http.MethodPatch, []string{"email", "masters", "ttl"}}
	},
}

// withoutDNSPort spells a server as Designate shows it.
func withoutDNSPort(v value.Value) (value.Value, error) {
	if strings.Count(v.Text(), ":") == 1 {
		v = value.String(strings.TrimSuffix(v.Text(), ":53"))
	}
	return v, nil
}

var recordSetKind = &kind{
	Kind: providers.Kind{
		Type: "OS::Designate::RecordSet",
		Doc:  "The DNS records of one name and type.",
		Fields: []providers.Field{
			{Name: "zone", Doc: "Its zone.", Required: true, Refers: zones.name},
			{Name: "name", Doc: "The name: in full if it ends in a dot, and otherwise within the zone.", DefaultsToName: true},
			{Name: "type", Doc: "The type of the records.", Required: true, Allowed: []string{"A", "AAAA", "CNAME", "MX", "SRV", "TXT", "SPF", "NS", "PTR", "SSHFP", "SOA"}},
			{Name: "records", Type: providers.List, Doc: "Their data, as in a zone file.", Required: true, Item: &providers.Field{}, Unordered: true, Cost: providers.Update},
			{Name: "ttl", Type: providers.Integer, Doc: "Seconds for which they may be cached, if not the zone's.", Clean: inRange(1, math.MaxInt32), Cost: providers.Update},
			dnsDescription,
		},
		Attributes: []providers.Attribute{{Name: "show", Doc: "The record set as Designate shows it."}},
		// The type is left out, because a CNAME can share its name with no other.
		Links: func(p value.Value) providers.Links {
			return providers.Links{Claims: claim("records", p.Get("zone"), p.Get("name"))}
		},
	},
	driver: func(s *session) providers.Driver {
		return dnsDriver{s, recordSets, http.MethodPut, []string{"records", "ttl"}}
	},
}

// dnsDriver drives zones and record sets. The mark ends the description.
type dnsDriver struct {
	s            *session
	c            collection
	updateMethod string
	updatable    []string // besides the description
}

func (d dnsDriver) home(i providers.Instance) collection {
	if zone := i.Properties.Get("zone"); !zone.IsNull() {
		return d.c.under(zones, text(zone))
	}
	return d.c
}

func dnsMarked(want providers.Instance) value.Value {
	return value.String(markedDescription(text(want.Properties.Get("description")), want.Mark))
}

// withoutRepeats returns a body whose records are each there once. Designate refuses a repeat.
func withoutRepeats(body value.Value) value.Value {
	if !body.Has("records") {
		return body
	}
	return body.With("records", value.Strings(distinct(texts(body.Get("records")))...))
}

func (d dnsDriver) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	p := want.Properties
	body := withoutRepeats(withoutEmpty(p.Without("zone"))).With("description", dnsMarked(want))
	if name := text(p.Get("name")); p.Has("zone") && !strings.HasSuffix(name, ".") {
		zone, err := d.s.get(ctx, zones, text(p.Get("zone")))
		if err != nil {
			return providers.Receipt{}, refused(err)
		}
		body = body.With("name", value.String(name+"."+zone.Get("name").Text()))
	}
	made, err := d.s.create(ctx, d.home(want), body)
	return providers.Receipt{ID: d.c.idOf(made)}, err
}

func (d dnsDriver) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	ids, err := d.s.findDescribed(ctx, d.home(want), want.Mark, nil)
	return ids, ignoreGone(goneIf404(err))
}

func (d dnsDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	live, err := d.s.readChild(ctx, d.home(have), have.ID, fresh)
	status, action := live.Get("status").Text(), live.Get("action").Text()
	if status == "DELETED" {
		err = gonef("%s %s was deleted", d.c.noun, have.ID)
	}
	if err != nil {
		return providers.Object{}, err
	}
	description, mark := splitDescription(live.Get("description").Text())
	live = live.With("description", value.String(description))
	for _, field := range []string{"name", "description", "email", "records"} {
		if applied := have.Properties.Get(field); applied.HasSecret() {
			live = live.With(field, live.Get(field).Secret())
		}
	}
	object := providers.Object{
		Note:       status + " " + action,
		Properties: subset(live, d.updatable...).With("description", live.Get("description")),
		Attributes: withoutEmpty(subset(live, "serial")).With("show", live),
		Mark:       mark,
		Unmarked:   have.Mark != "" && mark != have.Mark,
	}
	// After any other error the name servers still answer, and Designate tries again by itself.
	switch {
	case status == "PENDING":
		object.Status = providers.Busy
	case status == "ERROR" && action == "CREATE" && !have.Deleting:
		object.Status = providers.Failed
	}
	return object, nil
}

func (d dnsDriver) Update(ctx context.Context, have, want providers.Instance, changed []string) (providers.Receipt, error) {
	body := value.Map()
	for _, field := range d.updatable {
		// A zone always has these, so one that is no longer set stays as it is.
		if v := want.Properties.Get(field); hasAny(changed, field) && (!v.IsNull() || want.Properties.Has("zone")) {
			body = body.With(field, v)
		}
	}
	if hasAny(changed, "description", providers.MarkField) {
		body = body.With("description", dnsMarked(want))
	}
	if body.IsEmpty() {
		return providers.Receipt{}, nil
	}
	_, err := d.s.call(ctx, d.home(have).request(d.updateMethod, have.ID).with(withoutRepeats(body)))
	return providers.Receipt{}, err
}

func (d dnsDriver) Delete(ctx context.Context, have providers.Instance) error {
	return d.s.remove(ctx, d.home(have), have.ID)
}
