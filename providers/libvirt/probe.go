package libvirt

import (
	"context"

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
	if err != nil {
		return "", l.endpoint.scrub(err, uri)
	}
	return h.identity.String(), nil
}
