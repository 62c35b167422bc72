package plan

import (
	"errors"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// planner is the graph.World that a program expands into. It decides each resource as it
// arrives, since what later ones can know of it depends on whether it changes.
type planner struct {
	Input
	faults, warnings diag.List

	recorded map[graph.Address][]*state.Record
	ownIDs   map[string]bool

	placed    []*resource
	byAddress map[graph.Address]*resource
	byID      map[string]*resource
	byName    map[string]*resource // by PinKey
	labels    map[string]string    // by ID
}

func newPlanner(in Input) *planner {
	p := &planner{
		Input:     in,
		recorded:  map[graph.Address][]*state.Record{},
		ownIDs:    map[string]bool{},
		byAddress: map[graph.Address]*resource{},
		byID:      map[string]*resource{},
		byName:    map[string]*resource{},
		labels:    map[string]string{},
	}
	for _, record := range in.Records {
		p.recorded[record.Address] = append(p.recorded[record.Address], record)
		if record.ID != "" {
			p.ownIDs[record.ID] = true
		}
	}
	return p
}

func (p *planner) Place(placed *graph.Node) graph.Outcome {
	node := *placed
	r := &resource{node: &node, id: value.Unknown(string(node.Address))}
	p.placed, p.byAddress[node.Address] = append(p.placed, r), r

	var err error
	if r.kind, err = p.Catalog.Kind(node.Type); err != nil {
		if !diag.Split(err)[0].Unsupported && p.MayBeMapped != nil && p.MayBeMapped(&node) {
			err = diag.Unsupportedf(node.TypePos, "type %s is not built in, and takes an environment that maps it", node.Type)
		}
		p.faults.AddAt(node.TypePos, string(node.Address), err)
		r.have, r.change = p.current(node.Address), r.newChange(Create)
		return r
	}
	if current := p.current(node.Address); current != nil && current.Adopted && current.Type == node.Type {
		node.DefaultName = current.DefaultName
	}
	if node.ExternalID.IsNull() {
		p.prepare(r)
		p.noteBoots(r)
		p.decide(r)
	} else {
		p.inspect(r)
	}
	p.publish(r)
	return r
}

// publish lets later resources find r by its ID and by its name.
func (p *planner) publish(r *resource) {
	if r.kind.Derive != nil && !r.want.External {
		var err error
		if r.derived, err = r.kind.Derive(r.want.Properties, r.seen.Attributes); err != nil {
			p.faults.AddAt(r.node.Pos, string(r.node.Address), err)
			r.derived = value.Unknown("")
		}
	}
	if id := r.id.Text(); id != "" && p.byID[id] == nil { // an attachment shares the ID of its volume
		p.byID[id], p.labels[id] = r, string(r.node.Address)
	}
	if r.want.External && r.seen.ID != "" {
		p.byID[r.seen.ID] = r
	}
	if name := r.want.Properties.Get("name"); r.kind.Collection != "" && name.Kind() == value.KindString {
		p.byName[PinKey(r.kind.Collection, name)] = r
	}
}

func (p *planner) current(address graph.Address) *state.Record {
	for _, record := range p.recorded[address] {
		if record.Current() {
			return record
		}
	}
	return nil
}

func (p *planner) Recall(address graph.Address) (id, properties value.Value) {
	record := p.current(address)
	if record == nil || record.ID == "" {
		return value.Null, value.Null
	}
	return value.String(record.ID), record.Properties
}

func (p *planner) Exists(collection string, nameOrID value.Value) error {
	in, text := providers.Collection(collection), nameOrID.Reveal().Text()
	if p.Cloud == nil || p.Accepted || nameOrID.Kind() != value.KindString || p.ownIDs[text] || p.byName[PinKey(in, nameOrID)] != nil {
		return nil
	}
	_, err := p.lookup(in, nameOrID)
	if errors.Is(err, ErrNoAnswer) {
		return nil
	}
	return err
}

func (p *planner) Warn(err error) { p.warnings.Add(err) }

func (p *planner) Project() value.Value {
	if p.Cloud == nil {
		return value.Unknown("")
	}
	id, err := p.Cloud.Lookup(providers.Projects, "")
	if err != nil {
		if !errors.Is(err, ErrNoAnswer) {
			p.faults.Add(err)
		}
		return value.Unknown("")
	}
	return value.String(id)
}
