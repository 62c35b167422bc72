package reconcile

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/reconcile/plan"
	"github.com/damperhq/damper/source"
)

// saveStack writes only what has changed, like all in this file: an idle pass writes nothing.
func (p *pass) saveStack(ctx context.Context) error {
	if hash(p.stack) == p.saved {
		return nil
	}
	p.saved = hash(p.stack)
	return p.lease.SaveStack(ctx, p.stack)
}

// accept makes the source, which has passed its checks, the last good one.
func (p *pass) accept(ctx context.Context) error {
	d, stack := p.desired, p.stack
	stack.Scopes = p.cloud.scopes()
	if d.removal {
		stack.Applied = ""
		return p.saveStack(ctx)
	}
	if !p.repairing {
		if previous := p.good.declaration; d.fingerprint() != previous.fingerprint() || p.good.Rejected != nil {
			p.good = history{declaration: d.declaration, Fallback: &previous}
			if err := p.lease.SaveSource(ctx, &p.good); err != nil {
				return err
			}
		}
		stack.Mode, stack.AllowDestructive = string(d.Mode), d.AllowDestructive
		stack.Origin, stack.Arriving = d.Origin, false
	}
	if !p.applied {
		stack.Applied = ""
	}
	stack.Manifest, stack.Cloud, stack.Region, stack.Accepted = d.Pos.File, d.Inputs.Cloud, d.Inputs.Region, p.digest
	// It uses the stacks that it used to until it has been built without them.
	stack.DependsOn = slices.Compact(slices.Sorted(slices.Values(slices.Concat(stack.DependsOn, d.DependsOn))))
	if err := p.saveStack(ctx); err != nil || d.Mode == source.Observe {
		return err
	}
	return p.storeMoves(ctx)
}

// reject undoes accept, for a source that turned out to be denied or faulty once some of it was built.
func (p *pass) reject(ctx context.Context, condition state.Condition, faults error) *Result {
	if p.end(condition, faults); p.applied || p.desired.removal || p.good.Fallback == nil {
		return p.result
	}
	p.good = history{declaration: *p.good.Fallback, Rejected: &rejection{p.desired.fingerprint(), condition, p.result.Problems()}}
	p.stack.Accepted = p.good.digest()
	return p.end(condition, errors.Join(faults, p.lease.SaveSource(ctx, &p.good), p.saveStack(ctx)))
}

func (p *pass) markBuilt(ctx context.Context, outputs value.Value) error {
	if p.desired.removal {
		return nil
	}
	p.stack.Applied, p.stack.Outputs, p.stack.Scopes = p.digest, value.Stored(outputs.WithoutUnknowns()), p.cloud.scopes()
	if len(p.result.Pending) == 0 {
		p.stack.DependsOn = p.desired.DependsOn
	}
	return p.saveStack(ctx)
}

func (p *pass) storedOutputs() value.Value { return value.Value(p.stack.Outputs) }

// announce shows the stack as applying, ahead of its first write.
func (p *pass) announce(ctx context.Context) error {
	if p.repairing || p.announced {
		return nil
	}
	p.announced = true
	return p.updateStatus(ctx, func(status *state.Status, c *chronicle) {
		status.Condition, status.Problems, status.Request, status.Hold = state.Applying, nil, nil, ""
		status.Pending = summarize(p.result.Pending)
		c.begin()
	})
}

