package local

import (
	"context"
	"errors"
	"fmt"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// spelling holds the names that differ between Heat's wait condition and CloudFormation's.
type spelling struct{ handle, timeout, count, data string }

var (
	heatSpelling = spelling{"handle", "timeout", "count", "data"}
	cfnSpelling  = spelling{"Handle", "Timeout", "Count", "Data"}

	conditionKind    = heatSpelling.kind("OS::Heat::WaitCondition")
	cfnConditionKind = cfnSpelling.kind("AWS::CloudFormation::WaitCondition")
)

func (s spelling) kind(name string) *providers.Kind {
	return &providers.Kind{
		Type:       name,
		Doc:        "Waits for guests to signal a handle.",
		OwnTimeout: true,
		Fields: []providers.Field{
			{Name: s.handle, Required: true, Doc: "The handle."},
			{Name: s.timeout, Type: providers.Number, Required: true, Clean: between(1, 43200), Doc: "Seconds to wait."},
			{
				Name: s.count, Type: providers.Integer, Default: 1, Clean: between(1, guest.MostSignals), Cost: providers.Update,
				Doc: "How many successes to wait for. A change starts the wait again.",
			},
		},
		Attributes: []providers.Attribute{{Name: s.data, Follows: []string{s.count}, Doc: "JSON text that maps each signal's id to its data."}},
	}
}

// condition keeps nothing but its start. Signals stay with the handle, so early ones count.
type condition struct {
	recorded
	spelling
	hub *guest.Hub
}

func (d condition) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	_, err := resolve(ctx, d.hub, want.Properties.Get(d.handle), "a wait condition handle",
		state.HandleRole, state.CfnHandleRole, state.IdleHandleRole)
	result, err := created(want, err)
	result.Private = startNow(nil)
	return result, err
}

func (condition) Update(_ context.Context, _, _ providers.Instance, _ []string) (providers.Receipt, error) {
	return providers.Receipt{Private: startNow(nil)}, nil
}

func (d condition) Read(ctx context.Context, have providers.Instance, _ providers.Freshness) (providers.Object, error) {
	if have.Deleting {
		return providers.Object{}, providers.ErrGone
	}
	if have.Private.Has(finishedNote) {
		return ready(map[string]any{d.data: have.Private.Get(finishedNote)}), nil
	}
	handle, err := d.hub.Resolve(ctx, have.Properties.Get(d.handle))
	if errors.Is(err, providers.ErrGone) {
		return providers.Object{Status: providers.Failed, Note: "its handle is gone"}, nil
	}
	if err != nil {
		return providers.Object{}, err
	}
	object := providers.Object{Attributes: value.Null.With(d.data, guest.SignalData(handle))}
	object.Status, object.Note = guest.Verdict(handle, started(have), int(have.Properties.Get(d.count).Int()))
	if timeout := have.Properties.Get(d.timeout); object.Status == providers.Busy && passed(timeout.Float(), started(have)) {
		object.Status, object.Note = providers.Failed, fmt.Sprintf("timed out after %s seconds: %s", timeout, object.Note)
	}
	return object, nil
}
