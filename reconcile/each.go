package reconcile

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/reconcile/plan"
	"github.com/damperhq/damper/source"
	"golang.org/x/sync/errgroup"
)

// Each calls do for the stacks of a checkout, side by side where none depends on another, and then
// for the recorded stacks that have left it. With only, it keeps to those stacks, and takes
// the others as they were last built.
func (r *Reconciler) Each(ctx context.Context, checkout *Checkout, only []string, do func(*Desired) *Result) ([]*Result, error) {
	abandoned, err := r.abandoned(ctx, checkout)
	if err = errors.Join(err, checkNames(only, checkout, abandoned)); err != nil {
		return nil, err
	}
	skipped := func(name string) bool { return len(only) > 0 && !slices.Contains(only, name) }

	stacks := plan.InOrder(checkout.Stacks, checkout.upstream)
	results := make([]*Result, len(stacks))
	done := map[string]func() *Result{}
	var group errgroup.Group
	var tasks []func() error
	for i, stack := range stacks {
		finished := make(chan struct{})
		done[stack.Name] = func() *Result { <-finished; return results[i] }
		tasks = append(tasks, func() (err error) {
			defer close(finished)
			if skipped(stack.Name) {
				results[i], err = r.asBuilt(ctx, stack.Name)
			} else {
				results[i] = do(r.declare(ctx, checkout, stack, await(stack, done)))
			}
			return err
		})
	}
	if checkout.AllowUnset { // loose templates, by the hundred, with nothing between them to wait for
		group.SetLimit(runtime.GOMAXPROCS(0))
	}
	for _, task := range tasks {
		group.Go(task)
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	results = slices.DeleteFunc(results, func(result *Result) bool { return skipped(result.Stack) })

	// A stack that is merely planned has not let go of anything yet, but it would.
	leaving := map[string]bool{}
	for _, result := range results {
		leaving[result.Stack] = result.built
	}
	for _, stack := range usersFirst(abandoned) {
		if !skipped(stack.Name) {
			result := do(r.retire(ctx, checkout, stack, leaving))
			results, leaving[stack.Name] = append(results, result), result.built && result.Err == nil
		}
	}
	return results, nil
}

// await returns the results of the stacks that stack depends on.
func await(stack *source.Stack, done map[string]func() *Result) map[string]*Result {
	upstream := map[string]*Result{}
	for _, name := range stack.DependsOn {
		if wait := done[name]; wait != nil && stack.Err == nil { // a cycle is among the faults
			upstream[name] = wait()
		}
	}
	return upstream
}

// asBuilt stands in for a stack that is left alone.
func (r *Reconciler) asBuilt(ctx context.Context, name string) (*Result, error) {
	result := &Result{Stack: name}
	if r.Store == nil {
		return result, nil
	}
	stack, err := r.Store.Stack(ctx, name)
	if errors.Is(err, state.ErrNoStack) {
		return result, nil
	}
	if err == nil {
		result.Outputs = value.Value(stack.Outputs)
		result.built = !result.Outputs.IsNull()
	}
	return result, err
}

func checkNames(only []string, checkout *Checkout, abandoned []*state.Stack) error {
	names := checkout.names()
	for _, stack := range abandoned {
		names = append(names, stack.Name)
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return errors.Join(checkout.Err, fmt.Errorf("no damper.yaml declares a stack %q%s", name, diag.Suggest(name, names)))
		}
	}
	return nil
}

// usersFirst orders stacks so that each comes before those that it depends on.
func usersFirst(stacks []*state.Stack) []*state.Stack {
	return plan.InOrder(stacks, func(used *state.Stack) []*state.Stack {
		return slices.DeleteFunc(slices.Clone(stacks), func(other *state.Stack) bool { return !slices.Contains(other.DependsOn, used.Name) })
	})
}
