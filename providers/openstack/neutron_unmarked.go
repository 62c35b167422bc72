package openstack

import (
	"context"
	"errors"
	"fmt"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// Interfaces, routes and the like have no description to carry a mark. Their Reserve makes sure
// that the thing is not there yet, so that whatever Find sees afterwards is ours.

func notOurs(fact string) error {
	return fmt.Errorf("%s already, and this resource did not make it; remove one of the two", fact)
}

// borrowed is the private note of a resource whose wish had come true without it, as when a template
// gives a floating IP its port twice. Deleting the resource then undoes nothing.
func borrowed(yes bool) value.Value { return value.Null.With("borrowed", value.Bool(yes)) }

func isBorrowed(have providers.Instance) bool { return have.Private.Get("borrowed").Bool() }

// receiptFor returns the receipt of a create whose ID is known beforehand.
func receiptFor(id string, err error) (providers.Receipt, error) {
	if err != nil {
		return providers.Receipt{}, err
	}
	return providers.Receipt{ID: id}, nil
}

// foundIfRead is Find for an object whose ID follows from its properties.
func foundIfRead(ctx context.Context, d providers.Driver, want providers.Instance, id string) ([]string, error) {
	want.ID = id
	if _, err := d.Read(ctx, want, providers.Freshness{}); err != nil {
		return nil, ignoreGone(err)
	}
	return []string{id}, nil
}

// neverUpdated completes the driver of a kind whose every field replaces the object.
type neverUpdated struct{}

func (neverUpdated) Update(context.Context, providers.Instance, providers.Instance, []string) (providers.Receipt, error) {
	return providers.Receipt{}, errors.New("it cannot be changed in place")
}
