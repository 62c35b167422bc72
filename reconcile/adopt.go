package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
	"golang.org/x/sync/errgroup"
)

// Adoption says which existing objects a stack is to take over.
type Adoption struct {
	// Find is asked about each resource that has no object, once the resources that it refers to have theirs.
	// It returns nil for one that is to be built. It is called from one goroutine, maybe twice for an address.
	Find func(want *state.Record) (*Heirloom, error)
	// StackID is the UUID that the stack had, which OS::stack_id gives. Empty keeps the recorded one, or makes one.
	StackID string
	// Memory holds, by address, what barriers would recall had Damper built the stack, such as a group's removed members.
	Memory map[graph.Address]value.Value
	// Seize takes objects whose mark is of a stack that this state does not know.
	Seize bool
	// Preview writes nothing, to the cloud or to the state.
	Preview bool

	command string // that asks for it; empty for the import of a whole stack
	// undoable means that the stack is no worse off if it fails, so it need not stay blocked.
	undoable bool
}

// Heirloom is one existing object.
type Heirloom struct {
	// ID may be empty for a kind that lives only in the state, or that its properties identify, such as a router
	// interface. If the cloud then has no such object, the resource is left to be built.
	ID string
	// Attributes are those that only the former owner knows: value of a RandomString, private_key of a key pair,
	// signals of a handle, data of a wait condition, the outputs of a deployment, current_size of a scaling group.
	Attributes value.Value
	// Name is the generated name that the object has, for a kind that does not show it, such as a server group.
	Name string
}

// Adopted is how an adoption came out. Its Result is the plan that follows.
type Adopted struct {
	*Result
	Objects []Acquisition
	// Strays carry the stack's mark, and match no resource. Only Recover looks for them.
	Strays []providers.Sighting
	// Done means that every object was taken over, or in a preview can be. Result may still hold a denial.
	Done bool
}

// Acquisition is one object that a stack has taken over.
type Acquisition struct {
	Address graph.Address `json:"address"`
	Type    string        `json:"type"`
	ID      string        `json:"id"`
	// Lost says what could not be passed on.
	Lost string `json:"lost,omitempty"`
	// Kept says where a name has come to mean another object than the one that this was built from.
	Kept    []string `json:"kept,omitempty"`
	Caveats []string `json:"caveats,omitempty"`
	// Inferred means that no mark and no ID led to the object, only what the template says of it.
	Inferred bool `json:"inferred,omitempty"`
	// Unverified lists the fields that the template sets and the cloud does not show. They are taken as applied.
	Unverified []string `json:"unverified,omitempty"`
}

// errAdopting blocks a stack until the adoption that was begun is finished.
type errAdopting struct{ command string }

func (e errAdopting) Error() string {
	return cmp.Or(e.command, "damper import heat") + " was interrupted, and Damper would build the rest a second time; run it again"
}

// Adopt records existing objects as the stack's own, and marks them. It changes nothing else about them: where one differs
// from the template, the plan in the result says so. Nothing is written unless all can be taken.
// If it is interrupted, no pass touches the stack until it has been run again.
func (r *Reconciler) Adopt(ctx context.Context, desired *Desired, adoption Adoption) *Adopted {
	if adoption.Preview {
		return r.newAdopter(desired, nil, adoption).run(ctx)
	}
	lease, err := r.Store.Acquire(ctx, desired.Name, func() { r.emit(Event{Stack: desired.Name, Stage: Locked}) })
	if err != nil {
		return &Adopted{Result: &Result{Stack: desired.Name, Condition: state.Failed, Err: err}}
	}
	defer lease.Release()
	ctx, unbind := lease.Bind(ctx)
	defer unbind()
	if preview := r.newAdopter(desired, nil, adoption).run(ctx); !preview.Done {
		return preview
	}
	a := r.newAdopter(desired, lease, adoption)
	adopted := a.run(ctx)
	if !adopted.Done && adoption.undoable && ctx.Err() == nil {
		a.end(state.Failed, errors.Join(adopted.Err, a.undo(ctx)))
	}
	return adopted
}

// adopter is a pass that finds objects where another would create them.
type adopter struct {
	*pass
	Adoption
	interrupted bool // an earlier adoption was
	owners      owners
	absent      map[graph.Address]bool
	acquired    map[graph.Address]*acquiring
}

func (r *Reconciler) newAdopter(desired *Desired, lease *state.Lease, adoption Adoption) *adopter {
	named := *desired
	named.assumedID = cmp.Or(adoption.StackID, desired.assumedID)
	return &adopter{
		pass: r.newPass(&named, lease, Options{}), Adoption: adoption,
		absent: map[graph.Address]bool{}, acquired: map[graph.Address]*acquiring{},
	}
}

