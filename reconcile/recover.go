package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
)

// NoObject says in Recovery.Objects that a resource has none, and is to be built.
const NoObject = "none"

const recoverCommand = "damper recover"

// Recovery steers Recover, where the marks do not tell all.
type Recovery struct {
	// StackID chooses among stacks of the same name.
	StackID string
	// Objects gives the ID at an address, or NoObject.
	Objects map[graph.Address]string
	// Values gives back generated secrets: the value of a RandomString, the private key of a key pair.
	Values map[graph.Address]value.Value
	// Vouched says that the stack was built, which nothing can show if none of its resources is in a cloud.
	Vouched bool
	Preview bool
}

// Recover adopts the objects that carry the marks of a stack, and those that they imply.
// It refuses wherever the next pass might otherwise build an object a second time.
func (r *Reconciler) Recover(ctx context.Context, desired *Desired, recovery Recovery) *Adopted {
	probe := r.newAdopter(desired, nil, Adoption{command: recoverCommand})
	if condition, err := probe.begin(ctx); err != nil {
		return &Adopted{Result: probe.end(condition, err)}
	}
	s := &salvage{Recovery: recovery, probe: probe, survey: newSurvey(probe.cloud.connection), memory: map[graph.Address]value.Value{}, sizes: map[graph.Address]int{}}
	first, faults := probe.planAsAdopted()
	if faults != nil {
		return &Adopted{Result: probe.end(state.InvalidTemplate, faults)}
	}
	if needed, err := s.identify(ctx, first); err != nil {
		return &Adopted{Result: probe.end(state.Failed, err)}
	} else if !needed {
		built, err := r.asBuilt(ctx, desired.Name)
		built.Err = err
		return &Adopted{Result: built, Done: err == nil}
	}

	adoption := Adoption{StackID: s.stack.ID, Memory: s.memory, Preview: true, command: recoverCommand}
	adoption.Find = func(want *state.Record) (*Heirloom, error) { return s.find(ctx, want) }
	adopted := r.Adopt(ctx, desired, adoption)
	for adopted.Done && s.measureGroups(adopted.Plan) {
		adopted = r.Adopt(ctx, desired, adoption)
	}
	if !adopted.Done {
		return adopted
	}
	strays := s.strays(adopted.Objects)
	if err := s.doubts(adopted, strays); err != nil {
		return &Adopted{Result: probe.end(state.Failed, err)}
	}
	if adoption.Preview = recovery.Preview; !recovery.Preview {
		adopted = r.Adopt(ctx, desired, adoption)
	}
	adopted.Strays = strays
	return adopted
}

// salvage matches the marks in the cloud with the addresses of one stack.
type salvage struct {
	Recovery
	probe  *adopter
	survey *survey
	stack  graph.Identity // its ID is empty if no mark tells it
	memory map[graph.Address]value.Value
	sizes  map[graph.Address]int // of scaling groups, by their start
}

// identify learns the stack's ID, and whether there is anything to recover.
func (s *salvage) identify(ctx context.Context, first *plan.Plan) (needed bool, err error) {
	p := s.probe
	marked, err := s.survey.marked(ctx, p.stack.Name, first.Changes)
	if err != nil {
		return false, err
	}
	counts := map[string]int{}
	for _, seen := range marked {
		if seen.Mark.Whole() {
			counts[seen.Mark.StackID()]++
		}
	}
	s.stack = graph.Identity{Name: p.stack.Name, ID: s.StackID}
	switch ids := slices.Sorted(maps.Keys(counts)); {
	case s.StackID != "" && len(ids) > 0 && counts[s.StackID] == 0:
		return false, fmt.Errorf("no mark has the stack ID %s; they have %s", s.StackID, strings.Join(ids, ", "))
	case s.StackID != "":
	case len(p.records) > 0 || p.interrupted:
		s.stack.ID = p.stack.ID
	case len(ids) > 1:
		for i, id := range ids {
			example := marked[slices.IndexFunc(marked, func(seen providers.Sighting) bool { return seen.Mark.StackID() == id })]
			ids[i] = fmt.Sprintf("%s, with %d objects such as %s", id, counts[id], describeSighting(example))
		}
		return false, fmt.Errorf("the marks are of %d stacks of this name; choose one with --stack-id: %s", len(ids), strings.Join(ids, "; "))
	case len(ids) == 1:
		s.stack.ID = ids[0]
	}
	unprovable := s.Vouched && len(p.records) == 0 && !s.survey.reachedCloud()
	return p.interrupted || unprovable || len(s.Objects) > 0 || slices.ContainsFunc(marked, s.isLost), nil
}

