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
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
	"github.com/damperhq/damper/source"
	"github.com/google/uuid"
)

// pass takes one stack from where it is towards one source.
type pass struct {
	*Reconciler
	Options
	desired *Desired
	digest  string
	lease   *state.Lease // nil if the pass only looks
	offline bool
	// foresees means that the changes of an offline plan are worth judging: they are those from a base.
	foresees bool
	// repairing means that desired is the last good source, which stands in for a refused one.
	repairing bool
	announced bool
	// confirmed means that the first look found nothing to do.
	confirmed bool

	stack    *state.Stack
	saved    string // the hash of stack as it is stored
	good     history
	consent  consent
	applied  bool // desired had been built in full when the pass began
	accepted bool // desired had passed its checks when the pass began
	cloud    *answers
	records  map[providers.Mark]*state.Record
	moves    map[providers.Mark]move // those not stored yet
	observed map[providers.Mark]plan.Observation
	result   *Result
}

func (r *Reconciler) newPass(desired *Desired, lease *state.Lease, options Options) *pass {
	digest := desired.digest()
	return &pass{
		Reconciler: r, Options: options, desired: desired, digest: digest, lease: lease,
		records:  map[providers.Mark]*state.Record{},
		observed: map[providers.Mark]plan.Observation{},
		result:   &Result{Stack: desired.Name, digest: digest, failures: map[string]error{}},
	}
}

// run is the whole of a pass: load, observe, plan, judge, converge.
func (p *pass) run(ctx context.Context) *Result {
	if !p.since.IsZero() {
		p.result.trail = providers.NewTrail()
		ctx = providers.WithTrail(ctx, p.result.trail)
		defer p.endTrail()
	}
	if err := p.load(ctx); err != nil {
		return p.end(state.Failed, err)
	}
	if condition, err := p.refusal(); err != nil {
		return p.end(condition, err)
	}
	first, faults, err := p.look(ctx)
	if err != nil {
		return p.end(state.Failed, err)
	}
	p.result.expanded = first
	p.result.Warnings, p.result.Notices = first.Warnings(), first.Notices()
	p.judge(ctx, first)
	faults = errors.Join(p.desired.faults, faults, p.obstacles(ctx, first), p.strayMoves(first))
	switch {
	case faults != nil:
		return p.end(state.InvalidTemplate, errors.Join(faults, p.cloud.err()))
	case p.denied() && !p.repairing:
		p.show(first)
		return p.end(state.Denied, nil)
	case p.cloud.err() != nil:
		return p.end(state.Failed, p.cloud.err())
	}
	if condition, err := p.namesakes(ctx, first); err != nil {
		return p.end(condition, err)
	}
	p.show(first)
	if err := p.shortfalls(ctx, first); err != nil {
		return p.end(state.Blocked, err)
	}

	if p.lease == nil {
		return p.report(first)
	}
	if err := errors.Join(p.accept(ctx), p.keepApproval(ctx, first)); err != nil {
		return p.end(state.Failed, err)
	}
	if p.desired.Mode == source.Observe {
		return p.report(first)
	}
	return p.converge(ctx, first)
}

func (p *pass) load(ctx context.Context) error {
	p.stack = &state.Stack{Identity: graph.Identity{Name: p.desired.Name, ID: cmp.Or(p.desired.assumedID, uuid.NewString())}}
	connection := p.connect(p.desired.Inputs)
	connection.pos = p.desired.Pos
	p.cloud = &answers{ctx: ctx, connection: connection, ids: map[[2]string]answer[string]{}, objects: map[[2]string]answer[providers.Object]{}}
	if p.Store == nil || p.offline {
		return nil
	}

	stack, err := p.Store.Stack(ctx, p.desired.Name)
	if errors.Is(err, state.ErrNoStack) {
		return nil
	}
	if err != nil {
		p.stack = nil
		return err
	}
	p.stack, p.saved = stack, hash(stack)
	p.accepted, p.applied = p.digest != "" && stack.Accepted == p.digest, p.digest != "" && stack.Applied == p.digest
	records, err := p.Store.Records(ctx, stack.Name)
	for _, record := range records {
		p.records[record.Mark] = record
	}
	if len(records) > 0 {
		connection.built, p.moves = stack.Scopes, p.findMoves()
	}
	return errors.Join(err, p.Store.Source(ctx, stack.Name, &p.good), p.loadApproval(ctx))
}

