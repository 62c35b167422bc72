package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/source"
)

// abandoned returns the recorded stacks that came from the checkout's repository and are no longer in it.
func (r *Reconciler) abandoned(ctx context.Context, checkout *Checkout) ([]*state.Stack, error) {
	if r.Store == nil {
		return nil, nil
	}
	stacks, err := r.Store.StacksExcept(ctx, func(name string) bool { return checkout.stack(name) != nil })
	return slices.DeleteFunc(stacks, func(s *state.Stack) bool { return s.Origin != checkout.Origin }), err
}

// retire returns the wish to prune an abandoned stack. leaving names the stacks that count as gone.
func (r *Reconciler) retire(ctx context.Context, checkout *Checkout, stack *state.Stack, leaving map[string]bool) *Desired {
	d := &Desired{removal: true, commit: checkout.commit}
	var last declaration
	err := r.Store.Source(ctx, stack.Name, &last)
	d.declaration = declaration{
		Name: stack.Name, Origin: stack.Origin, Revision: checkout.Revision, Inputs: r.whereabouts(stack),
		Mode: source.Mode(stack.Mode), AllowDestructive: stack.AllowDestructive, PolicyDir: last.PolicyDir, Waivers: checkout.waivers(),
	}
	book := checkout.rulebook(ctx, d.PolicyDir)
	d.rules = book.engine
	// A fault may be all that hides the stack, and an error is never an empty desired state.
	d.faults = errors.Join(err, checkout.Err, book.err)
	if !slices.Contains(checkout.Manifests, stack.Manifest) {
		d.caution = stack.Manifest + " is gone"
	}
	users, err := r.Dependants(ctx, stack.Name)
	if users = slices.DeleteFunc(users, func(name string) bool { return leaving[name] }); len(users) > 0 {
		err = fmt.Errorf("it has left the repository, but stack %s still depends on it", users[0])
	}
	if stack.Arriving {
		err = errors.New("it has been reassigned to this repository, which does not declare it yet")
	}
	d.blocked = cmp.Or(err, r.awaitHeir(ctx, checkout, last.Inputs.Template, leaving))
	return d
}

// awaitHeir keeps a commit that renames a stack, and is refused, from taking the old one away all the same.
func (r *Reconciler) awaitHeir(ctx context.Context, checkout *Checkout, template string, planned map[string]bool) error {
	for _, heir := range checkout.Stacks {
		if heir.Template != template || planned[heir.Name] {
			continue
		}
		if recorded, err := r.Store.Stack(ctx, heir.Name); err != nil || recorded.Accepted == "" {
			return fmt.Errorf("it has left the repository, but stack %s, which has its template, has not passed its checks", heir.Name)
		}
	}
	return nil
}

// Dependants names the recorded stacks that use a stack.
func (r *Reconciler) Dependants(ctx context.Context, name string) ([]string, error) {
	stacks, err := r.Store.Stacks(ctx)
	var users []string
	for _, stack := range stacks {
		if slices.Contains(stack.DependsOn, name) {
			users = append(users, stack.Name)
		}
	}
	return users, err
}
