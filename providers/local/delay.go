package local

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/damperhq/damper/providers"
)

var delayKind = &providers.Kind{
	Type:       "OS::Heat::Delay",
	Doc:        "Holds up what depends on it.",
	OwnTimeout: true,
	Fields: []providers.Field{
		{Name: "min_wait", Type: providers.Number, Default: 0, Clean: notNegative, Cost: providers.Update, Doc: "Seconds to wait."},
		{Name: "max_jitter", Type: providers.Number, Default: 0, Clean: notNegative, Cost: providers.Update, Doc: "The most that is added at random."},
		{Name: "jitter_multiplier", Type: providers.Number, Default: 1.0, Clean: notNegative, Cost: providers.Update, Doc: "Seconds in a unit of jitter."},
		{
			Name: "actions", Type: providers.List, Default: []string{actionCreate}, Unordered: true, Cost: providers.Update, Doc: "When to wait.",
			Item: &providers.Field{Allowed: []string{actionCreate, actionDelete, "SUSPEND", "RESUME"}},
		},
	},
}

type delay struct{ recorded }

func (delay) Create(_ context.Context, want providers.Instance) (providers.Receipt, error) {
	luck := rand.Float64()
	result := receipt(want)
	result.Private = startNow(map[string]any{"luck": luck, "seconds": delayOf(want, actionCreate, luck)})
	return result, nil
}

func (delay) Read(_ context.Context, have providers.Instance, _ providers.Freshness) (providers.Object, error) {
	seconds, since := have.Private.Get("seconds").Float(), started(have)
	if have.Deleting {
		seconds, since = delayOf(have, actionDelete, have.Private.Get("luck").Float()), have.Since
	}
	switch {
	case !passed(seconds, since):
		return providers.Object{Status: providers.Busy, Note: fmt.Sprintf("waiting %.0f seconds", seconds)}, nil
	case have.Deleting:
		return providers.Object{}, providers.ErrGone
	}
	return providers.Object{}, nil
}

// delayOf returns the seconds that an action takes. luck is the share of the jitter, from 0 to 1.
func delayOf(instance providers.Instance, action string, luck float64) float64 {
	p := instance.Properties
	if !contains(p.Get("actions"), action) {
		return 0
	}
	return p.Get("min_wait").Float() + luck*p.Get("max_jitter").Float()*p.Get("jitter_multiplier").Float()
}