func (a *adopter) run(ctx context.Context) *Adopted {
	if condition, err := a.begin(ctx); err != nil {
		return &Adopted{Result: a.end(condition, err)}
	}
	err := a.walk(ctx)
	if err == nil {
		err = a.lookAgain(ctx)
	}
	adopted := &Adopted{Result: a.result}
	for _, address := range slices.Sorted(maps.Keys(a.acquired)) {
		adopted.Objects = append(adopted.Objects, a.acquired[address].Acquisition)
	}
	if err == nil {
		err = a.finish(ctx)
	}
	if adopted.Done = err == nil; err != nil {
		a.end(state.Failed, err)
	}
	return adopted
}

func (a *adopter) begin(ctx context.Context) (state.Condition, error) {
	if err := a.load(ctx); err != nil {
		return state.Failed, err
	}
	if condition, err := a.refusal(); err != nil && !errors.Is(err, errAdopting{a.command}) {
		return condition, err
	}
	if a.desired.faults != nil || a.desired.removal {
		return state.InvalidTemplate, cmp.Or(a.desired.faults, errors.New("the repository does not declare it"))
	}
	if a.StackID != "" && a.StackID != a.stack.ID {
		if len(a.records) > 0 {
			return state.Failed, fmt.Errorf("the state has another stack named %s, with objects of its own", a.stack.Name)
		}
		a.stack.ID = a.StackID
	}
	var err error
	if a.owners, err = a.loadOwners(ctx); err == nil {
		err = a.prepare(ctx)
	}
	if err == nil {
		err = a.observe(ctx, slices.Collect(maps.Values(a.records)))
	}
	return state.Failed, err
}

// prepare fences the stack off from other passes, and drops what an interrupted adoption left half-done.
func (a *adopter) prepare(ctx context.Context) error {
	d, s := a.desired, a.newStep()
	defer a.absorb(s)
	// The files may be a clone's, so a new stack is left for the first repository that declares it.
	d.Origin, a.interrupted = a.stack.Origin, a.stack.Adopting
	if a.lease != nil {
		if a.stack.Adopting, a.stack.AdoptingBy = true, a.command; a.stack.Accepted == "" {
			a.stack.Manifest, a.stack.Cloud, a.stack.DependsOn = d.Pos.File, d.Inputs.Cloud, d.DependsOn
			a.stack.Region = d.Inputs.Region
		}
		if err := a.saveStack(ctx); err != nil {
			return err
		}
	}
	memory := maps.Clone(a.Memory)
	for _, record := range a.records {
		if delete(memory, record.Address); record.Phase == state.Adopting {
			if err := s.drop(ctx, record); err != nil {
				return err
			}
		}
	}
	for address, properties := range memory {
		mark := providers.NewMark(a.stack.Identity, address)
		barrier := &state.Record{Mark: mark, Address: address, Type: graph.Barrier, ID: string(mark), Phase: state.Settled, Adopted: true, Properties: properties}
		if err := s.put(ctx, barrier); err != nil {
			return err
		}
	}
	return nil
}

// undo forgets an object that could not be marked, and lifts the fence.
func (a *adopter) undo(ctx context.Context) error {
	if a.stack == nil || a.stack.AdoptingBy != a.command {
		return nil
	}
	for _, record := range a.records {
		if record.Phase == state.Adopting {
			if err := a.lease.Forget(ctx, record.Mark); err != nil {
				return err
			}
		}
	}
	a.stack.Adopting, a.stack.AdoptingBy = false, ""
	return a.saveStack(ctx)
}

// newStep stores even for a stack that is only observed, since adoption is asked for by name.
func (a *adopter) newStep() *step {
	s := a.pass.newStep(nil)
	s.lease = a.lease
	return s
}

// walk adopts in rounds, since each object tells what those that refer to it should be.
func (a *adopter) walk(ctx context.Context) error {
	for {
		current, err := a.planAsAdopted()
		if err = errors.Join(err, a.cloud.err(), ctx.Err()); err != nil {
			return err
		}
		if stored, err := a.storeDerived(ctx, current, plan.Create); err != nil {
			return err
		} else if stored {
			continue
		}
		took, err := a.round(ctx, current)
		if err != nil {
			return err
		}
		if !took {
			_, err = a.storeDerived(ctx, current, plan.Update, plan.Note)
			return err
		}
	}
}

