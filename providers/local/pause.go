package local

import (
	"context"
	"fmt"
	"slices"

	"github.com/damperhq/damper/providers"
)

var pauseKind = &providers.Kind{
	Type:       "Damper::Pause",
	Doc:        "The pause_time of a rolling update, which the compiler puts between a group's batches. Creating it takes no time.",
	OwnTimeout: true,
	Fields: []providers.Field{
		{Name: "seconds", Type: providers.Number, Required: true, Clean: notNegative, Cost: providers.Update, Doc: "How long it waits."},
		{Name: "after", Required: true, Cost: providers.Update, Doc: "A digest of the member before it. A change starts the wait."},
	},
}

type pause struct{ recorded }

func (pause) Update(_ context.Context, _, _ providers.Instance, changed []string) (providers.Receipt, error) {
	if !slices.Contains(changed, "after") {
		return providers.Receipt{}, nil
	}
	return providers.Receipt{Private: startNow(map[string]any{})}, nil
}

func (pause) Read(_ context.Context, have providers.Instance, _ providers.Freshness) (providers.Object, error) {
	switch seconds := have.Properties.Get("seconds").Float(); {
	case have.Deleting:
		return providers.Object{}, providers.ErrGone
	case !passed(seconds, started(have)):
		return providers.Object{Status: providers.Busy, Note: fmt.Sprintf("waiting %.0f seconds", seconds)}, nil
	}
	return providers.Object{}, nil
}