// isLost reports whether an object is the stack's, and the state does not know it.
func (s *salvage) isLost(seen providers.Sighting) bool {
	recorded := func(o owner) bool { return o.record.Phase != state.Adopting }
	return seen.Mark.Of(s.stack) && !slices.ContainsFunc(s.probe.owners.byID[seen.ID], recorded)
}

// hashes returns what the marks of an address may hold, since a move leaves them as they were.
func (s *salvage) hashes(address graph.Address) []string {
	hashes := []string{providers.AddressHash(address)}
	for from, to := range s.probe.desired.Moved {
		if address.Within(graph.Address(to)) {
			hashes = append(hashes, providers.AddressHash(graph.Address(from+strings.TrimPrefix(string(address), to))))
		}
	}
	return hashes
}

func (s *salvage) find(ctx context.Context, want *state.Record) (*Heirloom, error) {
	kind, err := s.probe.Catalog.Kind(want.Type)
	if err != nil {
		return nil, err
	}
	heirloom := &Heirloom{ID: s.Objects[want.Address]}
	if size, ok := s.sizes[want.Address]; ok {
		heirloom.Attributes = value.Null.With("current_size", value.Int(size))
	}
	if given, ok := s.Values[want.Address]; ok {
		if heirloom.Attributes, err = Generated(kind, given); err != nil {
			return nil, err
		}
	}
	sightings, err := s.survey.around(ctx, kind, want.Properties)
	switch {
	case err != nil || heirloom.ID == NoObject:
		return nil, err
	case heirloom.ID != "":
		return heirloom, nil
	}
	hashes, spoken := s.hashes(want.Address), slices.Collect(maps.Values(s.Objects))
	var candidates []string
	whole := false
	for _, seen := range sightings {
		if s.isLost(seen) && slices.Contains(hashes, seen.Mark.Address()) && !slices.Contains(spoken, seen.ID) {
			candidates, whole, heirloom.ID = append(candidates, describeSighting(seen)), whole || seen.Mark.Whole(), seen.ID
		}
	}
	if len(candidates) > 1 && whole {
		return nil, fmt.Errorf("several objects carry its mark: %s; choose one with --object '%s=ID'", strings.Join(candidates, ", "), want.Address)
	} else if len(candidates) > 1 {
		heirloom.ID = "" // its name will tell
	}
	return heirloom, nil
}

// Generated returns the attributes of an Heirloom whose generated secret is known.
func Generated(kind *providers.Kind, secret value.Value) (value.Value, error) {
	for _, name := range []string{"value", "private_key"} {
		if attribute, _ := kind.Attribute(name); attribute.Secret {
			return value.Null.With(name, secret.Secret()), nil
		}
	}
	return value.Null, fmt.Errorf("it is given a value, but %s generates none", kind.Type)
}

// mostMembers bounds the search for the members of a scaling group, whose numbers grow each time that it does.
const mostMembers = 20000

// measureGroups learns from the marks which members a scaling group has, which only the state knew. It reports whether that is news.
func (s *salvage) measureGroups(current *plan.Plan) (news bool) {
	marked := map[string]bool{}
	for _, seen := range s.survey.all() {
		marked[seen.Mark.Address()] = marked[seen.Mark.Address()] || s.isLost(seen)
	}
	for _, node := range current.Nodes {
		group, opens := strings.CutSuffix(string(node.Address), "/")
		if _, known := s.sizes[node.Address]; !opens || known {
			continue
		}
		first, end := membersOf(group, current.Nodes, marked)
		if s.sizes[node.Address] = end - first; end > first {
			s.memory[graph.Address(group).Roster()], news = value.Of(map[string]any{"first": first, "end": end}), true
		} else {
			delete(s.sizes, node.Address)
		}
	}
	return news
}

