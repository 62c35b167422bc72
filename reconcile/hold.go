package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/damperhq/damper/reconcile/plan"
)

var errHeld = errors.New("the stack's changes are held back")

// hold is the one place where a daemon is kept from changing a stack. It is asked before each
// round of changes, so it also stops a pass half-way. The calls that are under way then finish.
func (p *pass) hold(ctx context.Context, ready []*plan.Change) error {
	if !p.unattended || !slices.ContainsFunc(ready, func(c *plan.Change) bool { return c.Acts() || !c.RecordOnly }) {
		return nil
	}
	suspension, err := p.Store.Suspension(ctx, p.stack.Name)
	switch result := p.result; {
	case err != nil:
		return err
	case suspension != nil:
		result.Hold, result.heldUntil = suspension.String(), suspension.Until
	case p.Hold != nil:
		result.Hold, result.heldUntil = p.Hold(p.stack.Name, p.applied && !slices.ContainsFunc(ready, prunes))
	}
	if p.result.Hold != "" {
		return errHeld
	}
	return nil
}

// prunes tells the deletions that a commit asks for from repairs. They come once its source counts as built.
func prunes(c *plan.Change) bool { return c.Action == plan.Delete && !c.Drift && c.Have.Current() }
