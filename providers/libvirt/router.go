package libvirt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// router is the driver of every kind. It takes each call to the host that the instance names,
// and makes sure that an object is missed only on the host where it was made.
// The kind's own driver gets a live connection and a deadline, and never sees uri among the changed fields.
type router struct {
	provider *Provider
	kind     *kind
}

func (r router) link(instance providers.Instance) (*link, error) {
	return r.provider.link(instance.Properties.Get("uri"))
}

// open connects to the host of an instance, if that is still where it was made.
func (r router) open(ctx context.Context, instance providers.Instance, fresh providers.Freshness) (*host, error) {
	var h *host
	l, err := r.link(instance)
	if err == nil {
		h, err = l.open(ctx, fresh)
		err = l.endpoint.scrub(err, instance.Properties.Get("uri"))
	}
	home, placed := identityIn(instance.Private)
	if err == nil && placed && !home.is(h.identity) {
		err = fmt.Errorf("it was made on %s, but the URI now leads to %s. Damper moves nothing between hosts: "+
			"put the URI back, or pass --libvirt-lost-host %s if that host is gone for good", home, h.identity, home.name)
	}
	if err != nil && ctx.Err() == nil && placed && slices.Contains(r.provider.options.LostHosts, home.name) {
		err = classified{err, providers.ErrGone}
	}
	return h, refuse(err)
}

// route runs f with the kind's driver on the host of an instance.
func route[T any](ctx context.Context, r router, instance providers.Instance, fresh providers.Freshness, f func(context.Context, *host, providers.Driver) (T, error)) (result T, err error) {
	began := time.Now()
	h, err := r.open(ctx, instance, fresh)
	if err == nil {
		err = h.call(ctx, func(ctx context.Context) (err error) {
			result, err = f(ctx, h, r.kind.driver(h))
			return err
		})
	}
	providers.Called(ctx, "libvirt", outcomeOf(h, err), began)
	return result, err
}

func outcomeOf(h *host, err error) providers.Outcome {
	switch {
	case err == nil:
		return providers.Succeeded
	case h == nil || h.life.Err() != nil:
		return providers.Unanswered
	}
	return providers.Rejected
}

func (r router) Reserve(ctx context.Context, want providers.Instance) (value.Value, error) {
	return route(ctx, r, want, providers.Freshness{}, func(ctx context.Context, h *host, driver providers.Driver) (private value.Value, err error) {
		if reserver, ok := driver.(providers.Reserver); ok {
			private, err = reserver.Reserve(ctx, want)
		}
		return h.identity.noteIn(private), err
	})
}

func (r router) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	return route(ctx, r, want, providers.Freshness{}, func(ctx context.Context, _ *host, driver providers.Driver) (providers.Receipt, error) {
		receipt, err := driver.Create(ctx, want)
		receipt.Private = want.Private.Merge(receipt.Private)
		return receipt, err
	})
}

func (r router) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	ids, err := route(ctx, r, want, providers.Freshness{}, func(ctx context.Context, _ *host, driver providers.Driver) ([]string, error) {
		return driver.Find(ctx, want)
	})
	if errors.Is(err, providers.ErrGone) {
		return nil, nil
	}
	return ids, err
}

func (r router) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	if l, err := r.link(have); err == nil && have.Mark != "" {
		r.provider.watches.add(have.Mark, uuidFor(have), l)
	}
	object, err := route(ctx, r, have, fresh, func(ctx context.Context, _ *host, driver providers.Driver) (providers.Object, error) {
		return driver.Read(ctx, have, fresh)
	})
	if errors.Is(err, providers.ErrGone) {
		r.provider.watches.remove(have.Mark)
	}
	return object, err
}

// Update goes by the new URI, since the old one may no longer work.
func (r router) Update(ctx context.Context, have, want providers.Instance, changed []string) (providers.Receipt, error) {
	changed = slices.DeleteFunc(slices.Clone(changed), func(field string) bool { return field == uriField.Name })
	return route(ctx, r, want, providers.Freshness{}, func(ctx context.Context, h *host, driver providers.Driver) (receipt providers.Receipt, err error) {
		if len(changed) > 0 {
			receipt, err = driver.Update(ctx, have, want, changed)
		}
		receipt.Private = h.identity.noteIn(have.Private.Merge(receipt.Private))
		return receipt, err
	})
}

func (r router) Delete(ctx context.Context, have providers.Instance) error {
	_, err := route(ctx, r, have, providers.Freshness{}, func(ctx context.Context, _ *host, driver providers.Driver) (any, error) {
		return nil, driver.Delete(ctx, have)
	})
	return err
}