// membersOf returns the range of the members that have a marked object, by the shape of any one member among nodes.
func membersOf(group string, nodes []*graph.Node, marked map[string]bool) (first, end int) {
	parts := map[string]bool{}
	for _, node := range nodes {
		if rest, ok := strings.CutPrefix(string(node.Address), group+"["); ok {
			_, part, _ := strings.Cut(rest, "]")
			parts[part] = true
		}
	}
	first = mostMembers
	for n := range mostMembers {
		for part := range parts {
			if marked[providers.AddressHash(graph.Address(group+"["+strconv.Itoa(n)+"]"+part))] {
				first, end = min(first, n), n+1
			}
		}
	}
	return first, end
}

// strays returns the stack's objects that no resource has taken.
func (s *salvage) strays(taken []Acquisition) []providers.Sighting {
	return slices.DeleteFunc(s.survey.all(), func(seen providers.Sighting) bool {
		return !s.isLost(seen) || slices.ContainsFunc(taken, func(a Acquisition) bool { return a.ID == seen.ID })
	})
}

// doubts finds the resources that would be built although they may have an object, and the hints that had no effect.
func (s *salvage) doubts(adopted *Adopted, strays []providers.Sighting) error {
	var faults diag.List
	settled := map[graph.Address]bool{}
	for _, object := range adopted.Objects {
		settled[object.Address] = true
	}
	for _, c := range adopted.Pending {
		if c.Action != plan.Create || c.RecordOnly {
			continue
		}
		if s.Objects[c.Address] == NoObject {
			settled[c.Address] = true
			continue
		}
		advice := fmt.Sprintf("pass --object '%s=ID', or --object '%[1]s=%s' to have it built", c.Address, NoObject)
		if lookalikes := s.survey.among(c.Kind, strays); len(lookalikes) > 0 {
			faults.Addf(c.Pos, "%s: no object has its mark, but it may be %s under an earlier address; %s", c.Address, describeSighting(lookalikes[0]), advice)
		} else if s.stack.ID == "" {
			faults.Addf(c.Pos, "%s: no mark tells the stack's ID, from which its name may follow; %s", c.Address, advice)
		}
	}
	faults.Add(s.costOfStandIns(adopted))
	for _, address := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(s.Objects)), maps.Keys(s.Values)))) {
		if !settled[address] {
			faults.Add(cmp.Or(adopted.Plan.Declares(address), errors.New("there is nothing to recover at "+string(address))))
		}
	}
	return faults.Err()
}

// costOfStandIns finds the objects that the next pass would destroy, or make again under another name, for want of a generated secret.
func (s *salvage) costOfStandIns(adopted *Adopted) error {
	var faults diag.List
	at := slices.IndexFunc(adopted.Objects, func(object Acquisition) bool {
		kind, err := s.probe.Catalog.Kind(object.Type)
		if err == nil {
			_, err = Generated(kind, value.Null)
		}
		return err == nil && object.Lost != ""
	})
	for _, c := range adopted.Pending {
		renamed := c.Action == plan.Create && c.Want != nil && c.Want.Properties.Get("name").HasSecret() && s.Objects[c.Address] != NoObject
		destroyed := c.Destructive && slices.ContainsFunc(c.Fields, func(d plan.Difference) bool { return d.New.HasSecret() })
		if at >= 0 && (renamed || destroyed) {
			faults.Addf(c.Pos, "%s: a lost value would have it built again; pass --value '%s=FILE', or --object '%[2]s=%s' to generate it anew and accept that",
				c.Address, adopted.Objects[at].Address, NoObject)
		}
	}
	return faults.Err()
}
