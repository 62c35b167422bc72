// Package openstack builds Heat's OS::Neutron, OS::Nova, OS::Cinder and other resource types
// by calling the services themselves.
package openstack

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/permit"
	"github.com/damperhq/damper/providers"
)

// Options configure a Provider.
type Options struct {
	// Guests serves the endpoints that servers poll. It may be nil.
	Guests *guest.Hub
	// ConfigFile is the clouds.yaml to read, in place of the usual search.
	ConfigFile string
	// Limits says which clouds may be opened.
	Limits permit.Limits
	// Pace bounds the requests to each service.
	Pace Pace

	network http.RoundTripper // stands in for the real one, in tests on a fake clock
}

// Provider offers the OpenStack kinds, and keeps one session for each cloud.
type Provider struct {
	options Options
	kinds   []*kind

	logins   singleflight.Group
	sessions sync.Map // cloud and region to *session
	lasting  lastingErrors
}

// kind is a resource type with the way to drive it.
type kind struct {
	providers.Kind
	driver func(*session) providers.Driver
}

// New returns a provider. It reads nothing and calls nothing until a cloud is opened.
func New(options Options) *Provider {
	return &Provider{options: options, kinds: slices.Concat(networkKinds(), computeKinds())}
}

// Name is "openstack".
func (p *Provider) Name() string { return "openstack" }

// Traces implements providers.Tracer.
func (p *Provider) Traces() {}

// Kinds lists the resource types.
func (p *Provider) Kinds() []*providers.Kind {
	kinds := make([]*providers.Kind, len(p.kinds))
	for i, k := range p.kinds {
		kinds[i] = &k.Kind
	}
	return kinds
}

// Collections lists what templates can refer to by name.
func (p *Provider) Collections() []providers.Collection {
	names := []providers.Collection{ownRegion}
	for _, c := range searchable() {
		names = append(names, c.name)
	}
	return names
}

// Open logs in to a cloud, or returns the session that it has.
// It reads the configuration every time, so rotated credentials need no restart.
func (p *Provider) Open(ctx context.Context, cloud string) (providers.Session, error) {
	return p.OpenRegion(ctx, cloud, "")
}

// OpenRegion implements providers.Regional.
func (p *Provider) OpenRegion(ctx context.Context, cloud, region string) (providers.Session, error) {
	cloud = cmp.Or(cloud, os.Getenv("OS_CLOUD"))
	if err := p.options.Limits.Cloud(cloud); err != nil {
		return nil, err
	}
	key := cloud + "\x00" + region
	opened, err := together(ctx, &p.logins, key, func() (any, error) {
		config, err := loadConfig(p.options.ConfigFile, cloud)
		if err != nil {
			return nil, err
		}
		config.endpoint.Region = cmp.Or(region, config.endpoint.Region)
		if known, ok := p.sessions.Load(key); ok && known.(*session).config.equal(config) {
			return known, nil
		}
		// Other stacks wait for this login, so it outlives its first caller.
		s, err := p.login(context.WithoutCancel(ctx), config)
		if err != nil {
			return nil, err
		}
		p.sessions.Store(key, s)
		return s, nil
	})
	if err != nil {
		return nil, err
	}
	return opened.(*session), nil
}
