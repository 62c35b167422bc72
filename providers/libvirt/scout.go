package libvirt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// need is something that has to be on a host, by its name.
type need struct {
	kind       *kind
	name, pool value.Value
}

// Scout implements providers.Scout.
func (p *Provider) Scout(ctx context.Context, demands []providers.Demand) error {
	var faults diag.List
	fresh, asked := providers.Freshness{ListedSince: time.Now()}, map[string]bool{}
	for _, demand := range demands {
		uri := demand.To.Get("uri")
		if source := demand.To.Get("source").Get("file"); demand.From.IsNull() && source.Kind() == value.KindString {
			faults.AddAt(source.Pos(), "", p.findImage(source))
		}
		for _, n := range needsOf(demand) {
			key := value.List(uri, value.String(n.kind.Type), n.name, n.pool)
			if !key.IsKnown() || asked[key.Key()] || slices.ContainsFunc(demands, n.mayBeMetBy) {
				continue
			}
			asked[key.Key()] = true
			at := providers.Instance{Properties: value.Map().With("uri", uri)}
			absent, _ := route(ctx, router{p, n.kind}, at, fresh, n.isAbsent) // a host that is out of reach tells nothing
			if absent {
				faults.Addf(n.name.Pos(), "the host has no %s named %s", strings.ToLower(strings.TrimPrefix(n.kind.Type, "Damper::Libvirt::")), n.name.Text())
			}
		}
	}
	return faults.Err()
}

func (p *Provider) findImage(file value.Value) error {
	image, _, err := openWithin(p.options.ImageDirs, text(file))
	if err != nil {
		return fmt.Errorf("open the source: %s", value.Scrub(err.Error(), file))
	}
	return image.Close()
}

func needsOf(demand providers.Demand) (needs []need) {
	for _, nic := range demand.To.Get("interfaces").Items() {
		if nic.Has("network") {
			needs = append(needs, need{kind: networkKind, name: nic.Get("network")})
		}
	}
	pool, backing := demand.To.Get("pool"), demand.To.Get("backing")
	if !pool.IsNull() && demand.From.IsNull() {
		needs = append(needs, need{kind: poolKind, name: pool})
		if !backing.IsNull() && !strings.HasPrefix(text(backing), "/") {
			needs = append(needs, need{kind: volumeKind, name: backing, pool: pool})
		}
	}
	return needs
}

func (n need) mayBeMetBy(demand providers.Demand) bool {
	name := volumeName(demand.To)
	return demand.Kind.Type == n.kind.Type && (!name.IsKnown() || name.Equal(n.name))
}

// isAbsent holds only if the host says that it has no such thing.
func (n need) isAbsent(_ context.Context, h *host, _ providers.Driver) (bool, error) {
	var err error
	switch n.kind {
	case poolKind:
		_, err = h.StoragePoolLookupByName(text(n.name))
	case networkKind:
		_, err = h.NetworkLookupByName(text(n.name))
	default:
		if pool, inactive := h.activePool(text(n.pool)); inactive == nil {
			_, err = h.volumeIn(pool, text(n.name))
		}
	}
	return isMissing(err) || errors.Is(err, providers.ErrGone), err
}
