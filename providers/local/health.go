package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// healthKind is replaced with each new guest. Its old record stays as long as the old guest does, so a revert waits for nothing.
var healthKind = &providers.Kind{
	Type:       "Damper::Health",
	Doc:        "Waits for a member of a rolling update to signal again once its guest is replaced or rebuilt. The compiler adds one for each wait condition of a member.",
	OwnTimeout: true,
	Fields: []providers.Field{
		{Name: "handle", Required: true, Doc: "The handle of the wait condition."},
		{Name: "timeout", Type: providers.Number, Cost: providers.Free, Doc: "Its timeout."},
		{Name: "count", Type: providers.Integer, Default: 1, Cost: providers.Free, Doc: "Its count."},
		{Name: providers.BootsField, Type: providers.List, Internal: true, Unordered: true, Doc: "When each guest that has the handle first booted."},
	},
	Attributes: []providers.Attribute{{Name: "healthy", Doc: "True."}},
}

type health struct {
	recorded
	hub *guest.Hub
}

func (health) Create(_ context.Context, want providers.Instance) (providers.Receipt, error) {
	result := receipt(want)
	result.Private = startNow(nil)
	return result, nil
}

func (d health) Read(ctx context.Context, have providers.Instance, _ providers.Freshness) (providers.Object, error) {
	healthy, boots := ready(map[string]any{"healthy": true}), bootTimes(have.Properties)
	switch {
	case have.Deleting:
		return providers.Object{}, providers.ErrGone
	case have.Attributes.Has("healthy") || len(boots) == 0:
		return healthy, nil
	}
	handle, err := d.hub.Resolve(ctx, have.Properties.Get("handle"))
	if errors.Is(err, providers.ErrGone) {
		return providers.Object{Status: providers.Failed, Note: "its handle is gone"}, nil
	}
	if err != nil {
		return providers.Object{}, err
	}
	// Signals do not say who sent them. So the newest guest owes its share, the newest two theirs, and so on.
	for i, boot := range boots {
		if boot.IsZero() {
			break
		}
		status, note := guest.VerdictSince(handle, boot, int(have.Properties.Get("count").Int())*(i+1)/len(boots))
		if timeout := have.Properties.Get("timeout"); status == providers.Busy && passed(timeout.Float(), started(have)) {
			status, note = providers.Failed, fmt.Sprintf("timed out after %s seconds: %s", timeout, note)
		}
		if status != providers.Ready {
			return providers.Object{Status: status, Note: note}, nil
		}
	}
	return healthy, nil
}

// bootTimes returns the newest first. A guest that Damper has not made has the zero time.
func bootTimes(properties value.Value) []time.Time {
	var times []time.Time
	for _, boot := range properties.Get(providers.BootsField).Items() {
		at, _ := time.Parse(time.RFC3339Nano, boot.Text()) // the planner wrote it
		times = append(times, at)
	}
	slices.SortFunc(times, func(a, b time.Time) int { return b.Compare(a) })
	return times
}
