package local

import (
	"cmp"
	"context"
	"errors"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// These objects live only in the state, so adopting one makes it anew, as finished, from what its former owner knew.

// adopted returns an object that keeps its former ID, which other objects may hold.
func adopted(want providers.Instance, attributes, private value.Value) providers.Found {
	return providers.Found{Object: providers.Object{ID: cmp.Or(want.ID, receipt(want).ID), Attributes: attributes}, Private: private}
}

// Adopt leaves no notes, so any wait is long over.
func (recorded) Adopt(_ context.Context, want providers.Instance, former value.Value) (providers.Found, error) {
	return adopted(want, former, value.Null), nil
}

func (testResource) Adopt(_ context.Context, want providers.Instance, _ value.Value) (providers.Found, error) {
	return adopted(want, value.Null.With("output", want.Properties.Get("value")), value.Null), nil
}

const (
	// substituteNote holds, in the place of a random string's plain notes, a value that stands in for a lost one.
	substituteNote    = "substitute"
	substituteWarning = "its value stands in for one that was lost, and what was built before still has the old one; change salt to give all a new one"
)

func (d randomString) Adopt(ctx context.Context, want providers.Instance, former value.Value) (providers.Found, error) {
	want.ID = "" // Heat's may be the value itself
	if given := former.Get("value"); !given.IsEmpty() {
		if given.Kind() != value.KindString {
			return providers.Found{}, errors.New("its value must be a string; put it in quotes")
		}
		return adopted(want, value.Null.With("value", given.Secret()), given.Secret()), nil
	}
	substitute, err := d.Reserve(ctx, want)
	found := adopted(want, value.Null.With("value", substitute), value.Null.With(substituteNote, substitute))
	found.Lost = "the generated value: a new one stands in for it, and what was built keeps the old one"
	return found, err
}

const lostURL = "its URL: it gets a new one, which those who have the old one do not know"

func adoptInbox(want providers.Instance, attributes ...string) providers.Found {
	found := adopted(want, value.Map(), value.Null)
	for _, name := range attributes {
		found.Attributes = found.Attributes.With(name, value.String("(a new URL)"))
	}
	found.Lost = lostURL
	return found
}

func (handle) Adopt(_ context.Context, want providers.Instance, _ value.Value) (providers.Found, error) {
	return adoptInbox(want, "curl_cli", "endpoint", "token", "signal"), nil
}

func (d handle) Claim(ctx context.Context, have providers.Instance, former value.Value) (providers.Receipt, error) {
	if _, err := d.Create(ctx, have); err != nil {
		return providers.Receipt{}, err
	}
	return providers.Receipt{}, d.hub.InheritSignals(ctx, have.Mark, former.Get("signals"))
}

func (cfnHandle) Adopt(_ context.Context, want providers.Instance, _ value.Value) (providers.Found, error) {
	return adoptInbox(want, "url"), nil
}

func (d cfnHandle) Claim(ctx context.Context, have providers.Instance, former value.Value) (providers.Receipt, error) {
	if _, err := d.Create(ctx, have); err != nil {
		return providers.Receipt{}, err
	}
	return providers.Receipt{}, d.hub.InheritSignals(ctx, have.Mark, former.Get("signals"))
}

// finishedNote holds the data of a wait condition that ended under its former owner.
const finishedNote = "finished"

func (d condition) Adopt(_ context.Context, want providers.Instance, former value.Value) (providers.Found, error) {
	data := firstOf(former.Get(d.data), value.String("{}"))
	found := adopted(want, value.Null.With(d.data, data), value.Null.With(finishedNote, data))
	if !former.Has(d.data) {
		found.Lost = "the signals: it counts as met, and its data is empty"
	}
	return found, nil
}

func (deployment) Adopt(_ context.Context, want providers.Instance, former value.Value) (providers.Found, error) {
	found := adopted(want, deploymentOutputs(want, former), value.Null)
	if former.IsNull() {
		found.Lost = "the outputs: it counts as done, and they are null"
	}
	return found, nil
}

func deploymentOutputs(deployment providers.Instance, former value.Value) value.Value {
	if !deployment.Properties.HasSecret() {
		return former
	}
	outputs := former.Transform(value.Value.Secret) // they may echo it
	if former.Has(guest.StatusCode) {
		outputs = outputs.With(guest.StatusCode, former.Get(guest.StatusCode))
	}
	return outputs
}

func (d deployment) Claim(ctx context.Context, have providers.Instance, former value.Value) (providers.Receipt, error) {
	return providers.Receipt{}, d.hub.Change(ctx, have.Mark, state.DeploymentRole, func(inbox *state.Inbox) error {
		inbox.Outputs = value.Stored(deploymentOutputs(have, former))
		return nil
	})
}

// formerSize is what a group was, had its template not changed since.
func formerSize(group providers.Instance, former value.Value) value.Value {
	if !former.Has("current_size") {
		return value.Null
	}
	return value.Of(map[string]any{"current_size": former.Get("current_size"), "desired_capacity": group.Properties.Get("desired_capacity")})
}

func (scalingGroup) Adopt(_ context.Context, want providers.Instance, former value.Value) (providers.Found, error) {
	size := nextSize(want.Properties, formerSize(want, former))
	return adopted(want, formerSize(want, value.Null.With("current_size", size)), value.Null), nil
}

func (d scalingGroup) Claim(ctx context.Context, have providers.Instance, former value.Value) (providers.Receipt, error) {
	if err := d.apply(ctx, have.Mark, have.Properties); err != nil {
		return providers.Receipt{}, err
	}
	return providers.Receipt{}, d.hub.Change(ctx, have.Mark, state.GroupRole, func(inbox *state.Inbox) error {
		inbox.Group.Size = nextSize(have.Properties, formerSize(have, former)).Int()
		return nil
	})
}

func (scalingPolicy) Adopt(_ context.Context, want providers.Instance, _ value.Value) (providers.Found, error) {
	return adoptInbox(want, "signal_url", "alarm_url"), nil
}

func (d scalingPolicy) Claim(ctx context.Context, have providers.Instance, _ value.Value) (providers.Receipt, error) {
	return d.Create(ctx, have)
}
