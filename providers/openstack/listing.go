package openstack

import (
	"context"
	"hash/maphash"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// listing is all the objects of a feed at one time. They stay JSON until someone wants one,
// since most are only ever compared with what they were.
type listing struct {
	feed   *feed
	began  time.Time
	writes uint64 // how many of ours had ended by then
	done   chan struct{}

	// Set before done is closed.
	ended   time.Time
	objects []string
	err     error

	indexes sync.Map // field to func() map[string][]string
}

// serves is called under the lock of listings.
func (l *listing) serves(fresh providers.Freshness) bool {
	resting := fresh.Leisurely && !l.ended.IsZero() && time.Since(l.ended) < leisure*l.ended.Sub(l.began)
	if l.began.Before(fresh.ListedSince) && !resting || time.Since(l.began) > listingMemory {
		return false
	}
	return l.ended.IsZero() || l.err == nil || time.Since(l.ended) < failureMemory
}

// selector stands for the objects that have a text in a field. The zero value stands for all.
type selector struct{ field, value string }

// pick returns some objects, never as nil, and puts them on the context's trail.
func (l *listing) pick(ctx context.Context, which selector) []value.Value {
	providers.TrailOf(ctx).Add(reading{l.feed, which, l.digest(which)})
	return append([]value.Value{}, parseAll(l.selected(which))...)
}

func (l *listing) selected(which selector) []string {
	if which.field == "" {
		return l.objects
	}
	return l.index(which.field)[which.value]
}

// index groups the objects by a field, and leaves out those in which it is empty.
func (l *listing) index(field string) map[string][]string {
	index, ok := l.indexes.Load(field)
	if !ok {
		index, _ = l.indexes.LoadOrStore(field, sync.OnceValue(func() map[string][]string {
			groups := make(map[string][]string, len(l.objects))
			for _, object := range l.objects {
				if text := gjson.Get(object, field).String(); text != "" {
					groups[text] = append(groups[text], object)
				}
			}
			return groups
		}))
	}
	return index.(func() map[string][]string)()
}

var digestSeed = maphash.MakeSeed()

// digest does not depend on the order of the objects.
func (l *listing) digest(which selector) (sum uint64) {
	for _, object := range l.selected(which) {
		sum += maphash.String(digestSeed, object)
	}
	return sum
}

// reading is what a pass took from a listing.
type reading struct {
	feed   *feed
	which  selector
	digest uint64
}

func (r reading) Holds(ctx context.Context, fresh providers.Freshness) (bool, error) {
	l, err := r.feed.await(ctx, fresh, false)
	return err == nil && l.digest(r.which) == r.digest, err
}