// conclude stores how an Apply ended.
func (p *pass) conclude(ctx context.Context) error {
	result, acting := p.result, p.result
	if p.stack == nil {
		return nil
	}
	if result.Condition == state.InSync && p.desired.removal && len(p.records) == 0 {
		return p.remove(ctx)
	}
	if p.saved == "" { // a stack that was refused from the start is still listed, and pruned in its time
		p.stack.Origin, p.stack.Manifest = p.desired.Origin, p.desired.Pos.File
		if err := p.saveStack(ctx); err != nil {
			return err
		}
	}
	problems := result.Problems()
	if result.Repair != nil {
		acting = result.Repair
		problems = append(problems, acting.Problems()...)
	}
	records, err := p.finalRecords(ctx)
	if err := errors.Join(err, p.Store.SweepSuspension(ctx, p.stack.Name)); err != nil {
		return err
	}
	return p.updateStatus(ctx, func(status *state.Status, c *chronicle) {
		status.Condition, status.Problems, status.Pending, status.Request = result.Condition, problems, summarize(acting.Pending), nil
		status.Resources = len(slices.DeleteFunc(records, func(r *state.Record) bool { return r.Type == graph.Barrier || !r.Current() }))
		if p.stack.Applied == p.digest && !result.Refused() {
			status.Applied = p.desired.Revision
		}
		if len(acting.Request) > 0 && !acting.Refused() && p.desired.Mode != source.Observe {
			status.Request = &state.Approval{Plan: acting.PlanID}
		}
		status.Notices = lines(acting.Notices)
		status.Violations = result.standingViolations()
		status.Hold, status.Synced = acting.Hold, max(status.Synced, p.ticket)
		status.Drifted = !acting.Refused() && slices.ContainsFunc(acting.Pending, drifted)
		noteDrift(status, acting)
		c.end(ctx, status)
	})
}

// finalRecords spares an idle pass a second reading of its records, which is a fifth of its work.
func (p *pass) finalRecords(ctx context.Context) ([]*state.Record, error) {
	if p.confirmed && p.result.Repair == nil {
		return slices.Collect(maps.Values(p.records)), nil
	}
	return p.Store.Records(ctx, p.stack.Name)
}

// breakOff keeps in the history what an Apply had done when it was told to stop.
func (p *pass) breakOff(ctx context.Context) error {
	if len(cmp.Or(p.result.Repair, p.result).Made) == 0 {
		return nil
	}
	return p.updateStatus(context.WithoutCancel(ctx), func(status *state.Status, c *chronicle) {
		status.Condition = cmp.Or(status.Condition, state.Applying)
		c.tellMade()
	})
}

func (p *pass) remove(ctx context.Context) error {
	board, err := p.board(ctx)
	if err = errors.Join(err, p.disown(ctx)); err != nil {
		return err
	}
	c := p.newChronicle(board.Detail)
	if c.tellMade(); p.saved != "" {
		c.add(api.Event{Kind: api.Removed, Commit: c.cause(), Message: "the stack is removed"})
	}
	return p.lease.RemoveStack(ctx, c.events...)
}

func noteDrift(status *state.Status, result *Result) {
	if result.Plan == nil || result.Refused() {
		return
	}
	drift := summarize(slices.DeleteFunc(result.Plan.Visible(), func(c *plan.Change) bool { return !c.Drift }))
	// Drift that stays, as it does in a stack that is only observed, is not news.
	if len(drift) > 0 && (len(result.Made) > 0 || status.LastDrift == nil || !slices.Equal(drift, status.LastDrift.Changes)) {
		status.LastDrift = &state.Drift{At: time.Now(), Changes: drift}
	}
}

func (p *pass) updateStatus(ctx context.Context, change func(*state.Status, *chronicle)) error {
	old, err := p.board(ctx)
	if err != nil {
		return err
	}
	status, c := old.Status, p.newChronicle(old.Detail)
	status.Stack, status.Origin, status.Revision = p.stack.Name, cmp.Or(p.stack.Origin, p.desired.Origin), p.desired.Revision
	if change(&status, c); status.Condition != old.Condition {
		status.Since = time.Now()
	}
	if hash(status) == hash(old.Status) && hash(c.Detail) == hash(old.Detail) && len(c.events) == 0 {
		return nil
	}
	return p.lease.Publish(ctx, status, c.Detail, c.events...)
}

// board is empty before the stack's first pass.
func (p *pass) board(ctx context.Context) (*state.Board, error) {
	board, err := p.Store.Board(ctx, p.stack.Name)
	if errors.Is(err, state.ErrNoStack) {
		return &state.Board{}, nil
	}
	return board, err
}

func summarize(changes []*plan.Change) []string {
	var summary []string
	for _, c := range changes {
		line := c.String()
		if c.Destructive {
			line += " (destructive)"
		}
		summary = append(summary, line)
	}
	return summary
}