// refusal says why the source is not even worth planning.
func (p *pass) refusal() (state.Condition, error) {
	d, rejected := p.desired, p.good.Rejected
	switch {
	case d.faults != nil && d.program == nil:
		return state.InvalidTemplate, d.faults
	case d.blocked != nil && d.faults == nil && !p.offline:
		return state.Blocked, d.blocked
	case p.stack.Adopting && !d.removal:
		return state.Blocked, errAdopting{p.stack.AdoptingBy}
	case p.Repair && !p.repairing && !p.Audit && rejected != nil && rejected.Fingerprint == d.fingerprint():
		var problems diag.List
		for _, problem := range rejected.Problems {
			problems.Add(errors.New(problem))
		}
		return rejected.Condition, problems.Err()
	}
	return "", nil
}

func (p *pass) plan() (*plan.Plan, error) {
	made, err := p.makePlan()
	if err == nil && p.weighApproval(made) {
		return p.makePlan()
	}
	return made, err
}

func (p *pass) makePlan() (*plan.Plan, error) {
	in := plan.Input{
		Catalog: p.Catalog, Stack: p.stack.Identity, Program: p.desired.program,
		Records: p.movedRecords(), Observed: p.observed,
		Applied: p.applied, Accepted: p.accepted, MayBeMapped: p.desired.mayBeMapped,
		AwaitsUpstream: p.desired.awaitsUpstream && p.lease == nil, // by the time it is applied, they have had their turn
		IgnoresDrift:   (&source.Stack{IgnoreDrift: p.desired.IgnoreDrift}).IgnoresDrift,
		Approved:       func(c *plan.Change) bool { return p.desired.AllowDestructive || p.approves(c) },
	}
	if !p.offline {
		in.Cloud, in.Releases = p.cloud, p.cloud.releases
	}
	if stack, ok := p.desired.program.(*veiledStack); ok {
		in.Unchanged = stack.unchanged
	}
	return plan.Make(in)
}

// obstacles finds what would stop a plan half-way, so that it is not begun.
func (p *pass) obstacles(ctx context.Context, first *plan.Plan) error {
	var faults diag.List
	refusals := map[string]bool{} // each is told once, however many changes it stops
	for _, c := range first.Changes {
		if c.Kind == nil || c.Kind.Pure || p.offline {
			continue
		}
		driver, _ := p.cloud.driver(ctx, c.Kind) // the connection remembers a failure
		if admitter, ok := driver.(providers.Admitter); ok && !c.RecordOnly {
			if err := admitter.Admit(cmp.Or(c.Want, c.Have).Properties, c.Removes()); err != nil && !refusals[err.Error()] {
				refusals[err.Error()] = true
				faults.AddAt(c.Pos, string(c.Address), err)
			}
		}
		if c.Want == nil {
			continue
		}
		if p.Deaf && !c.RecordOnly && c.Kind.AwaitsGuest != nil && c.Kind.AwaitsGuest(c.Want.Properties) {
			faults.AddAt(c.Pos, string(c.Address), errors.New("it waits for a guest to call back, so Damper needs an address to listen at: pass --listen"))
		}
		// A source that was accepted once keeps its standing: what can be repaired still is.
		if !p.accepted && (c.Have == nil || p.observed[c.Have.Mark].Err == nil) {
			faults.AddAt(c.Pos, string(c.Address), c.Err)
		}
	}
	return faults.Err()
}

func (p *pass) show(first *plan.Plan) {
	p.result.Plan, p.result.Pending, p.result.Outputs = first, first.Visible(), first.Outputs()
	p.request(first)
}

// report ends a pass that changes nothing.
func (p *pass) report(first *plan.Plan) *Result {
	if p.result.built = p.lease == nil || p.applied; p.lease != nil && !p.result.Outputs.IsKnown() {
		p.result.Outputs = p.storedOutputs() // nothing will make the changes that they wait for
	}
	if err := first.Faults(); err != nil {
		return p.end(state.Failed, err)
	}
	if len(p.result.Pending) > 0 {
		return p.end(state.OutOfSync, nil)
	}
	return p.end(state.InSync, nil)
}

func (p *pass) end(condition state.Condition, err error) *Result {
	p.result.Condition, p.result.Err = condition, diag.Split(err).Err()
	return p.result
}

// sortedRecords gives plans a stable order.
func (p *pass) sortedRecords() []*state.Record {
	return slices.SortedFunc(maps.Values(p.records), func(a, b *state.Record) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Mark, b.Mark))
	})
}

func lines(err error) []string {
	var all []string
	for _, fault := range diag.Split(err) {
		all = append(all, fmt.Sprint(fault))
	}
	return all
}
