package sandbox

import (
	"net/http"
	"slices"
	"strings"
)

// designate takes and gives objects with no outer key, and answers every write with 202.
type designate struct {
	*service
	zones, recordSets *collection
}

const nameServer = "ns1.sandbox.example."

var (
	domainName = matching(`(\*\.)?([A-Za-z0-9_-]{1,63}\.)+`)
	lifetime   = between(1, 2_147_483_647)

	// recordChecks holds the types of record, and what each takes.
	recordChecks = map[string]check{
		"A": matching(`\d{1,3}(\.\d{1,3}){3}`), "AAAA": anAddress, "CNAME": domainName, "NS": domainName, "PTR": domainName,
		"MX": matching(`\d+ \S+\.`), "SRV": matching(`\d+ \d+ \d+ \S+\.`), "TXT": matching(`".*"|[^\s"]+`), "SPF": matching(`".*"|[^\s"]+`),
		"SSHFP": shortText, "CAA": shortText, "NAPTR": shortText, "CERT": shortText, "SOA": shortText,
	}
)

func addDesignate(c *Cloud) {
	d := &designate{service: c.serve(&service{
		kind: "dns", name: "designate", prefix: "/dns", wording: jsonSchemaWording,
		explain: func(f *refusal) any {
			kind := map[string]string{"": "invalid_object", "ZoneNotFound": "zone_not_found", "RecordSetNotFound": "recordset_not_found"}[f.kind]
			if kind == "" {
				kind = f.kind
			}
			return object{"code": f.status, "type": kind, "message": f.message}
		},
	})}
	d.discovery("", http.StatusOK, func(root string) object {
		return object{"versions": object{"values": []object{{"id": "v2", "status": "CURRENT", "links": selfLinks(root + "/v2")}}}}
	})
	dialect := &dialect{layout: microTime, pageSize: 20, retire: d.retire, common: schema{
		"id": computed, "project_id": computed, "status": computed, "action": computed, "version": computed,
		"name": {is: domainName, required: true, fixed: true}, "description": {is: nullable(text(160))},
	}}
	d.zones = d.open(dialect, &collection{
		many: "zones", title: "Zone", missing: "Could not find Zone %s",
		schema: schema{
			"email": {is: nullable(matching(`[^@\s]+@[^@\s]+`))}, "ttl": {is: lifetime, def: 3600}, "serial": computed,
			"type":    {is: oneOf("PRIMARY", "SECONDARY"), def: "PRIMARY", fixed: true},
			"masters": {is: listOf[string](shortText), def: []string{}}, "attributes": {is: anObject, def: object{}, fixed: true},
		},
		admit: d.admitZone, stored: d.publishZone,
		release: func(_ *request, zone object) error {
			if slices.ContainsFunc(d.zones.rows.all(), func(other object) bool { return isBelow(other, zone) }) {
				return refuse(http.StatusBadRequest, "zone_has_sub_zone", "Please delete any subzones before deleting this zone")
			}
			return nil
		},
	})
	d.recordSets = d.open(dialect, &collection{
		many: "recordsets", title: "RecordSet", missing: "Could not find RecordSet %s", parent: d.zones, parentKey: "zone_id",
		schema: schema{
			"type": {is: shortText, required: true, fixed: true}, "ttl": {is: nullable(lifetime)},
			"records": {is: listOf[string](text(65535)), required: true}, "zone_id": computed, "zone_name": computed,
		},
		admit: d.admitRecordSet, release: func(_ *request, set object) error { return checkUnmanaged(set) },
		stored: func(_ *request, set, old object) error { d.propagate(d.recordSets, set, old); return nil },
	})
	d.routeBare("/v2/zones", http.MethodPatch, d.zones)
	d.routeBare("/v2/zones/{parent}/recordsets", http.MethodPut, d.recordSets)
}

func (d *designate) routeBare(path, updateMethod string, c *collection) {
	reply := func(r *request, o object, err error) (any, error) {
		if err != nil {
			return nil, err
		}
		return c.view(r, o), nil
	}
	d.route("GET "+path, http.StatusOK, func(r *request) (any, error) {
		if r.query.Get("limit") == "max" {
			r.query.Set("limit", "1000")
		}
		p, err := c.pager(r)
		if err != nil {
			return nil, err
		}
		rows, next, err := p.page(r, &c.rows)
		links := object{"self": r.origin() + r.raw.URL.RequestURI()}
		if next != "" {
			links["next"] = r.origin() + r.raw.URL.Path + "?" + next
		}
		return object{
			c.many: each(rows, func(o object) object { return c.view(r, o) }), "links": links,
			"metadata": object{"total_count": len(those(c.rows.all(), p.keep))},
		}, err
	})
	d.route("POST "+path, http.StatusAccepted, func(r *request) (any, error) {
		o, err := r.json()
		if err == nil {
			o, err = c.create(r, o)
		}
		return reply(r, o, err)
	})
	d.route("GET "+path+"/{id}", http.StatusOK, at(c.findAtPath, func(r *request, o object) (any, error) { return reply(r, o, nil) }))
	d.route(updateMethod+" "+path+"/{id}", http.StatusAccepted, at(c.findOwn, func(r *request, o object) (any, error) {
		given, err := r.readBare(c.schema, updating)
		if err == nil {
			o, err = c.update(r, o, given)
		}
		return reply(r, o, err)
	}))
	d.route("DELETE "+path+"/{id}", http.StatusAccepted, at(c.findOwn, func(r *request, o object) (any, error) {
		err := c.delete(r, o)
		return reply(r, c.get(o.id()), err)
	}))
}

