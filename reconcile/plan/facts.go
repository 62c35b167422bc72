package plan

import (
	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// Facts are what policy needs of an expansion, besides its resources.
type Facts struct {
	Barriers []*graph.Node
	// Written holds properties as the template gave them.
	Written map[graph.Address]value.Value
	// Parameters are those of the template and of its nested ones, where the Program tells of them.
	Parameters []graph.Parameter
	Outputs    []graph.Output
	Faulty     bool
}

// witness gathers facts as a program expands into the planner.
type witness struct {
	*planner
	facts *Facts
	bound map[binding]bool
}

// binding is the same for the members of a group, so that they share their parameters.
type binding struct {
	name          string
	declared, set diag.Pos
}

func newWitness(p *planner, facts *Facts) witness {
	facts.Written = map[graph.Address]value.Value{}
	return witness{p, facts, map[binding]bool{}}
}

func (w witness) Place(node *graph.Node) graph.Outcome {
	if node.Type == graph.Barrier {
		w.facts.Barriers = append(w.facts.Barriers, node)
	} else {
		w.facts.Written[node.Address] = node.Properties
	}
	return w.planner.Place(node)
}

func (w witness) Bound(p graph.Parameter) {
	if key := (binding{p.Name, p.Pos, p.Value.Pos()}); !w.bound[key] {
		w.facts.Parameters, w.bound[key] = append(w.facts.Parameters, p), true
	}
}

func (w witness) Evaluated(o graph.Output) { w.facts.Outputs = append(w.facts.Outputs, o) }

// Recorded counts the resources that the stack has before its changes.
func (p *Plan) Recorded() (count int) {
	for _, record := range p.planner.Records {
		if record.Type != graph.Barrier && record.Current() {
			count++
		}
	}
	return count
}

// Live returns the fields that are not in the cloud as they are wanted, even those whose drift is ignored.
func (p *Plan) Live() map[graph.Address]value.Value {
	live := map[graph.Address]value.Value{}
	for _, r := range p.planner.placed {
		if r.kind == nil || r.have == nil || r.have.Type != r.node.Type || r.have.External {
			continue
		}
		seen := p.planner.Observed[r.have.Mark]
		if seen.isLost() || seen.Err != nil || seen.Status != providers.Ready {
			continue
		}
		for i := range r.kind.Fields {
			field := &r.kind.Fields[i]
			is, wanted, applied := seen.Properties.Get(field.Name), r.want.Properties.Get(field.Name), r.have.Properties.Get(field.Name)
			if seen.Properties.Has(field.Name) && !field.Satisfies(wanted, is) {
				if field.Satisfies(applied, is) {
					is = applied // which has its secret marks
				}
				live[r.node.Address] = live[r.node.Address].With(field.Name, p.named(field, is).Conceal(r.want.Properties, r.have.Properties))
			}
		}
	}
	return live
}

// named puts back the names that IDs were resolved from, as policy sees them in what is wanted.
func (p *Plan) named(field *providers.Field, v value.Value) value.Value {
	return field.Substitute(v, refers, func(_ *providers.Field, id value.Value) value.Value {
		if name, ok := p.Label(id.Text()); ok && p.planner.byID[id.Text()] == nil {
			return value.String(name)
		}
		return id
	})
}
