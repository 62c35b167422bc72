package heat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/openstack"
)

const (
	retainPolicy = "Retain"
	// begunMark is among the parameter_defaults of each stack whose template a Retirement has changed.
	begunMark    = "damper_retires_this_stack"
	pollInterval = 2 * time.Second
)

// Retirement has Heat forget a stack, and delete none of its objects.
//
// Unless abandon is enabled, only deletion_policy: Retain does that, and only an update can set it.
// An update is not idle: it goes down into nested stacks and puts their own templates back, runs each
// deployment that it touches again, and resizes scaling groups. The steps are ordered around that.
type Retirement struct {
	API   *openstack.Heat
	Stack *Stack
	// Timeout bounds the wait for each step.
	Timeout time.Duration
	// Say hears of each step as it begins.
	Say func(format string, args ...any)
}

// Check fails if a step would change an object, as far as that can be told by reading.
func (t *Retirement) Check(ctx context.Context) error {
	if status := t.Stack.status; strings.HasPrefix(status, "DELETE_") || strings.HasPrefix(status, "SUSPEND_") {
		return fmt.Errorf("stack %s is %s in Heat (%s), and cannot be updated", t.Stack.Name, status, t.Stack.reason)
	}
	for r := range t.Stack.all() {
		if r.typeName != scalingGroupType || r.in == t.Stack {
			continue
		}
		template, err := t.API.Get(ctx, r.in.Identity, "template")
		if err != nil {
			return err
		}
		if template.Get("resources").Get(r.name).Get("properties").Has("desired_capacity") {
			return fmt.Errorf("any update of %s would resize %s to its desired_capacity; leave the stack in Heat, or have it abandoned", t.Stack.Name, r.address)
		}
	}
	return nil
}

// Run is safe to repeat. It deletes the stack only once Heat shows that all in it is retained.
func (t *Retirement) Run(ctx context.Context) error {
	if err := t.prepare(ctx); err != nil {
		return fmt.Errorf("%w; nothing was deleted", err)
	}
	t.Say("Deleting the stack %s, which retains all that it holds", t.Stack.Name)
	if err := t.API.Delete(ctx, t.Stack.Identity); err != nil {
		return err
	}
	if err := t.await(ctx, t.Stack, "DELETE_COMPLETE"); !errors.Is(err, providers.ErrGone) {
		return err
	}
	return nil
}

func (t *Retirement) prepare(ctx context.Context) error {
	if err := t.try(ctx); err != nil {
		return err
	}
	for level := []*Stack{t.Stack}; len(level) > 0; level = nestedIn(level) {
		if err := t.retain(ctx, level); err != nil {
			return err
		}
	}
	now, err := Read(ctx, t.API, t.Stack.ID)
	if err != nil {
		return err
	}
	for _, stack := range now.stacks() {
		if _, retained, err := t.inspect(ctx, stack); err != nil || !retained {
			return cmp.Or(err, fmt.Errorf("stack %s was changed meanwhile", stack.Name))
		}
	}
	return nil
}

func nestedIn(stacks []*Stack) (nested []*Stack) {
	for _, stack := range stacks {
		for _, r := range stack.resources {
			if r.nested != nil {
				nested = append(nested, r.nested)
			}
		}
	}
	return nested
}

// retain takes stacks of which none is nested in another, and those above which are retained already.
func (t *Retirement) retain(ctx context.Context, stacks []*Stack) error {
	var updates errgroup.Group
	updates.SetLimit(maxAtOnce)
	for _, stack := range stacks {
		template, retained, err := t.inspect(ctx, stack)
		if err != nil {
			return cmp.Or(updates.Wait(), err)
		}
		if !retained {
			t.Say("Retaining the resources of %s", stack.Name)
			environment := guards(stack, "replace").With(defaultsSection, value.Map().With(begunMark, value.Bool(true)))
			updates.Go(func() error { return t.update(ctx, stack, retaining(stack, template), environment) })
		}
	}
	return updates.Wait()
}

