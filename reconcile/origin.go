package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/state"
)

func belongs(stack *state.Stack, origin string) bool {
	return stack.Origin == "" || stack.Origin == origin
}

func nameTaken(pos diag.Pos, stack *state.Stack, origin string) error {
	return diag.Errorf(pos, "stack %s belongs to %s, and is left alone; give this one another name, or if it is the same stack run: damper state reassign --stack %[1]s --to %[3]s",
		stack.Name, stack.Origin, origin)
}

// foreign is the result for a stack of another repository. Nothing of it is stored, since the status is the owner's too.
func foreign(checkout *Checkout, stack *state.Stack) *Result {
	declared := checkout.stack(stack.Name)
	if declared == nil {
		return nil // it was reassigned just now
	}
	return &Result{Stack: stack.Name, Condition: state.InvalidTemplate, Err: nameTaken(declared.Pos, stack, checkout.Origin), foreign: true}
}

// takenNames reports the stacks of a checkout whose names belong to other repositories.
func (r *Reconciler) takenNames(ctx context.Context, checkout *Checkout) error {
	recorded, _ := r.Store.Stacks(ctx) // a state that fails does so in the passes too
	var faults diag.List
	for _, stack := range recorded {
		if belongs(stack, checkout.Origin) {
			continue
		}
		if result := foreign(checkout, stack); result != nil {
			faults.Add(result.Err)
		}
	}
	return faults.Err()
}

// notOurs is an error that carries the stack.
type notOurs struct{ *state.Stack }

func (e notOurs) Error() string { return fmt.Sprintf("stack %s belongs to %s", e.Name, e.Origin) }

// owns keeps a daemon from taking over, or pruning, the stack of another repository.
func (r *Reconciler) owns(ctx context.Context, name, origin string) error {
	stack, err := r.Store.Stack(ctx, name)
	switch {
	case errors.Is(err, state.ErrNoStack):
		return nil
	case err == nil && !belongs(stack, origin):
		return notOurs{stack}
	}
	return err
}

// borrow lets a person apply a daemon's stack from a clone, which is known by having it in the same damper.yaml.
// The stack stays with the daemon's repository.
func (r *Reconciler) borrow(ctx context.Context, desired *Desired) error {
	err := r.owns(ctx, desired.Name, desired.Origin)
	other, isOthers := errors.AsType[notOurs](err)
	if !isOthers {
		return err
	}
	followed, err := r.Store.Sources(ctx)
	switch {
	case err != nil || !slices.ContainsFunc(followed, func(s *state.SourceStatus) bool { return s.Origin == other.Origin }):
		return err
	case other.Manifest != desired.Pos.File:
		return nameTaken(desired.Pos, other.Stack, desired.Origin)
	}
	desired.Origin = other.Origin
	return nil
}

// Reassign gives a stack to another repository. Until that one declares it, it is repaired and not pruned.
func (r *Reconciler) Reassign(ctx context.Context, name, origin string) error {
	lease, err := r.Store.Acquire(ctx, name, func() { r.emit(Event{Stack: name, Stage: Locked}) })
	if err != nil {
		return err
	}
	defer lease.Release()
	stack, err := r.Store.Stack(ctx, name)
	if err != nil || stack.Origin == origin {
		return err
	}
	stack.Origin, stack.Arriving = origin, true
	defer r.Store.Notify(ctx, state.FetchWanted, "")
	defer r.Store.Notify(ctx, state.PassWanted, "")
	return lease.SaveStack(ctx, stack)
}
