package state

import (
	"database/sql"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/api"
)

func TestOneDaemonTellsEachEvent(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	a, b := openStore(t, dir), openStore(t, dir)
	happen := func() {
		succeed(t, a.transact(ctx, func(tx *sql.Tx) error { return a.record(ctx, tx, "web", api.Event{Kind: api.Drift}) }))
	}
	told := func(want int64) {
		t.Helper()
		if got, err := b.Told(ctx, "chat"); got != want || err != nil {
			t.Fatalf("told is %d, want %d: %v", got, want, err)
		}
	}
	claim := func(why string, store *Store, told int64, lasting time.Duration, want bool) {
		t.Helper()
		if got, err := store.ClaimTelling(ctx, "chat", told, time.Now().Add(lasting)); got != want || err != nil {
			t.Fatalf("%s: claimed is %v: %v", why, got, err)
		}
	}
	happen()
	told(1)
	happen()
	told(1)
	claim("the first", a, 1, -time.Second, true)
	claim("after one that has lapsed", b, 1, time.Hour, true)
	claim("while another holds", a, 1, time.Hour, false)
	succeed(t, b.EndTelling(ctx, "chat", 1, 2, time.Time{}))
	claim("of what has been told", a, 1, time.Hour, false)
	succeed(t, a.EndTelling(ctx, "chat", 1, 1, time.Now().Add(time.Hour))) // it wakes late
	told(2)
	claim("the next", a, 2, time.Hour, true)
}
