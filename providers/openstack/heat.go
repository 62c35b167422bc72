package openstack

import (
	"context"
	"net/http"
	"net/url"

	"github.com/google/uuid"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// Heat reads and retires the stacks of a cloud's orchestration service. Only importing needs it.
type Heat struct{ s *session }

// Heat logs in to a cloud, as Open does.
func (p *Provider) Heat(ctx context.Context, cloud string) (*Heat, error) {
	opened, err := p.Open(ctx, cloud)
	if err != nil {
		return nil, err
	}
	return &Heat{opened.(*session)}, nil
}

func stackRequest(method string, stack graph.Identity, rest ...string) request {
	return request{service: heat, method: method, path: append([]string{"stacks", stack.Name, stack.ID}, rest...)}
}

// Find returns the project's top-level stack with a name or ID, or ErrGone. It lists, because asking
// for a name is answered with a redirect, which behind a proxy may lead the token to plain HTTP.
func (h *Heat) Find(ctx context.Context, nameOrID string) (graph.Identity, error) {
	filter := "name"
	if uuid.Validate(nameOrID) == nil {
		filter = "id"
	}
	found, err := h.s.call(ctx, request{service: heat, method: http.MethodGet, path: []string{"stacks"}, query: url.Values{filter: {nameOrID}}})
	if err != nil {
		return graph.Identity{}, err
	}
	for _, stack := range found.Get("stacks").Items() {
		if !stack.Has("project") || stack.Get("project").Text() == h.s.project.ID { // an administrator sees every project's
			return graph.Identity{Name: stack.Get("stack_name").Text(), ID: stack.Get("id").Text()}, nil
		}
	}
	return graph.Identity{}, gonef("Heat has no stack %q in %s", nameOrID, h.s.Scope())
}

// Status returns how a stack's latest action stands, such as UPDATE_FAILED, and why.
func (h *Heat) Status(ctx context.Context, stack graph.Identity) (status, reason string, err error) {
	r := stackRequest(http.MethodGet, stack)
	r.query = url.Values{"resolve_outputs": {"false"}}
	shown, err := h.s.call(ctx, r)
	if statusOf(err) == http.StatusNotFound {
		err = gonef("Heat has no stack %s", stack.Name)
	}
	return shown.Get("stack").Get("stack_status").Text(), oneLine(shown.Get("stack").Get("stack_status_reason").Text()), err
}

// Get returns a part of a stack: template, environment, files, resources, or a path below the last.
func (h *Heat) Get(ctx context.Context, stack graph.Identity, part ...string) (value.Value, error) {
	return h.s.call(ctx, stackRequest(http.MethodGet, stack, part...))
}

// Attributes returns a resource's attributes, with the named ones among them.
func (h *Heat) Attributes(ctx context.Context, stack graph.Identity, resource string, names ...string) (value.Value, error) {
	r := stackRequest(http.MethodGet, stack, "resources", resource)
	r.query = url.Values{"with_attr": names}
	shown, err := h.s.call(ctx, r)
	return shown.Get("resource").Get("attributes"), err
}

// DeploymentOutputs returns what a software deployment's server has answered.
func (h *Heat) DeploymentOutputs(ctx context.Context, id string) (value.Value, error) {
	shown, err := h.s.call(ctx, request{service: heat, method: http.MethodGet, path: []string{"software_deployments", id}})
	return shown.Get("software_deployment").Get("output_values"), err
}

// Config returns a software config's text or map.
func (h *Heat) Config(ctx context.Context, id string) (value.Value, error) {
	shown, err := h.s.call(ctx, request{service: heat, method: http.MethodGet, path: []string{"software_configs", id}})
	return shown.Get("software_config").Get("config"), err
}

// LastProperties returns a resource's properties as its latest event has them, or null if its events have been purged.
func (h *Heat) LastProperties(ctx context.Context, stack graph.Identity, resource string) (value.Value, error) {
	r := stackRequest(http.MethodGet, stack, "resources", resource, "events")
	r.query = url.Values{"sort_dir": {"desc"}, "limit": {"1"}}
	listed, err := h.s.call(ctx, r)
	latest := listed.Get("events").Index(0).Get("id").Text()
	if statusOf(err) == http.StatusNotFound || err == nil && latest == "" {
		return value.Null, nil
	} else if err != nil {
		return value.Null, err
	}
	shown, err := h.Get(ctx, stack, "resources", resource, "events", latest)
	return shown.Get("event").Get("resource_properties"), err
}

// Update starts an update to a template. The stack keeps its files and parameters, and environment is added to its own.
func (h *Heat) Update(ctx context.Context, stack graph.Identity, template, environment value.Value) error {
	// To converge would undo what has changed since Heat built it, and a rollback is one more update.
	body := map[string]any{"template": template, "environment": environment, "converge": false, "disable_rollback": true}
	_, err := h.s.call(ctx, stackRequest(http.MethodPatch, stack).with(body))
	return err
}

// Delete starts the deletion of a stack, and of all in it that is not retained.
func (h *Heat) Delete(ctx context.Context, stack graph.Identity) error {
	_, err := h.s.call(ctx, stackRequest(http.MethodDelete, stack))
	return err
}
