package openstack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

const (
	stepTimeout  = 5 * time.Minute
	firstPause   = 100 * time.Millisecond
	longestPause = 2 * time.Second
)

// await waits for a short step that the next call of the same write needs, such as a detachment.
func await(ctx context.Context, what string, done func() (bool, error)) error {
	deadline := time.Now().Add(stepTimeout)
	for pause := firstPause; time.Now().Before(deadline); pause = min(2*pause, longestPause) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
	return fmt.Errorf("waited %s for %s", stepTimeout, what)
}

// act posts one of the actions of a server, flavor or volume.
func (s *session) act(ctx context.Context, c collection, id, action string, arguments any) error {
	_, err := s.call(ctx, c.request(http.MethodPost, id, "action").with(map[string]any{action: arguments}))
	return err
}

// exists turns the outcome of a get into whether there is such an object.
func exists(_ value.Value, err error) (bool, error) {
	if errors.Is(err, providers.ErrGone) {
		return false, nil
	}
	return err == nil, err
}

// filled returns a map of the fields that are not empty. Nova refuses nulls and empty names.
func filled(fields map[string]any) value.Value { return withoutEmpty(value.Of(fields)) }

func withoutEmpty(object value.Value) value.Value {
	if object.Kind() != value.KindMap {
		return object
	}
	entries := slices.DeleteFunc(slices.Clone(object.Entries()), func(e value.Entry) bool { return e.Value.IsEmpty() })
	return value.Map(entries...).At(object.Pos())
}

// subset returns the entries of a map under keys, with null for those that it lacks.
func subset(object value.Value, keys ...string) value.Value {
	entries := make([]value.Entry, len(keys))
	for i, key := range keys {
		entries[i] = value.Entry{Key: key, Value: object.Get(key)}
	}
	return value.Map(entries...)
}

func distinct(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

func hasAny(changed []string, fields ...string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return slices.Contains(changed, field) })
}

// surelySet returns the keys under which a map holds something, or a reference that will be something.
func surelySet(object value.Value, keys ...string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		v := object.Get(key)
		return v.IsEmpty() || v.IsUnknown() && v.Ref() == ""
	})
}

// surelyUnset reports whether a map is known to hold nothing under any of the keys.
func surelyUnset(object value.Value, keys ...string) bool {
	return !object.IsUnknown() && !slices.ContainsFunc(keys, func(key string) bool { return !object.Get(key).IsEmpty() })
}
