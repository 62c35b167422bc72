package state

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/damperhq/damper/internal/api"
)

func recordEvents(t *testing.T, store *Store, stack string, events ...api.Event) {
	t.Helper()
	if err := store.transact(t.Context(), func(tx *sql.Tx) error { return store.record(t.Context(), tx, stack, events...) }); err != nil {
		t.Error(err)
	}
}

func eventIDs(t *testing.T, store *Store, query api.HistoryQuery) (ids []int64, more bool) {
	t.Helper()
	page, err := store.History(t.Context(), query)
	succeed(t, err)
	for _, event := range page.Events {
		ids = append(ids, event.ID)
	}
	return ids, page.More
}

func TestHistoryIsReadInPages(t *testing.T) {
	store := openStore(t, t.TempDir())
	for _, stack := range []string{"a", "b", "a"} {
		recordEvents(t, store, stack, api.Event{}, api.Event{})
	}
	for query, want := range map[api.HistoryQuery]string{
		{}:                                  "[6 5 4 3 2 1] false",
		{Before: 5, Limit: 2}:               "[4 3] true",
		{Stack: "a", Limit: 4}:              "[6 5 2 1] false",
		{After: 2, Forward: true, Limit: 3}: "[3 4 5] true",
	} {
		if got := fmt.Sprint(eventIDs(t, store, query)); got != want {
			t.Errorf("%+v gives %s, want %s", query, got, want)
		}
	}
}

func TestAReaderOfTheHistoryMissesNothing(t *testing.T) {
	const writers, each = 3, 15
	dir := t.TempDir()
	reader := openStore(t, dir)
	var writing sync.WaitGroup
	defer writing.Wait()
	for i := range writers {
		store := openStore(t, dir)
		writing.Go(func() {
			for range each {
				recordEvents(t, store, fmt.Sprint(i), api.Event{})
			}
		})
	}
	for last := int64(0); last < writers*each && !t.Failed(); {
		ids, _ := eventIDs(t, reader, api.HistoryQuery{After: last, Forward: true})
		for _, id := range ids {
			if last++; id != last {
				t.Fatalf("event %d came in the place of %d", id, last)
			}
		}
	}
}

func TestHistoryIsBounded(t *testing.T) {
	store := openStore(t, t.TempDir())
	recordEvents(t, store, "calm", api.Event{})
	recordEvents(t, store, "restless", make([]api.Event, mostEventsOfStack+10)...)
	if ids, _ := eventIDs(t, store, api.HistoryQuery{Forward: true, Limit: mostEvents}); len(ids) != mostEventsOfStack+1 || ids[0] != 1 || ids[1] != 12 {
		t.Errorf("%d events are left, from %v", len(ids), ids[:2])
	}

	succeed(t, store.exec(t.Context(), `UPDATE serials SET last_event = $1`, mostEvents+mostEventsOfStack+10))
	long := json.RawMessage(`"` + strings.Repeat("é", 1<<19) + `"`)
	changes := slices.Repeat([]api.Change{{Fields: []api.Field{{Old: json.RawMessage(`"short"`), New: long}}}}, mostChanges+1)
	recordEvents(t, store, "large", api.Event{Changes: changes[:1], Message: string(long)}, api.Event{Problems: make([]string, 50), Changes: changes})
	page, err := store.History(t.Context(), api.HistoryQuery{})
	succeed(t, err)
	text, err := json.Marshal(page)
	succeed(t, err)
	if field := page.Events[0].Changes[0].Fields[0]; len(page.Events) != 2 || len(text) > 128<<10 || page.Events[0].Omitted != 31 || !field.Clipped || string(field.Old) != `"short"` {
		t.Errorf("%d events take %d bytes, and the last omits %d", len(page.Events), len(text), page.Events[0].Omitted)
	}
}
