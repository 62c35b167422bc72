// Package heat takes over a stack that Heat built: it turns what Heat holds into files
// for git and objects to adopt, and then has Heat forget the stack without deleting anything.
package heat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/openstack"
	"github.com/damperhq/damper/source/hot"
)

const (
	resourceGroupType = "OS::Heat::ResourceGroup"
	scalingGroupType  = "OS::Heat::AutoScalingGroup"
	embeddedType      = "OS::Heat::Stack"

	// maxAtOnce is few, since Heat loads a whole stack for each question.
	maxAtOnce = 4
)

// Stack is a stack as Heat has it, at the top or nested.
type Stack struct {
	graph.Identity
	status, reason string
	environment    value.Value // with hidden values masked
	resources      []*resource // oldest first
}

type resource struct {
	in       *Stack
	name     string
	address  graph.Address // the one that Damper gives it
	typeName string        // after the registry
	id       string
	status   string
	created  string
	updated  string
	nested   *Stack
}

// ErrNoStack means that the stack itself is not in Heat, as opposed to a part of it.
var ErrNoStack = errors.New("no such stack")

type noStack struct{ error }

func (noStack) Is(target error) bool { return target == ErrNoStack }

// Read returns the stack with a name or ID, and all that is nested in it.
func Read(ctx context.Context, api *openstack.Heat, nameOrID string) (*Stack, error) {
	identity, err := api.Find(ctx, nameOrID)
	if errors.Is(err, providers.ErrGone) {
		return nil, noStack{err}
	} else if err != nil {
		return nil, err
	}
	top := &Stack{Identity: identity}
	if err := top.read(ctx, api); err != nil {
		return nil, err
	}
	top.assignAddresses(nil)
	return top, nil
}

func (s *Stack) read(ctx context.Context, api *openstack.Heat) (err error) {
	if s.status, s.reason, err = api.Status(ctx, s.Identity); err != nil {
		return err
	}
	if strings.HasSuffix(s.status, "_IN_PROGRESS") {
		return fmt.Errorf("stack %s is %s in Heat; wait for that to end", s.Name, s.status)
	}
	if s.environment, err = api.Get(ctx, s.Identity, "environment"); err != nil {
		return err
	}
	listed, err := api.Get(ctx, s.Identity, "resources")
	if err != nil {
		return err
	}
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(maxAtOnce)
	for _, item := range listed.Get("resources").Items() {
		r := &resource{
			in: s, name: item.Get("resource_name").Text(), id: item.Get("physical_resource_id").Text(),
			status: item.Get("resource_status").Text(), created: item.Get("creation_time").Text(), updated: item.Get("updated_time").Text(),
		}
		s.resources = append(s.resources, r)
		readers.Go(func() error { return r.read(ctx, api, item) })
	}
	slices.SortFunc(s.resources, func(a, b *resource) int {
		return cmp.Or(cmp.Compare(a.created, b.created), cmp.Compare(a.name, b.name))
	})
	return readers.Wait()
}

func (r *resource) read(ctx context.Context, api *openstack.Heat, listed value.Value) (err error) {
	if r.typeName, err = hot.ResolveType(r.in.environment.Get("resource_registry"), listed.Get("resource_type").Text(), r.name); err != nil {
		return err
	}
	for _, link := range listed.Get("links").Items() {
		if href, err := url.Parse(link.Get("href").Text()); err == nil && link.Get("rel").Text() == "nested" {
			r.nested = &Stack{Identity: graph.Identity{Name: path.Base(path.Dir(href.Path)), ID: path.Base(href.Path)}}
		}
	}
	if r.nested == nil && r.typeName == embeddedType && r.id != "" { // to Heat it is a stack like any other
		r.nested = &Stack{}
		if r.nested.Identity, err = api.Find(ctx, r.id); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	if r.nested == nil {
		return nil
	}
	return r.nested.read(ctx, api)
}

// assignAddresses takes the resource that the stack is nested in, if any.
func (s *Stack) assignAddresses(parent *resource) {
	for age, r := range s.resources {
		switch {
		case parent == nil:
			r.address = graph.Address(r.name)
		case parent.typeName == scalingGroupType: // Heat's members have random names
			r.address = parent.address + graph.Address("["+strconv.Itoa(age)+"]")
		case slices.Contains(hot.Types(), parent.typeName):
			r.address = parent.address + graph.Address("["+r.name+"]")
		default:
			r.address = parent.address.Start() + graph.Address(r.name)
		}
		if r.nested != nil {
			r.nested.assignAddresses(r)
		}
	}
}

// all yields the resources at every depth, each before those that are nested in it.
func (s *Stack) all() iter.Seq[*resource] {
	return func(yield func(*resource) bool) { s.walk(yield) }
}

func (s *Stack) walk(yield func(*resource) bool) bool {
	for _, r := range s.resources {
		if !yield(r) || r.nested != nil && !r.nested.walk(yield) {
			return false
		}
	}
	return true
}

// stacks returns s and those nested in it, each before its own.
func (s *Stack) stacks() []*Stack {
	stacks := []*Stack{s}
	for r := range s.all() {
		if r.nested != nil {
			stacks = append(stacks, r.nested)
		}
	}
	return stacks
}

// CheckBuilt fails unless Heat has built all that the template says. What the cloud
// does not show, such as user data, is then known to be as the template has it.
func (s *Stack) CheckBuilt() error {
	for _, stack := range s.stacks() {
		switch {
		case stack.status == "SUSPEND_COMPLETE":
			return fmt.Errorf("stack %s is suspended; resume it first", stack.Name)
		case !strings.HasSuffix(stack.status, "_COMPLETE") || stack.status == "DELETE_COMPLETE":
			return fmt.Errorf("stack %s is %s in Heat (%s); bring it to UPDATE_COMPLETE first", stack.Name, stack.status, stack.reason)
		}
	}
	var faults diag.List
	for r := range s.all() {
		if !strings.HasSuffix(r.status, "_COMPLETE") || r.status == "INIT_COMPLETE" || r.status == "DELETE_COMPLETE" {
			faults.Add(fmt.Errorf("%s is %s in Heat; update the stack first", r.address, r.status))
		}
	}
	return faults.Err()
}
