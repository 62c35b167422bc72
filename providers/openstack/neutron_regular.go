package openstack

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"net/url"
	"slices"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// regular drives a Neutron collection whose objects are posted, put and deleted whole, and carry
// the mark in their description. A kind with exceptions sets the options, or embeds it.
type regular struct {
	s    *session
	c    collection
	kind *providers.Kind

	// keys holds Neutron's name for a field, where wireKey is wrong. "" keeps it off the wire.
	keys map[string]string
	// resets holds what to send when a Computed field stops being set. Others stay as they are.
	resets map[string]any
	// amend has the last word on the body of a write. live is null for a create.
	amend func(ctx context.Context, body, want, live value.Value) (value.Value, error)
}

// regularKind returns a kind whose driver is a regular one, as adapt changes it.
func regularKind(c collection, k providers.Kind, adapt func(regular) providers.Driver) *kind {
	k.Attributes = append(slices.Clip(k.Attributes), neutronShowAttribute)
	k.Collection = c.name
	return &kind{Kind: k, driver: func(s *session) providers.Driver { return adapt(regular{s: s, c: c, kind: &k}) }}
}

// wired yields each field that is a key of Neutron's object, unless value_specs sets that key.
func (d regular) wired(properties value.Value) iter.Seq2[string, *providers.Field] {
	return func(yield func(string, *providers.Field) bool) {
		for i := range d.kind.Fields {
			field := &d.kind.Fields[i]
			key, renamed := d.keys[field.Name]
			if !renamed {
				key = wireKey(field)
			}
			skip := key == "" || key == "value_specs" || field.Unsupported != "" || properties.Get("value_specs").Has(key)
			if !skip && !yield(key, field) {
				return
			}
		}
	}
}

func (d regular) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	body := want.Properties.Get("value_specs")
	for key, field := range d.wired(want.Properties) {
		if v := want.Properties.Get(field.Name); !v.IsNull() {
			body = body.With(key, toWire(field, v))
		}
	}
	tags := body.Get("tags")
	body = body.Without("tags").With("description", value.String(markedDescription(text(body.Get("description")), want.Mark)))
	body, err := d.amended(ctx, body, want.Properties, value.Null)
	if err != nil {
		return providers.Receipt{}, refused(err)
	}
	made, err := d.s.create(ctx, d.c, body)
	receipt := providers.Receipt{ID: d.c.idOf(made)}
	if err != nil || tags.IsEmpty() {
		return receipt, err
	}
	return receipt, d.setTags(ctx, receipt.ID, tags)
}

func (d regular) amended(ctx context.Context, body, want, live value.Value) (value.Value, error) {
	if d.amend == nil {
		return body, nil
	}
	return d.amend(ctx, body, want, live)
}

func (d regular) setTags(ctx context.Context, id string, tags value.Value) error {
	_, err := d.s.call(ctx, d.c.request(http.MethodPut, id, "tags").with(map[string]any{"tags": distinct(texts(tags))}))
	return err
}

func (d regular) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	return d.s.findDescribed(ctx, d.c, want.Mark, url.Values{"fields": {"id", "description"}})
}

func (d regular) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	live, err := d.s.read(ctx, d.c, have.ID, fresh)
	if err != nil {
		return providers.Object{}, err
	}
	return d.observe(have, live), nil
}

func (d regular) observe(have providers.Instance, live value.Value) providers.Object {
	description, mark := splitDescription(live.Get("description").Text())
	if wanted, _ := wantedDescription(have.Properties); description == fitDescription(wanted) {
		description = wanted
	}
	live = live.With("description", value.String(description))

	var properties, attributes []value.Entry
	for key, field := range d.wired(have.Properties) {
		if live.Has(key) {
			properties = append(properties, value.Entry{Key: field.Name, Value: fromWire(field, live.Get(key))})
		}
	}
	if specs := have.Properties.Get("value_specs"); !specs.IsEmpty() {
		properties = append(properties, value.Entry{Key: "value_specs", Value: liveSpecs(specs, live)})
	}
	for _, attribute := range d.kind.Attributes {
		attributes = append(attributes, value.Entry{Key: attribute.Name, Value: live.Get(attribute.Name)})
	}
	object := providers.Object{
		Properties: value.Map(properties...),
		Attributes: value.Map(attributes...).With("show", live),
		Mark:       mark,
		Unmarked:   have.Mark != "" && mark != have.Mark,
	}
	switch status := live.Get("status").Text(); status {
	case "BUILD", "ALLOCATING":
		object.Status, object.Note = providers.Busy, status
	case "ERROR":
		object.Status, object.Note = providers.Failed, "Neutron gives its status as ERROR"
	}
	return object
}

func wantedDescription(properties value.Value) (description string, set bool) {
	specs := properties.Get("value_specs")
	return cmp.Or(text(specs.Get("description")), text(properties.Get("description"))), specs.Has("description") || properties.Has("description")
}

// liveSpecs returns value_specs as the object has them. A key that Neutron does not show counts as met.
func liveSpecs(specs, live value.Value) value.Value {
	for _, spec := range specs.Entries() {
		if live.Has(spec.Key) && !fulfils(spec.Value, live.Get(spec.Key)) {
			specs = specs.With(spec.Key, live.Get(spec.Key))
		}
	}
	return specs
}

func (d regular) Update(ctx context.Context, have, want providers.Instance, changed []string) (providers.Receipt, error) {
	live, err := d.s.get(ctx, d.c, have.ID)
	if err != nil {
		return providers.Receipt{}, err
	}
	return providers.Receipt{}, d.change(ctx, have, want, changed, live)
}

func (d regular) change(ctx context.Context, have, want providers.Instance, changed []string, live value.Value) error {
	body := d.changes(have.Properties, want.Properties, changed, live)
	if body.Has("description") || slices.Contains(changed, providers.MarkField) {
		description, set := wantedDescription(want.Properties)
		if !set && !body.Has("description") {
			description, _ = splitDescription(live.Get("description").Text())
		}
		body = body.With("description", value.String(markedDescription(description, have.Mark)))
	}
	tags, retag := body.Entry("tags")
	body, err := d.amended(ctx, body.Without("tags"), want.Properties, live)
	if err == nil && body.Len() > 0 {
		err = d.s.update(ctx, d.c, have.ID, body)
	}
	if err == nil && retag {
		err = d.setTags(ctx, have.ID, tags.Value)
	}
	return err
}

// changes returns what to put. It leaves out the value_specs that are met, since some cannot be put.
func (d regular) changes(had, want value.Value, changed []string, live value.Value) value.Value {
	body := value.Map()
	for key, field := range d.wired(want) {
		if !slices.Contains(changed, field.Name) {
			continue
		}
		reset, resets := d.resets[field.Name]
		switch v := want.Get(field.Name); {
		case !v.IsNull():
			body = body.With(key, toWire(field, v))
		case resets:
			body = body.With(key, value.Of(reset))
		case !field.Computed:
			body = body.With(key, blankOnWire(field))
		}
	}
	if !slices.Contains(changed, "value_specs") {
		return body
	}
	for _, spec := range want.Get("value_specs").Entries() {
		known := had.Get("value_specs").Get(spec.Key)
		if live.Has(spec.Key) {
			known = live.Get(spec.Key)
		}
		if !fulfils(spec.Value, known.Reveal()) {
			body = body.With(spec.Key, spec.Value)
		}
	}
	return body
}

func (d regular) Delete(ctx context.Context, have providers.Instance) error {
	return d.s.remove(ctx, d.c, have.ID)
}
