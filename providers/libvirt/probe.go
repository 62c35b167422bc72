package libvirt

import (
	"context"
	"errors"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// Probe connects to the host of a uri property, or to the default one if that is null, and says who answers.
func (p *Provider) Probe(ctx context.Context, uri value.Value) (string, error) {
	l, err := p.link(uri)
	if err != nil {
		return "", err
	}
	h, err := l.open(ctx, providers.Freshness{})
	if err != nil && uri.HasSecret() {
		err = errors.New(value.Scrub(err.Error(), l.endpoint.parts().Secret()))
	}
	if err != nil {
		return "", err
	}
	return h.identity.String(), nil
}