// try updates the stack to what it is, with every change forbidden. The later updates
// must be allowed to touch resources, and this shows that they will find nothing to do.
func (t *Retirement) try(ctx context.Context) error {
	if slices.ContainsFunc(t.Stack.stacks(), func(s *Stack) bool { return s.environment.Get(defaultsSection).Has(begunMark) }) {
		return nil
	}
	template, err := t.API.Get(ctx, t.Stack.Identity, "template")
	if err != nil {
		return err
	}
	for _, r := range t.Stack.resources {
		if r.typeName == scalingGroupType {
			template = redefine(template, r, "properties", func(p value.Value) value.Value { return p.Without("desired_capacity") })
		}
	}
	t.Say("Checking that an update of %s changes no object", t.Stack.Name)
	return t.update(ctx, t.Stack, template, guards(t.Stack, "update", "replace"))
}

// inspect returns a stack's template, and whether deleting the stack would leave the objects of its own resources.
func (t *Retirement) inspect(ctx context.Context, stack *Stack) (template value.Value, retained bool, err error) {
	status, _, err := t.API.Status(ctx, stack.Identity)
	if err == nil {
		template, err = t.API.Get(ctx, stack.Identity, "template")
	}
	exposed := slices.ContainsFunc(stack.resources, func(r *resource) bool {
		return r.nested == nil && template.Get("resources").Get(r.name).Get("deletion_policy").Text() != retainPolicy
	})
	// After a failed update, Heat deletes the resources that it did not reach by the template before.
	return template, !exposed && strings.HasSuffix(status, "_COMPLETE"), err
}

// retaining leaves nested stacks to be deleted, or they would linger unseen, and still own their objects.
func retaining(stack *Stack, template value.Value) value.Value {
	for _, r := range stack.resources {
		if r.nested == nil {
			template = redefine(template, r, "deletion_policy", func(value.Value) value.Value { return value.String(retainPolicy) })
		}
		if isDeployment(r.typeName) { // a component runs whatever the actions say, so the config goes too
			template = redefine(template, r, "properties", func(p value.Value) value.Value { return p.Without("config").With("actions", value.List()) })
		}
	}
	return template
}

func redefine(template value.Value, r *resource, key string, change func(value.Value) value.Value) value.Value {
	resources := template.Get("resources")
	definition := resources.Get(r.name)
	return template.With("resources", resources.With(r.name, definition.With(key, change(definition.Get(key)))))
}

// guards returns an environment that forbids actions on the stack's own objects, and any change to those nested in it.
func guards(stack *Stack, actions ...string) value.Value {
	return value.Map().With("resource_registry", value.Map().With("resources", restrictions(stack, actions...)))
}

// Heat takes a resource's name as a pattern.
var literalPattern = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

func restrictions(stack *Stack, actions ...string) value.Value {
	entries := make([]value.Entry, len(stack.resources))
	for i, r := range stack.resources {
		entries[i] = value.Entry{Key: literalPattern.Replace(r.name), Value: value.Map().With("restricted_actions", value.Strings(actions...))}
		if r.nested != nil {
			entries[i].Value = restrictions(r.nested, "update", "replace").With("restricted_actions", value.Strings("replace"))
		}
	}
	return value.Map(entries...)
}

func (t *Retirement) update(ctx context.Context, stack *Stack, template, environment value.Value) error {
	if err := t.API.Update(ctx, stack.Identity, template, environment); err != nil {
		return fmt.Errorf("update %s: %w", stack.Name, err)
	}
	return t.await(ctx, stack, "UPDATE_COMPLETE")
}

// await relies on Heat to show an action as in progress by the time it has accepted it.
func (t *Retirement) await(ctx context.Context, stack *Stack, goal string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, t.Timeout, fmt.Errorf("stack %s is not %s after %s", stack.Name, goal, t.Timeout))
	defer cancel()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
		switch status, reason, err := t.API.Status(ctx, stack.Identity); {
		case err != nil || status == goal:
			return err
		case !strings.HasSuffix(status, "_IN_PROGRESS"):
			return fmt.Errorf("stack %s is %s: %s", stack.Name, status, reason)
		}
	}
}
