package plan

import (
	"errors"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// miss is a name that the cloud does not know.
type miss struct {
	key string
	err *diag.Error
}

func embeds(f *providers.Field) bool { return f.Embeds }
func refers(f *providers.Field) bool { return f.Refers != "" }

// PinKey names the entry of a record's Pins that holds the ID for a name.
func PinKey(collection providers.Collection, name value.Value) string {
	return string(collection) + "/" + name.Reveal().Text()
}

// prepare brings a node's properties into the one form that policy and the diff work on.
func (p *planner) prepare(r *resource) {
	node := r.node
	properties, err := r.kind.Normalize(node.Properties, node.Pos)
	p.faults.AddAt(node.Pos, string(node.Address), err)
	node.Properties = r.kind.Substitute(properties, embeds, func(_ *providers.Field, id value.Value) value.Value {
		if other := p.byID[id.Text()]; other != nil && other.kind.Pure && !other.kind.Lenient {
			if other.derived.IsUnknown() {
				return other.derived
			}
			return other.derived.With("id", other.id).At(id.Pos())
		}
		return id
	})
	if r.kind.Prepare == nil || properties.IsUnknown() {
		return
	}
	if properties, err = r.kind.Prepare(node); err != nil {
		p.faults.AddAt(node.Pos, string(node.Address), err)
		return
	}
	node.Properties = properties
}

// bind makes r.want from the node. It carries on from base, if there is one, and
// prefers pins to what the names in the properties stand for today.
func (p *planner) bind(r *resource, base *state.Record, pins map[string]string) {
	node := r.node
	want := state.Record{Mark: providers.NewMark(p.Stack, node.Address), Type: node.Type, DefaultName: node.DefaultName}
	if base != nil {
		want = *base
	}
	want.Address, want.Stack, want.Name, want.OnDelete = node.Address, node.Stack, node.Name, node.OnDelete
	want.Timeout, want.Superseded, want.Released, want.Pins = node.Timeout, false, nil, map[string]string{}
	r.want, r.misses, want.SecretPins = &want, nil, nil

	want.Properties = r.kind.Substitute(node.Properties, refers, func(field *providers.Field, name value.Value) value.Value {
		return p.resolve(r, field.Refers, name, pins).At(name.Pos())
	})
	for _, field := range r.kind.Fields {
		if field.DefaultsToName && !want.Properties.IsUnknown() && want.Properties.Get(field.Name).IsEmpty() {
			want.Properties = want.Properties.With(field.Name, value.String(want.DefaultName))
		}
	}
	if p.Premise != Real {
		want.Properties = want.Properties.Comparable()
	}
	if base != nil && p.Unchanged != nil {
		p.keepSecrets(&want, base)
	}
}

// keepSecrets gives the fields that are Unchanged their applied values.
func (p *planner) keepSecrets(want, applied *state.Record) {
	for _, field := range want.Properties.Entries() {
		if v := field.Value; !v.IsKnown() && v.HasSecret() && applied.Properties.Has(field.Key) && p.Unchanged(want.Address, field.Key, v) {
			want.Properties = want.Properties.With(field.Key, applied.Properties.Get(field.Key))
		}
	}
}

// resolve returns the ID that a name or ID stands for.
func (p *planner) resolve(r *resource, collection providers.Collection, name value.Value, pins map[string]string) value.Value {
	key, text := PinKey(collection, name), name.Reveal().Text()
	if own := p.byName[key]; own != nil && own != r {
		return own.Reference()
	}
	if p.Cloud == nil || text == "" || p.ownIDs[text] && p.byID[text] != nil && p.byID[text].kind.Collection == collection {
		return name
	}
	id, pinned := pins[key]
	if !pinned {
		var err error
		if id, err = p.lookup(collection, name); err != nil {
			if !errors.Is(err, ErrNoAnswer) {
				r.misses = append(r.misses, miss{key, diag.Errorf(name.OrAt(r.node.Pos).Pos(), "%v", err)})
			}
			return value.Unknown("")
		}
	}
	if r.want.Pins[key] = id; name.HasSecret() {
		r.want.SecretPins = append(r.want.SecretPins, key)
	}
	if id == text {
		return name
	}
	p.labels[id] = name.Text()
	return value.String(id)
}

func (p *planner) lookup(collection providers.Collection, name value.Value) (string, error) {
	if p.Catalog.Searcher(collection) == nil {
		return name.Reveal().Text(), nil
	}
	id, err := p.Cloud.Lookup(collection, name.Reveal().Text())
	switch {
	case err == nil || errors.Is(err, ErrNoAnswer):
		return id, err
	case p.AwaitsUpstream && errors.Is(err, providers.ErrGone):
		return "", ErrNoAnswer
	}
	return "", errors.New(value.Scrub(err.Error(), name))
}

// survivingPins drops the pins that an update would write although their objects are gone.
func (p *planner) survivingPins(r *resource, differences []Difference) map[string]string {
	var written []string
	for _, difference := range differences {
		difference.Field.Substitute(difference.New, refers, func(_ *providers.Field, id value.Value) value.Value {
			written = append(written, id.Reveal().Text())
			return id
		})
	}
	pins := map[string]string{}
	for key, id := range r.want.Pins {
		if collection, _, _ := strings.Cut(key, "/"); slices.Contains(written, id) && p.Catalog.Searcher(providers.Collection(collection)) != nil {
			if _, err := p.Cloud.Lookup(providers.Collection(collection), id); errors.Is(err, providers.ErrGone) {
				continue
			}
		}
		pins[key] = id
	}
	return pins
}

// settleNames runs once all is placed: a name that the cloud lacks may belong to a resource further down.
func (p *planner) settleNames() {
	for _, r := range p.placed {
		var faults diag.List
		for _, miss := range r.misses {
			if later := p.byName[miss.key]; later != nil && later != r && later.change != nil {
				r.after = append(r.after, later)
			} else {
				faults.Add(miss.err)
			}
		}
		if err := faults.Err(); err != nil {
			if r.change == nil {
				r.change = r.newChange(Update)
			}
			r.change.Err = err
		}
	}
}
