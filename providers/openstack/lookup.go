package openstack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// nameMemory lets the stacks of one pass share a listing to find names in. A miss is never taken from it.
const nameMemory = time.Second

var projects = collection{name: providers.Projects, noun: "project", service: keystone, path: []string{"projects"}, one: "project", many: "projects"}

// ownRegion holds only the session's region, for templates that name one.
const ownRegion providers.Collection = "keystone.own_region"

func searchable() []collection {
	return slices.Concat([]collection{projects}, networkCollections(), computeCollections())
}

func (s *session) Lookup(ctx context.Context, name providers.Collection, nameOrID string) (string, error) {
	switch {
	case name == providers.Projects:
		return s.lookupProject(ctx, nameOrID)
	case name == ownRegion && nameOrID == s.region:
		return s.region, nil
	case name == ownRegion:
		return "", fmt.Errorf("the stack is built in region %s, and cannot reach into %q", s.region, nameOrID)
	}
	for _, c := range searchable() {
		if c.name == name {
			return s.lookup(ctx, c, nameOrID)
		}
	}
	return "", fmt.Errorf("cannot search %s", name)
}

// lookup returns the one ID that a name or ID stands for.
func (s *session) lookup(ctx context.Context, c collection, nameOrID string) (string, error) {
	// Listings leave out some objects that can be used, such as hidden images.
	if uuid.Validate(nameOrID) == nil {
		if object, err := s.get(ctx, c, nameOrID); !errors.Is(err, providers.ErrGone) {
			return c.idOf(object), err
		}
	}
	asked := time.Now()
	if id, err := s.search(ctx, c, nameOrID, asked.Add(-nameMemory)); err == nil {
		return id, nil
	}
	return s.search(ctx, c, nameOrID, asked)
}

func (s *session) search(ctx context.Context, c collection, nameOrID string, since time.Time) (string, error) {
	l, err := s.feedOf(c, nil).whole(ctx, since)
	if err != nil {
		return "", err
	}
	if len(l.pick(ctx, selector{c.idField(), nameOrID})) > 0 {
		return nameOrID, nil
	}
	var all, own []string
	for _, object := range l.pick(ctx, selector{"name", nameOrID}) {
		all = append(all, c.idOf(object))
		if c.ownFirst && s.owns(c, object) {
			own = append(own, c.idOf(object))
		}
	}
	switch {
	case len(own) == 1:
		return own[0], nil
	case len(all) == 1:
		return all[0], nil
	case len(all) == 0:
		return "", gonef("the cloud has no %s %q%s", c.noun, nameOrID, diag.Suggest(nameOrID, slices.Sorted(maps.Keys(l.index("name")))))
	}
	slices.Sort(all)
	return "", fmt.Errorf("the %s name %q is used %d times; give an ID, such as %s", c.noun, nameOrID, len(all), strings.Join(all[:2], " or "))
}

func (s *session) owns(c collection, object value.Value) bool {
	return object.Get(c.projectKey).Text() == s.project.ID
}

func (s *session) lookupProject(ctx context.Context, nameOrID string) (string, error) {
	if nameOrID == "" || nameOrID == s.project.ID || nameOrID == s.project.Name {
		return s.project.ID, nil
	}
	id, err := s.lookup(ctx, projects, nameOrID)
	// Only administrators can see other projects, but anyone may name one by its ID.
	if statusOf(err) == http.StatusForbidden && uuid.Validate(nameOrID) == nil {
		return nameOrID, nil
	}
	return id, err
}