// planAsAdopted takes each object as being what its record says, or a difference in one would hide its attributes from the next.
func (a *adopter) planAsAdopted() (*plan.Plan, error) {
	observed, accepted := a.observed, a.accepted
	defer func() { a.observed, a.accepted = observed, accepted }()
	a.observed, a.accepted = maps.Clone(observed), true // an image may well be gone since the build
	for mark, seen := range observed {
		if record := a.records[mark]; record != nil && record.Phase == state.Settled && !seen.Gone && seen.Err == nil {
			a.observed[mark] = plan.Observation{Object: providers.Object{ID: seen.ID, Attributes: seen.Attributes}}
		}
	}
	return a.plan()
}

// storeDerived records what needs no call and follows from the adopted objects: barriers, values, and the edges between them.
func (a *adopter) storeDerived(ctx context.Context, current *plan.Plan, actions ...plan.Action) (stored bool, err error) {
	var records []*state.Record
	for _, c := range current.Changes {
		ours := c.Have == nil || c.Have.Adopted
		if c.RecordOnly && slices.Contains(actions, c.Action) && ours && c.Supersedes == nil && c.Err == nil && c.Want.Properties.IsKnown() {
			c.Want.Adopted = true
			records = append(records, c.Want)
		}
	}
	if len(records) == 0 {
		return false, nil
	}
	s := a.newStep()
	defer a.absorb(s)
	return true, s.put(ctx, records...)
}

// round adopts all whose properties are known. Failing that it adopts one that refers to something missing,
// since a server whose port has vanished must still not be built twice.
func (a *adopter) round(ctx context.Context, current *plan.Plan) (took bool, err error) {
	written := map[graph.Address]value.Value{}
	for _, node := range current.Nodes {
		written[node.Address] = node.Properties
	}
	var whole, partial []*acquiring
	for _, c := range current.Changes {
		if c.Action != plan.Create || c.RecordOnly || c.Want == nil || a.absent[c.Address] || a.acquired[c.Address] != nil {
			continue
		}
		candidate := &acquiring{change: c, given: current.Facts.Written[c.Address], written: written[c.Address]}
		if c.Want.Properties.IsKnown() {
			whole = append(whole, candidate)
		} else {
			partial = append(partial, candidate)
		}
	}
	if took, err = a.take(ctx, whole); took || err != nil {
		return took, err
	}
	for _, candidate := range partial {
		if took, err = a.take(ctx, []*acquiring{candidate}); took || err != nil {
			break
		}
	}
	return took, err
}

func (a *adopter) take(ctx context.Context, candidates []*acquiring) (took bool, err error) {
	var faults diag.List
	var workers errgroup.Group
	workers.SetLimit(maxReaders)
	for _, candidate := range candidates {
		c := candidate.change
		candidate.step = a.newStep()
		candidate.heirloom, candidate.err = a.Find(c.Want)
		if candidate.err == nil && candidate.heirloom != nil && (candidate.heirloom.ID != "" || c.Want.Properties.IsKnown()) {
			workers.Go(func() error { candidate.err = a.acquire(ctx, candidate); return nil })
		}
	}
	_ = workers.Wait() // each candidate has its own error
	for _, candidate := range candidates {
		c := candidate.change
		a.absorb(candidate.step)
		faults.AddAt(c.Pos, string(c.Address), scrub(candidate.err, c.Want))
		if candidate.record == nil {
			a.absent[c.Address] = c.Want.Properties.IsKnown()
		} else if candidate.err == nil {
			faults.AddAt(c.Pos, string(c.Address), a.checkUnique(candidate))
			a.acquired[c.Address], took = candidate, true
		}
	}
	return took, faults.Err()
}

// finish plans as the next pass will, and lifts the fence.
func (a *adopter) finish(ctx context.Context) error {
	next, faults := a.plan()
	a.result.Warnings, a.result.Notices = next.Warnings(), next.Notices()
	a.judge(ctx, next)
	a.show(next)
	a.result.built = true
	switch faults = errors.Join(faults, next.Faults()); {
	case faults != nil:
		a.end(state.InvalidTemplate, faults)
	case a.denied():
		a.end(state.Denied, nil)
	case len(a.result.Pending) > 0:
		a.end(state.OutOfSync, nil)
	default:
		a.end(state.InSync, nil)
	}
	if a.lease == nil {
		return nil
	}
	a.stack.Adopting, a.stack.AdoptingBy, a.stack.Scopes = false, "", a.cloud.scopes()
	if a.result.Condition == state.InSync {
		if err := errors.Join(a.accept(ctx), a.markBuilt(ctx, a.result.Outputs)); err != nil {
			return err
		}
	} else if a.storedOutputs().IsNull() && a.result.Outputs.IsKnown() {
		a.stack.Outputs = value.Stored(a.result.Outputs) // for the stacks that use them
	}
	if err := a.saveStack(ctx); err != nil {
		return err
	}
	a.result.Request = nil // an approval is for a plan that a pass has made
	return a.conclude(ctx)
}
