package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/google/uuid"
)

// recorded is the part of a driver that is the same for every object which is no more than its
// record: there is nothing to find after a crash, and nothing to delete but the record.
type recorded struct{}

func (recorded) Create(_ context.Context, want providers.Instance) (providers.Receipt, error) {
	return receipt(want), nil
}

func (recorded) Find(context.Context, providers.Instance) ([]string, error) { return nil, nil }

func (recorded) Update(_ context.Context, _, _ providers.Instance, _ []string) (providers.Receipt, error) {
	return providers.Receipt{}, nil
}

func (recorded) Delete(context.Context, providers.Instance) error { return nil }

// receipt names a new object after its mark, so that a repeated Create gives the same ID.
func receipt(want providers.Instance) providers.Receipt {
	return providers.Receipt{ID: uuid.NewSHA1(uuid.NameSpaceOID, []byte(want.Mark)).String()}
}

// created ends a Create. One that failed has left nothing that would outlive its record.
func created(want providers.Instance, err error) (providers.Receipt, error) {
	if err != nil {
		return providers.Receipt{}, fmt.Errorf("%w: %w", providers.ErrRefused, err)
	}
	return receipt(want), nil
}

// resolve returns the inbox of the resource that a property refers to, which must have one of roles.
func resolve(ctx context.Context, hub *guest.Hub, reference value.Value, what string, roles ...state.Role) (*state.Inbox, error) {
	inbox, err := hub.Resolve(ctx, reference)
	if errors.Is(err, providers.ErrGone) || err == nil && !slices.Contains(roles, inbox.Role) {
		return nil, fmt.Errorf("%s is not %s that Damper made", reference, what)
	}
	return inbox, err
}

// inboxOf returns the inbox of an object that is gone as soon as it is deleted.
func inboxOf(ctx context.Context, hub *guest.Hub, have providers.Instance) (*state.Inbox, error) {
	if have.Deleting {
		return nil, providers.ErrGone
	}
	return hub.Inbox(ctx, have.Mark)
}

// ready returns an object that has attributes and nothing that could drift.
func ready(attributes map[string]any) providers.Object {
	return providers.Object{Attributes: value.Of(attributes)}
}

// startNow returns private notes that say that a wait has just begun.
func startNow(notes map[string]any) value.Value {
	return value.Of(notes).With("started", value.Int(time.Now().UnixNano()))
}

func started(have providers.Instance) time.Time {
	return time.Unix(0, have.Private.Get("started").Int())
}

func passed(seconds float64, since time.Time) bool { return time.Since(since).Seconds() >= seconds }
