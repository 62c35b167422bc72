// Package local provides Heat's own types, which live in Damper's state and need no cloud.
package local

import (
	"context"
	"fmt"
	"slices"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/providers"
)

// Provider is its own session, since it connects to nothing.
type Provider struct {
	kinds   []*providers.Kind
	drivers map[string]providers.Driver
}

// New returns the provider. Without a hub it can plan every kind, and apply those that no guest calls.
func New(hub *guest.Hub) *Provider {
	p := &Provider{drivers: map[string]providers.Driver{}}
	add := func(kind *providers.Kind, driver providers.Driver) {
		p.kinds, p.drivers[kind.Type] = append(p.kinds, withShow(*kind)), driver
	}
	for _, pure := range []*providers.Kind{valueKind, noneKind, softwareConfigKind, structuredConfigKind, componentKind, cloudConfigKind, multipartKind} {
		add(pure, nil)
	}
	add(randomStringKind, randomString{})
	add(testResourceKind, testResource{})
	add(delayKind, delay{})
	add(pauseKind, pause{})
	add(healthKind, health{hub: hub})
	add(handleKind, handle{hub: hub})
	add(cfnHandleKind, cfnHandle{hub: hub})
	add(conditionKind, condition{hub: hub, spelling: heatSpelling})
	add(cfnConditionKind, condition{hub: hub, spelling: cfnSpelling})
	add(softwareDeploymentKind, deployment{hub: hub})
	add(structuredDeploymentKind, deployment{hub: hub})
	add(scalingGroupKind, scalingGroup{hub: hub})
	add(scalingPolicyKind, scalingPolicy{hub: hub})
	return p
}

// withShow adds the attribute that every resource has in Heat, unless the kind speaks of it itself.
func withShow(kind providers.Kind) *providers.Kind {
	if _, has := kind.Attribute("show"); !has {
		kind.Attributes = append(slices.Clip(kind.Attributes), providers.Attribute{Name: "show", Doc: "Null, as in Heat."})
	}
	return &kind
}

// Name implements providers.Provider.
func (*Provider) Name() string { return "local" }

// Kinds implements providers.Provider.
func (p *Provider) Kinds() []*providers.Kind { return slices.Clip(p.kinds) }

// Collections implements providers.Provider.
func (*Provider) Collections() []providers.Collection { return nil }

// Open implements providers.Provider.
func (p *Provider) Open(context.Context, string) (providers.Session, error) { return p, nil }

// Scope implements providers.Session.
func (*Provider) Scope() string { return "the state" }

// Driver implements providers.Session.
func (p *Provider) Driver(kind *providers.Kind) providers.Driver { return p.drivers[kind.Type] }

// Lookup implements providers.Session.
func (*Provider) Lookup(_ context.Context, collection providers.Collection, _ string) (string, error) {
	return "", fmt.Errorf("the local provider has no collection %s", collection)
}