// propagate keeps o pending until the name servers would have it.
func (d *designate) propagate(c *collection, o, old object) {
	c.change(o.id(), object{"status": "PENDING", "action": map[bool]string{true: "CREATE", false: "UPDATE"}[old == nil]})
	d.cloud.later(func() {
		if c.get(o.id())["action"] != "DELETE" {
			c.change(o.id(), object{"status": "ACTIVE", "action": "NONE"})
		}
	})
}

func (d *designate) retire(c *collection, o object) {
	c.change(o.id(), object{"status": "PENDING", "action": "DELETE"})
	d.cloud.later(func() {
		c.remove(o.id())
		d.recordSets.purge("zone_id", o.id())
	})
}

func isBelow(o, zone object) bool { return strings.HasSuffix(o.str("name"), "."+zone.str("name")) }

func (d *designate) admitZone(_ *request, zone, old, _ object) error {
	zone["serial"] = max(old.num("serial")+1, int(d.cloud.now.Unix()))
	switch {
	case old["action"] == "DELETE":
		return refuse(http.StatusBadRequest, "bad_request", "Can not update a deleting zone")
	case zone["type"] == "PRIMARY" && (zone["email"] == nil || len(zone.strs("masters")) > 0):
		return badRequest("A primary zone needs 'email', and takes no 'masters'")
	case zone["type"] == "SECONDARY" && len(zone.strs("masters")) == 0:
		return badRequest(d.wording.missing, "masters")
	case strings.Count(zone.str("name"), ".") < 2:
		return refuse(http.StatusBadRequest, "invalid_zone_name", "More than one label is required")
	}
	for _, other := range d.zones.rows.all() {
		if other.id() != zone.id() && strings.EqualFold(other.str("name"), zone.str("name")) {
			return clash("duplicate_zone", "Duplicate Zone")
		}
		if other["project_id"] != zone["project_id"] && (isBelow(zone, other) || isBelow(other, zone)) {
			return refuse(http.StatusForbidden, "forbidden", "Unable to create a zone above or below another tenant's zone")
		}
	}
	return nil
}

// publishZone gives a new zone the record sets that Designate manages.
func (d *designate) publishZone(r *request, zone, old object) error {
	d.propagate(d.zones, zone, old)
	if old != nil {
		return nil
	}
	soa := nameServer + " " + strings.Replace(zone.str("email"), "@", ".", 1) + ". 1 3600 600 86400 3600"
	for kind, record := range map[string]string{"SOA": soa, "NS": nameServer} {
		set := zone.pick("name", "project_id").with(object{"zone_id": zone.id(), "type": kind, "records": []string{record}, "_managed": true})
		if _, err := d.recordSets.insert(r, set); err != nil {
			return err
		}
	}
	return nil
}

func checkUnmanaged(set object) error {
	if set.flag("_managed") {
		return refuse(http.StatusBadRequest, "bad_request", "Managed records may not be changed")
	}
	return nil
}

func (d *designate) admitRecordSet(_ *request, set, old, _ object) error {
	zone, is := d.zones.get(set.str("zone_id")), recordChecks[set.str("type")]
	set["zone_name"] = zone["name"]
	switch atApex := set["name"] == zone["name"]; {
	case old.flag("_managed"):
		return checkUnmanaged(old)
	case zone["action"] == "DELETE" || old["action"] == "DELETE":
		return refuse(http.StatusBadRequest, "bad_request", "Can not update a deleting zone or recordset")
	case is == nil:
		return badRequest("'%s' is not a valid record type", set["type"])
	case !atApex && !isBelow(set, zone):
		return refuse(http.StatusBadRequest, "invalid_recordset_location", "RecordSet is not contained within it's parent zone")
	case atApex && set["type"] == "CNAME":
		return refuse(http.StatusBadRequest, "invalid_recordset_location", "CNAME recordsets may not be created at the zone apex")
	}
	for _, record := range set.strs("records") {
		if _, err := is(record); err != nil {
			return badRequest("Provided object does not match schema: %v", err)
		}
	}
	for _, other := range d.recordSets.where("name", set.str("name")) {
		switch {
		case other.id() == set.id() || other["zone_id"] != zone.id():
		case other["type"] == set["type"]:
			return clash("duplicate_recordset", "Duplicate RecordSet")
		case other["type"] == "CNAME" || set["type"] == "CNAME":
			return refuse(http.StatusBadRequest, "invalid_recordset_location", "CNAME recordsets may not share a name with any other records")
		}
	}
	return nil
}
